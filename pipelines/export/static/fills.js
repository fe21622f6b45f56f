/** Replacement of filled regions by their outlines. It follows `segmentation/fills.py`, for fills of one color. */
import { createPhotoError } from "./errors.js";
import { computeDistances, computeQuantile, countNonzero, selectComponents } from "./morphology.js";
import { thinMask } from "./thinning.js";

// These values are those of `segmentation/parameters.py`.
const FILL_MIN_HALF_WIDTH = 0.048;
const FILL_PART_HALF_WIDTH = 0.022;
const MARKER_CROSSING_FACTOR = 2.4;
const MARKER_STROKE_FACTOR = 1.5;
const MARKER_MAX_WIDTH_RATIO = 1.8;
const MARKER_MIN_LENGTH = 2.6;
const SILHOUETTE_MIN_FRACTION = 0.7;
const FILL_HOLE_AREA = 0.5;
const OUTLINE_WIDTH = 2;
const INNER_LINE_MARGIN = 0.03;
// A fill with more pixels of another color has lines inside it, which only Python finds.
const MAX_OTHER_COLOR_FRACTION = 0.02;
const FILL_COLOR_TOLERANCE = 32; // levels
const MAX_HATCHING_AREA = 0.08; // of the squared extent: a smaller fill is outlined whatever it contains

/**
 * Return the data of `mask`, which the ink spans, with its fills outlined; or null if it has none.
 * `getPlanes` returns the image's planes at the size of `mask`. No fill is narrower than `minHalfWidth`.
 * If the ink `coversBorder`, a fill beside separate strokes is a desk, and is rejected. `hasMargins` tells,
 * for the left, right, top and bottom, whether the image continues there; its border is no outline.
 */
export function outlineFills(mask, { getPlanes, minHalfWidth, coversBorder, hasMargins }) {
  const extent = Math.max(mask.width, mask.height);
  const depths = computeDistances(mask, (index) => !mask.data[index], hasMargins);
  const maxDepth = depths.reduce((maximum, depth) => Math.max(maximum, depth));
  minHalfWidth = Math.max(minHalfWidth, FILL_MIN_HALF_WIDTH * extent);
  if (maxDepth <= minHalfWidth) return null;
  const markerHalfWidth = estimateMarkerHalfWidth(mask, depths, extent);
  minHalfWidth = Math.max(minHalfWidth, MARKER_CROSSING_FACTOR * markerHalfWidth);
  if (maxDepth <= minHalfWidth) return null;

  const partHalfWidth = Math.max(FILL_PART_HALF_WIDTH * extent, MARKER_STROKE_FACTOR * markerHalfWidth);
  const hasSeed = (indices) => indices.some((index) => depths[index] > minHalfWidth);
  const cores = selectComponents(mask, (index) => depths[index] > partHalfWidth, hasSeed);
  const coreDistances = computeDistances(mask, (index) => cores[index]);
  const shapes = selectComponents(mask, (index) => mask.data[index], hasSeed);
  if (coversBorder && countNonzero(mask.data) - countNonzero(shapes) > extent) throw createPhotoError();
  let fills = shapes.map((value, index) => (coreDistances[index] <= partHalfWidth + 1 ? value : 0));
  if (countNonzero(fills) > SILHOUETTE_MIN_FRACTION * countNonzero(shapes)) fills = shapes;
  const interior = [...fills.keys()].filter((index) => fills[index] && depths[index] > INNER_LINE_MARGIN * extent);
  const isPlain = ({ data }) => hasOneLevel(interior.map((index) => data[index]));
  if (interior.length > MAX_HATCHING_AREA * extent ** 2 && !getPlanes().every(isPlain)) throw createPhotoError();
  const holes = selectComponents(mask, (index) => !fills[index], ({ length }) => length < FILL_HOLE_AREA * minHalfWidth ** 2);
  const fillDepths = computeDistances(mask, (index) => !fills[index] && !holes[index], hasMargins);
  return mask.data.map((value, index) => (fillDepths[index] > OUTLINE_WIDTH ? 0 : value));
}

function hasOneLevel(levels) {
  const median = computeQuantile(levels, 0.5);
  return levels.filter((level) => Math.abs(level - median) > FILL_COLOR_TOLERANCE).length <= MAX_OTHER_COLOR_FRACTION * levels.length;
}

/** Return the half width of long, broad strokes of constant width, or else 0. */
function estimateMarkerHalfWidth(mask, depths, extent) {
  const skeleton = thinMask(mask.data, mask.width);
  const halfWidths = depths.filter((_, index) => skeleton[index]);
  const [lower, median, upper] = [0.25, 0.5, 0.75].map((fraction) => computeQuantile(halfWidths, fraction));
  const isMarker = upper < MARKER_MAX_WIDTH_RATIO * lower && halfWidths.length > MARKER_MIN_LENGTH * extent;
  return isMarker && median < FILL_MIN_HALF_WIDTH * extent ? median : 0;
}
