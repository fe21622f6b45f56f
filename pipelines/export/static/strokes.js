/** Parsing of strokes to lists of `[x, y]`. It must match `decoding/strokes.py`. */
import { parseColor } from "./colors.js";
import { applyErasers } from "./erasing.js";
import { createFormatError, createUnsupportedStrokeError, SketchError } from "./errors.js";
import { checkSingleStroke, isList, isPoint, parseStrokeRecord } from "./stroke_records.js";

const STROKES_FIELDS = ["drawing", "image", "strokes", "lines", "elements"];
const BACKGROUND_FIELDS = ["background", "backgroundColor", "canvasColor"];
const MAX_COORDINATE = 1e12;

/** Return the visible strokes of `sketch`: a list of strokes, or an object with such a field. */
export function parseStrokes(sketch) {
  const strokes = Array.isArray(sketch) ? sketch : STROKES_FIELDS.map((field) => sketch?.[field]).find(Boolean);
  if (!Array.isArray(strokes)) throw createFormatError();
  const background = BACKGROUND_FIELDS.map((field) => parseColor(sketch[field])).find(Boolean) ?? null;
  try {
    if (isOffsetRows(strokes)) return parseOffsetRows(strokes);
    const isSingleStroke = strokes.length > 0 && strokes.every(isPoint);
    if (isSingleStroke) checkSingleStroke(strokes);
    const records = (isSingleStroke ? [strokes] : strokes).map(parseStrokeRecord).filter(hasCoordinates);
    return applyErasers(convertToPoints(records), records, background);
  } catch (error) {
    throw error instanceof SketchError ? error : Object.assign(createFormatError(), { cause: error });
  }
}

function hasCoordinates({ rows }) {
  return rows.some((row) => row?.length !== 0);
}

/** Return true for sketch-rnn's rows: `[dx, dy, penUp]`, or `[dx, dy]` and three pen states. */
function isOffsetRows(rows) {
  const isOffsetRow = (row) =>
    isList(row) && row.length === rows[0].length && row.every((value, index) => (index < 2 ? Number.isFinite(value) : [0, 1].includes(value)));
  return [3, 5].includes(rows[0]?.length) && rows.every(isOffsetRow) && rows.some(([dx, dy]) => dx || dy);
}

function parseOffsetRows(rows) {
  if (rows.length > 3 && rows.every(([dx, dy]) => dx > 0 && dy > 0)) {
    throw createUnsupportedStrokeError("rows of (x, y, pen) that are positions instead of offsets");
  }
  const strokes = [[]];
  let [x, y] = [0, 0];
  for (const row of rows.filter((row) => !row[4])) {
    strokes.at(-1).push([(x += row[0]), (y += row[1])]);
    if (row[row.length === 5 ? 3 : 2]) strokes.push([]);
  }
  return strokes.filter((stroke) => stroke.length);
}

/** A stroke of two or three points fits both `[xs, ys, times]` and a list, so all strokes decide together. */
function convertToPoints(records) {
  const isRectangular = ({ rows }) => rows.every((row) => isList(row) && row.length === rows[0].length);
  const hasAxisRows = records.every(({ rows }) => [2, 3].includes(rows.length)) && !records.every((record) => record.isPointList);
  const hasPointRows = records.every(({ rows }) => [2, 3].includes(rows[0].length));
  if (!(records.every(isRectangular) && (hasAxisRows || hasPointRows))) throw createFormatError();
  const strokes = records.map(({ rows }) =>
    hasAxisRows ? Array.from(rows[0], (x, index) => [x, rows[1][index]]) : rows.map(([x, y]) => [x, y]),
  );
  if (!strokes.flat(2).every((value) => Number.isFinite(value) && Math.abs(value) < MAX_COORDINATE)) throw createFormatError();
  return strokes;
}
