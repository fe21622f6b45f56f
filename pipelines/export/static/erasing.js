/** Removal of the parts of strokes that later eraser strokes cover. It must match `decoding/erasing.py`. */
import { isSameColor, isTransparent, WHITE } from "./colors.js";
import { createUnsupportedStrokeError } from "./errors.js";
import { computeBounds } from "./points.js";

const SAMPLES_PER_EXTENT = 1023; // along a stroke, for each length of the ink's longer side
const MAX_SAMPLE_COUNT = 5e6;
const MAX_DISTANCE_TEST_COUNT = 3e8; // about a second
const MAX_DARK_LEVEL = 127; // of 255; a dark pen implies a light background

/** Return the visible parts of the ink strokes. `styles` has each stroke's `{isEraser, width, color}`. */
export function applyErasers(strokes, styles, background) {
  if (!background || isTransparent(background)) {
    background = inferBackground(styles.filter((style) => !style.isEraser).map((style) => style.color));
  }
  const isEraser = styles.map((style) => style.isEraser || isSameColor(style.color, background));
  const inkStrokes = strokes.filter((_, index) => !isEraser[index]);
  if ([0, strokes.length].includes(inkStrokes.length)) return inkStrokes;
  const [left, right, top, bottom] = computeBounds(inkStrokes.flat());
  const spacing = Math.max(right - left, bottom - top, 1) / SAMPLES_PER_EXTENT;
  const segments = strokes.flatMap((stroke, strokeIndex) => {
    if (!isEraser[strokeIndex]) return [];
    if (!(styles[strokeIndex].width > 0)) throw createUnsupportedStrokeError("eraser strokes without a positive width");
    const radius = Math.max(styles[strokeIndex].width / 2, spacing);
    return stroke.map((end, index) => ({ start: stroke[index - 1] ?? end, end, radius, strokeIndex }));
  });
  const sampleCount = inkStrokes.flatMap(computeSegmentLengths).reduce((sum, length) => sum + length / spacing + 1, 0);
  if (sampleCount > MAX_SAMPLE_COUNT || sampleCount * segments.length > MAX_DISTANCE_TEST_COUNT) {
    throw createUnsupportedStrokeError("this many eraser strokes");
  }
  return strokes.flatMap((stroke, index) =>
    isEraser[index] ? [] : splitVisibleParts(stroke, segments.filter(({ strokeIndex }) => strokeIndex > index), spacing),
  );
}

/** Return white if white strokes are erasers, and null if they are ink or there are none. */
function inferBackground(colors) {
  const others = colors.filter((color) => !isSameColor(color, WHITE));
  if ([0, colors.length].includes(others.length)) return null;
  const isDark = (color) => color === null || (Array.isArray(color) && Math.max(...color.slice(0, 3)) <= MAX_DARK_LEVEL);
  if (others.some(isDark)) return WHITE;
  if (isSameColor(colors[0], WHITE) && others.every(Array.isArray)) return null; // there was nothing to erase yet
  throw createUnsupportedStrokeError("white strokes that may be ink or erasers, with no 'background'");
}

/** Return the length of the segment that ends at each point of `stroke`; 0 for the first. */
function computeSegmentLengths(stroke) {
  return stroke.map(([x, y], index) => index && Math.hypot(x - stroke[index - 1][0], y - stroke[index - 1][1]));
}

function splitVisibleParts(stroke, segments, spacing) {
  const parts = [[]];
  computeSegmentLengths(stroke).forEach((length, index) => {
    const [[x0, y0], [x1, y1]] = [stroke[index - 1] ?? stroke[0], stroke[index]];
    const stepCount = Math.max(1, Math.ceil(length / spacing));
    for (let step = 1; step <= stepCount; step++) {
      const [x, y] = [x0 + ((x1 - x0) * step) / stepCount, y0 + ((y1 - y0) * step) / stepCount];
      if (!segments.some((segment) => coversPoint(segment, x, y))) parts.at(-1).push([x, y]);
      else if (parts.at(-1).length) parts.push([]);
    }
  });
  return parts.length === 1 && parts[0][0]?.every((value, axis) => value === stroke[0][axis])
    ? [stroke] // no eraser touches it
    : parts.filter((part) => part.length);
}

function coversPoint({ start, end, radius }, x, y) {
  const [dx, dy] = [end[0] - start[0], end[1] - start[1]];
  const projection = ((x - start[0]) * dx + (y - start[1]) * dy) / (dx * dx + dy * dy || 1);
  const fraction = Math.min(1, Math.max(0, projection));
  return (start[0] + fraction * dx - x) ** 2 + (start[1] + fraction * dy - y) ** 2 <= radius * radius;
}
