/** Rendering of a sketch to the network's input views. It must match `edgecache.sketches.views`. */
import { createEmptySketchError } from "./errors.js";
import { extractCentreLines, findInk } from "./ink.js";
import { isImage, padToSquare, renderCleanedImage } from "./pixels.js";
import { centerPoints, rasterizeStrokes } from "./points.js";
import { parseStrokes } from "./strokes.js";
import { thinMask } from "./thinning.js";

// The extent and pen width of the image view of strokes, as fractions of the input size.
const IMAGE_VIEW_SCALE = 0.85;
const IMAGE_VIEW_PEN_WIDTH = 1 / 56;

/**
 * Return `{data, dims}`: uint8 (views, size, size), 255 on 0; or, if the model has an image view,
 * (views, size, size, 3), dark on white. The second argument is `preprocessing` from model.json.
 */
export function renderViews(sketch, { size, scales, mirror, picture: imageView, pen_width: penWidth }) {
  const isRgb = imageView !== "none";
  const resolution = penWidth || isRgb ? 2 * size : size; // antialiased strokes need subpixel positions
  const ink = isImage(sketch) ? findInk(sketch) : null;
  const { pixels, bounds, hasFills } = ink ? extractCentreLines(ink, resolution) : { pixels: rasterizeStrokes(parseStrokes(sketch), resolution) };
  if (!pixels.length) throw createEmptySketchError();
  const points = centerPoints(pixels);
  let views = scales.map((scale) => renderView(points, size, scale, penWidth));
  if (isRgb) {
    views = views.map((view) => (hasFills || ink?.hasColor ? padToSquare(ink, size) : convertToRgb(view)));
    if (!ink) views.unshift(convertToRgb(renderView(points, size, IMAGE_VIEW_SCALE, IMAGE_VIEW_PEN_WIDTH * size)));
    else views.unshift(imageView === "plain" ? padToSquare(ink, size) : renderCleanedImage(ink, bounds, size));
  }
  const data = new Uint8Array(views.length * views[0].length);
  views.forEach((view, index) => data.set(mirror && index % 2 ? mirrorView(view, size) : view, index * view.length));
  return { data, dims: [views.length, size, size, ...(isRgb ? [3] : [])] };
}

/** Convert a view with 255 on ink to RGB, dark on white. */
export function convertToRgb(view) {
  return Uint8Array.from({ length: 3 * view.length }, (_, index) => 255 - view[Math.floor(index / 3)]);
}

function mirrorView(view, size) {
  const channelCount = view.length / size ** 2;
  return view.map((_, index) => view[index + (size - 1 - 2 * (Math.floor(index / channelCount) % size)) * channelCount]);
}

/** Draw centred `points` across `scale * size` pixels: antialiased if `penWidth` is set, else one pixel wide. */
function renderView(points, size, scale, penWidth) {
  const view = new Uint8Array(size * size);
  const extent = scale * size;
  if (penWidth) {
    const centre = (size - 1) / 2;
    for (const [x, y] of points) drawDisc(view, size, x * extent + centre, y * extent + centre, penWidth);
    return view;
  }
  const convertToPixel = (value) => Math.min(Math.max(Math.trunc(value * extent + size / 2), 0), size - 1);
  for (const [x, y] of points) view[convertToPixel(y) * size + convertToPixel(x)] = 1;
  return thinMask(view, size);
}

/** Draw an antialiased disc of `diameter` pixels at (`x`, `y`), keeping the maximum of each pixel. */
function drawDisc(view, size, x, y, diameter) {
  const radius = diameter / 2 + 0.5;
  const getFirstIndex = (centre) => Math.max(0, Math.floor(centre - radius) + 1);
  const getLastIndex = (centre) => Math.min(size - 1, Math.trunc(centre + radius));
  for (let row = getFirstIndex(y); row <= getLastIndex(y); row++) {
    for (let column = getFirstIndex(x); column <= getLastIndex(x); column++) {
      const coverage = Math.min(1, radius - Math.sqrt((column - x) ** 2 + (row - y) ** 2));
      view[row * size + column] = Math.max(view[row * size + column], Math.trunc(255 * coverage));
    }
  }
}
