/**
 * Reading and resizing images. A plane is `{data, width, height}` with one value per pixel, row by
 * row, and a box is `[left, top, width, height]`.
 */
import { createFormatError } from "./errors.js";

const MAX_SIDE = 2048; // pixels: a larger image is reduced first
// These values are those of `segmentation/parameters.py`.
const TRANSPARENT_ALPHA = 128;
const LIGHT_INK_LEVEL = 160;
const MAX_DARK_INK_FRACTION = 0.01;
const MAX_CROPPED_EXTENT = 0.5;
const CROPPED_SPAN = 0.9;
const MIN_CROP_RADIUS = 4;
const BLACK_QUANTILE = 0.999;
const MIN_NORMALIZED_CONTRAST = 32;
const DARK_BACKGROUND_LEVEL = 128;

/** Return true for RGBA `{data, width, height}`, and for anything that a canvas can draw. */
export function isImage(sketch) {
  return ArrayBuffer.isView(sketch?.data) || /Canvas|Image/.test(sketch?.[Symbol.toStringTag] ?? "");
}

/** Return the red, green and blue planes of `image`, on white, or on black if all of its ink is light. */
export function readPlanes(image) {
  const { data, width, height } = ArrayBuffer.isView(image.data) ? image : drawToImageData(image);
  if (!(data.length && data.length === 4 * width * height && data.BYTES_PER_ELEMENT === 1)) throw createFormatError();
  const backdrop = isAllInkLight(data) ? 0 : 255;
  const scale = Math.min(1, MAX_SIDE / Math.max(width, height));
  return [0, 1, 2].map((channel) => {
    const plane = { data: new Uint8ClampedArray(width * height), width, height };
    for (let index = 0; index < plane.data.length; index++) {
      plane.data[index] = backdrop + ((data[4 * index + channel] - backdrop) * data[4 * index + 3]) / 255;
    }
    return scale < 1 ? resizePlane(plane, [0, 0, width, height], scale) : plane;
  });
}

function drawToImageData(source) {
  const sourceSize = [source.naturalWidth ?? source.width, source.naturalHeight ?? source.height];
  if (!sourceSize.every((length) => length > 0)) throw createFormatError();
  const isVector = /\.svg($|[?#])|^data:image\/svg/i.test(source.src ?? "");
  const scale = Math.min(isVector ? Infinity : 1, MAX_SIDE / Math.max(...sourceSize));
  const [width, height] = scaleLengths(sourceSize, scale);
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  context.imageSmoothingQuality = "high";
  context.drawImage(source, 0, 0, width, height);
  return context.getImageData(0, 0, width, height);
}

function isAllInkLight(rgba) {
  let [minAlpha, maxAlpha, inkCount, darkCount] = [255, 0, 0, 0];
  for (let offset = 3; offset < rgba.length; offset += 4) {
    minAlpha = Math.min(minAlpha, rgba[offset]);
    maxAlpha = Math.max(maxAlpha, rgba[offset]);
  }
  if (minAlpha >= TRANSPARENT_ALPHA) return false;
  for (let offset = 0; offset < rgba.length; offset += 4) {
    if (2 * rgba[offset + 3] <= maxAlpha) continue;
    inkCount++;
    darkCount += Math.min(rgba[offset], rgba[offset + 1], rgba[offset + 2]) < LIGHT_INK_LEVEL;
  }
  return darkCount < MAX_DARK_INK_FRACTION * inkCount;
}

function scaleLengths(lengths, scale) {
  return lengths.map((length) => Math.max(1, Math.round(length * scale)));
}

/** Return the region `box` of `plane`, resized by `scale`: by area to reduce, and bilinearly to enlarge. */
export function resizePlane(plane, [left, top, boxWidth, boxHeight], scale) {
  const [width, height] = scaleLengths([boxWidth, boxHeight], scale);
  const columnTaps = computeTaps(left, boxWidth, width);
  const data = new Uint8ClampedArray(width * height);
  computeTaps(top, boxHeight, height).forEach((rowTaps, y) => {
    columnTaps.forEach((taps, x) => {
      let sum = 0;
      for (const row of rowTaps) {
        for (const column of taps) sum += row.weight * column.weight * plane.data[row.index * plane.width + column.index];
      }
      data[y * width + x] = sum;
    });
  });
  return { data, width, height };
}

/** Return, for each of `outputLength` pixels, the `{index, weight}` of its source pixels on one axis. */
function computeTaps(start, length, outputLength) {
  const windowLength = Math.max(1, length / outputLength);
  return Array.from({ length: outputLength }, (_, outputIndex) => {
    const low = ((outputIndex + 0.5) * length) / outputLength - windowLength / 2;
    const taps = [];
    for (let index = Math.floor(low); index < low + windowLength; index++) {
      const overlap = Math.min(index + 1, low + windowLength) - Math.max(index, low);
      taps.push({ index: start + Math.min(Math.max(index, 0), length - 1), weight: overlap / windowLength });
    }
    return taps;
  });
}

/** Fit `box` of the image into RGB (size, size, 3), padded with `background`. The first argument is from `findInk`. */
export function padToSquare({ planes, background }, size, box = [0, 0, planes[0].width, planes[0].height]) {
  const rgb = new Uint8ClampedArray(3 * size * size).map((_, index) => background[index % 3]);
  planes.forEach((plane, channel) => {
    const { data, width, height } = resizePlane(plane, box, size / Math.max(box[2], box[3]));
    const origin = ((size - height) >> 1) * size + ((size - width) >> 1);
    data.forEach((level, index) => (rgb[3 * (origin + Math.floor(index / width) * size + (index % width)) + channel] = level));
  });
  return rgb;
}

/** Return RGB (size, size, 3): dark on white at full contrast, and cropped to `bounds` if mostly blank. */
export function renderCleanedImage(ink, bounds, size) {
  const isInverted = ink.background.reduce((sum, level) => sum + level) / 3 < DARK_BACKGROUND_LEVEL;
  const paperColor = ink.background.map((level) => Math.max(isInverted ? 255 - level : level, MIN_NORMALIZED_CONTRAST));
  const darkness = Float32Array.from(padToSquare(ink, size, findCropBox(ink.mask, bounds)), (level, index) =>
    Math.abs(level - ink.background[index % 3]) / paperColor[index % 3],
  );
  const maxima = new Float32Array(size * size).map((_, pixel) => Math.max(darkness[3 * pixel], darkness[3 * pixel + 1], darkness[3 * pixel + 2]));
  const peak = Math.max(maxima.sort()[Math.floor(BLACK_QUANTILE * maxima.length)], MIN_NORMALIZED_CONTRAST / 255);
  return Uint8ClampedArray.from(darkness, (value) => 255 * (1 - value / peak));
}

/** Return a box around `bounds` if that spans little of the image, else undefined. */
function findCropBox({ width, height }, bounds) {
  const extent = Math.max(bounds[1] - bounds[0], bounds[3] - bounds[2]);
  if (extent >= MAX_CROPPED_EXTENT * Math.max(width, height)) return undefined;
  const radius = Math.max(extent / CROPPED_SPAN / 2, MIN_CROP_RADIUS);
  const [[left, right], [top, bottom]] = [width, height].map((limit, axis) =>
    [-radius, radius].map((offset) => Math.trunc(Math.min(Math.max((bounds[2 * axis] + bounds[2 * axis + 1]) / 2 + offset, 0), limit))),
  );
  return [left, top, right - left, bottom - top];
}

/** Convert the first `size` x `size` pixels of `rgb` to opaque ImageData, or to its fields without a DOM. */
export function createImageData(rgb, size) {
  const data = new Uint8ClampedArray(4 * size * size).map((_, index) => (index % 4 < 3 ? rgb[index - (index >> 2)] : 255));
  return globalThis.ImageData ? new ImageData(data, size) : { data, width: size, height: size };
}
