/** Geometry of `[x, y]` points, and the rasterization of strokes to points. */

const MIN_SPAN = 1e-9; // avoids a division by zero for a single point

/** Return `[left, right, top, bottom]`. */
export function computeBounds(points) {
  let [left, right, top, bottom] = [Infinity, -Infinity, Infinity, -Infinity];
  for (const [x, y] of points) {
    [left, right] = [Math.min(left, x), Math.max(right, x)];
    [top, bottom] = [Math.min(top, y), Math.max(bottom, y)];
  }
  return [left, right, top, bottom];
}

/** Translate and scale `points` so that `bounds` is centred on 0 and its longer side is 1. */
export function centerPoints(points, bounds = computeBounds(points)) {
  const [left, right, top, bottom] = bounds;
  const span = Math.max(right - left, bottom - top, MIN_SPAN);
  return points.map(([x, y]) => [(x - (left + right) / 2) / span, (y - (top + bottom) / 2) / span]);
}

/** Return the pixels of one-pixel lines along `strokes`, scaled to span `resolution` pixels. */
export function rasterizeStrokes(strokes, resolution) {
  const bounds = computeBounds(strokes.flat());
  const convertToPixel = (value) => roundHalfToEven(value * resolution + resolution / 2 + 1);
  const pixels = [];
  for (const stroke of strokes) {
    const vertices = centerPoints(stroke, bounds).map((point) => point.map(convertToPixel));
    vertices.forEach((vertex, index) => appendLine(pixels, vertices[index - 1] ?? vertex, vertex));
  }
  return pixels;
}

/** Round as numpy does. */
function roundHalfToEven(value) {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 ? rounded - 1 : rounded;
}

/** Append the pixels of the 8-connected line from `start` to `end`. */
function appendLine(pixels, start, end) {
  const [[x0, y0], [x1, y1]] = start[0] <= end[0] ? [start, end] : [end, start];
  const stepCount = Math.max(x1 - x0, Math.abs(y1 - y0), 1);
  const computeOffset = (delta, step) => Math.sign(delta) * Math.ceil((Math.abs(delta) * step) / stepCount - 0.5);
  for (let step = 0; step <= stepCount; step++) {
    pixels.push([x0 + computeOffset(x1 - x0, step), y0 + computeOffset(y1 - y0, step)]);
  }
}
