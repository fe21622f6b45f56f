/** Segmentation of a drawing on a uniform or transparent background. Other images are rejected. */
import { createEmptySketchError, createPhotoError, SketchError } from "./errors.js";
import { outlineFills } from "./fills.js";
import { computeDistances, computeQuantile, selectComponents } from "./morphology.js";
import { readPlanes, resizePlane } from "./pixels.js";
import { computeBounds } from "./points.js";
import { findNonzeroPixels, thinMask } from "./thinning.js";

const BACKGROUND_SAMPLE_COUNT = 4001;
const MAX_NOISE_CONTRAST = 50; // levels: a sample this near to the background is not ink
const MAX_INK_BORDER_FRACTION = 0.05; // a fill on more of the border may be a desk
const MIN_COLOR_RANGE = 48; // levels between the channels of colored ink
// These values are those of `segmentation/parameters.py`.
const UNIFORM_TOLERANCE = 1;
const UNIFORM_MIN_FRACTION = 0.7;
const MAX_BITMAP_SIDE = 48;
const MAX_SEGMENTATION_SIDE = 768;
const PEAK_AREA_DIVISOR = 16;
const MIN_INK_CONTRAST = 12;
const PEAK_THRESHOLDS = [0.3, 0.45];
const MIN_COMPONENT_AREA = 10;
const COMPONENT_AREA_DIVISOR = 24;
const FAINT_MIN_CONTRAST = 28;
const FAINT_DISTANCE_DIVISOR = 30;
const FAINT_HALO_DIVISOR = 100;
const FAINT_AREA_DIVISOR = 6;
const FAINT_MIN_DISTANT_FRACTION = 0.25;
const RULING_MIN_CONTRAST = 8;
const RULING_MAX_CONTRAST = 128;
const RULING_FULL_SPAN = 0.9;
const RULING_CONTRAST_MARGIN = 1.5;
const FILL_MIN_HALF_WIDTH_PIXELS = 5;
const REDUCED_MASK_THRESHOLD = 100;

/**
 * Return `{planes, background, contrast, threshold, mask, box, hasColor}` for `image`: its RGB planes and
 * background color, planes of the ink's contrast and of its mask, the contrast at a stroke's boundary,
 * and the ink's bounding box.
 */
export function findInk(image) {
  const planes = readPlanes(image);
  const { width, height } = planes[0];
  const side = Math.max(width, height);
  if (side <= MAX_BITMAP_SIDE) {
    throw new SketchError(`an image's longer side must be over ${MAX_BITMAP_SIDE} pixels, got ${side}`, "The image is too small.");
  }
  const background = findBackgroundColor(planes);
  const contrast = computeContrast(planes, background);
  const peak = findPeakLevel(contrast.data, side / PEAK_AREA_DIVISOR);
  if (peak < MIN_INK_CONTRAST) throw createEmptySketchError();
  const rulingLevel = RULING_CONTRAST_MARGIN * findRulingContrast(contrast);
  const [threshold, seedLevel] = PEAK_THRESHOLDS.map((fraction) => Math.max(fraction * peak, rulingLevel));
  const minArea = Math.min(MIN_COMPONENT_AREA, Math.floor(side / COMPONENT_AREA_DIVISOR));
  const isStroke = (indices) => indices.length >= minArea && indices.some((index) => contrast.data[index] > seedLevel);
  const mask = { width, height, data: selectComponents(contrast, (index) => contrast.data[index] > threshold, isStroke) };
  addFaintStrokes(mask, contrast, Math.max(FAINT_MIN_CONTRAST, rulingLevel));
  const pixels = findNonzeroPixels(mask.data, width);
  if (!pixels.length) throw createEmptySketchError();
  const [left, right, top, bottom] = computeBounds(pixels);
  const isColored = ([x, y]) => {
    const offsets = planes.map(({ data }, channel) => data[y * width + x] - background[channel]);
    return Math.max(...offsets) - Math.min(...offsets) > MIN_COLOR_RANGE;
  };
  const box = [left, top, right - left + 1, bottom - top + 1];
  return { planes, background, contrast, threshold, mask, box, hasColor: pixels.some(isColored) };
}

/**
 * Return `{pixels, bounds, hasFills}` for the result of `findInk`: the centre lines, spanning `resolution`
 * pixels, and their `[left, right, top, bottom]` in the image.
 */
export function extractCentreLines({ planes, contrast, threshold, mask, box }, resolution) {
  const scale = resolution / Math.max(box[2], box[3]);
  const resize = (plane) => resizePlane(plane, box, scale);
  const coverage = resize(mask);
  // Unlike the mask, the contrast locates an enlarged stroke's boundary between pixels.
  const lines = scale < 1
    ? coverage.data.map((level) => level > REDUCED_MASK_THRESHOLD * scale)
    : resize(contrast).data.map((level, index) => level > threshold && coverage.data[index] > 0);
  const pixelSize = scale * Math.max(1, Math.max(mask.width, mask.height) / MAX_SEGMENTATION_SIDE);
  const outlined = outlineFills({ ...coverage, data: lines }, {
    getPlanes: () => planes.map(resize),
    minHalfWidth: FILL_MIN_HALF_WIDTH_PIXELS * pixelSize,
    hasMargins: [box[0] > 0, box[0] + box[2] < mask.width, box[1] > 0, box[1] + box[3] < mask.height],
    coversBorder: computeBorderFraction(mask) > MAX_INK_BORDER_FRACTION,
  });
  const pixels = findNonzeroPixels(thinMask(outlined ?? lines, coverage.width), coverage.width);
  if (!pixels.length) throw createEmptySketchError();
  const bounds = computeBounds(pixels).map((value, index) => box[index >> 1] + (value + 0.5) / scale);
  return { pixels, bounds, hasFills: outlined !== null };
}

/** Return the lighter of the median RGB of the image and of its border. Throw if the pixels near it vary, as in a photo. */
function findBackgroundColor(planes) {
  const { width, height } = planes[0];
  const samples = Array.from({ length: BACKGROUND_SAMPLE_COUNT }, (_, index) => {
    const [x, y] = [(index * Math.SQRT2) % 1, index / BACKGROUND_SAMPLE_COUNT]; // evenly spread, on no grid
    return planes.map(({ data }) => data[Math.floor(y * height) * width + Math.floor(x * width)]);
  });
  const border = listBorderIndices(planes[0]);
  const color = planes.map(({ data }) => computeQuantile(border.map((index) => data[index]), 0.5));
  const median = planes.map((_, channel) => computeQuantile(samples.map((sample) => sample[channel]), 0.5));
  // A large fill may cover most of the image, and a drawn frame most of its border.
  for (const candidate of [color, median].sort((first, second) => sumLevels(second) - sumLevels(first))) {
    const distances = samples.map((sample) => Math.max(...sample.map((level, channel) => Math.abs(level - candidate[channel]))));
    const countWithin = (tolerance) => distances.filter((distance) => distance <= tolerance).length;
    if (countWithin(UNIFORM_TOLERANCE) > UNIFORM_MIN_FRACTION * countWithin(MAX_NOISE_CONTRAST)) return candidate;
  }
  throw createPhotoError();
}

function sumLevels(color) {
  return color.reduce((sum, level) => sum + level);
}

/** Return the plane of each pixel's largest difference from `background` in any channel. */
function computeContrast(planes, background) {
  const data = new Uint8ClampedArray(planes[0].data.length);
  planes.forEach((plane, channel) => {
    for (let index = 0; index < data.length; index++) {
      data[index] = Math.max(data[index], Math.abs(plane.data[index] - background[channel]));
    }
  });
  return { ...planes[0], data };
}

/** Return the highest level that more than `pixelCount` of `levels` reach. */
function findPeakLevel(levels, pixelCount) {
  const histogram = new Uint32Array(256);
  for (let index = 0; index < levels.length; index++) histogram[levels[index]]++;
  return histogram.findLastIndex((count) => (pixelCount -= count) < 0);
}

/** Return the contrast of the faint rows and columns that cross the whole image, or 0 if there are none. */
function findRulingContrast({ data, width, height }) {
  let maxLevel = 0;
  for (const [lineCount, lineStride, length, stride] of [[height, width, width, 1], [width, 1, height, width]]) {
    for (let line = 0; line < lineCount; line++) {
      let gapCount = 0;
      const getLevel = (position) => data[line * lineStride + position * stride];
      for (let position = 0; position < length; position++) gapCount += getLevel(position) < RULING_MIN_CONTRAST;
      if (gapCount > (1 - RULING_FULL_SPAN) * length) continue;
      const level = computeQuantile(Array.from({ length }, (_, position) => getLevel(position)), 0.5);
      if (level < RULING_MAX_CONTRAST) maxLevel = Math.max(maxLevel, level);
    }
  }
  return maxLevel;
}

/** Add the strokes of a second, fainter pen to `mask` and `contrast`, in place. */
function addFaintStrokes(mask, contrast, minContrast) {
  const side = Math.max(mask.width, mask.height);
  const distances = computeDistances(mask, (index) => mask.data[index]);
  const isFaint = (index) => contrast.data[index] > minContrast && distances[index] > side / FAINT_HALO_DIVISOR + 1;
  const isStroke = (indices) =>
    indices.length >= side / FAINT_AREA_DIVISOR &&
    indices.filter((index) => distances[index] > side / FAINT_DISTANCE_DIVISOR).length > FAINT_MIN_DISTANT_FRACTION * indices.length;
  selectComponents(mask, isFaint, isStroke).forEach((value, index) => value && (mask.data[index] = contrast.data[index] = 255));
}

function listBorderIndices({ width, height }) {
  const rows = Array.from({ length: width }, (_, x) => [x, (height - 1) * width + x]);
  return [...rows, ...Array.from({ length: height }, (_, y) => [y * width, (y + 1) * width - 1])].flat();
}

function computeBorderFraction(mask) {
  const indices = listBorderIndices(mask);
  return indices.filter((index) => mask.data[index]).length / indices.length;
}
