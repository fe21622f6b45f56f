/** The stroke objects that drawing libraries serialize. It must match `decoding/stroke_records.py`. */
import { isTransparent, parseColor } from "./colors.js";
import { createUnsupportedStrokeError } from "./errors.js";

const POINTS_FIELDS = ["points", "paths"];
const TOOL_FIELDS = ["type", "tool", "mode", "shape", "kind", "brush", "action", "className"];
const COLOR_FIELDS = ["penColor", "strokeColor", "brushColor", "color", "stroke", "strokeStyle"];
const WIDTH_FIELDS = ["strokeWidth", "lineWidth", "brushSize", "thickness", "weight", "size", "width"];
const COMPOSITE_FIELDS = ["compositeOperation", "globalCompositeOperation", "blendMode"];
const INK_COMPOSITES = ["source-over", "destination-over", "multiply", "darken", "normal"];
const MEASUREMENT_FIELDS = ["x", "y", "z", "t", "time", "timestamp", "p", "pressure", "force", "tiltX", "tiltY"];
const UNSUPPORTED_TOOL =
  /^(rect|square|circle|ellipse|oval|triangle|diamond|star(?!t$)|text|image|arrow|fill|bucket|clear|undo|bezier)/;
// Transform fields, and the value at which they have no effect.
const IDENTITY_VALUES = [
  [["angle", "rotation", "skewX", "skewY", "offsetX", "offsetY"], [0]],
  [["left", "top", "translateX", "translateY", "flipX", "flipY"], [0]],
  [["scale", "scaleX", "scaleY"], [1]],
  [["transform", "matrix"], [1, 0, 0, 1, 0, 0]],
  [["point", "position", "offset", "origin", "translate"], [0, 0]],
];

export function isList(value) {
  return Array.isArray(value) || ArrayBuffer.isView(value);
}

/** Return true for `{x, y}`, and false for a stroke object that has an origin. */
export function isPoint(value) {
  const hasScalarX = ["number", "string"].includes(typeof value?.x);
  return hasScalarX && !POINTS_FIELDS.some((field) => field in value) && !isExcalidrawElement(value);
}

/** Throw if a flat list of `{x, y}` has a field that may mark pen lifts or describe shapes. */
export function checkSingleStroke(points) {
  points.forEach(checkTool);
  for (const field of new Set(points.flatMap(Object.keys)).difference(new Set(MEASUREMENT_FIELDS))) {
    const values = points.map((point) => point[field] ?? null);
    const isNested = values.some((value) => value instanceof Object);
    const isContinuous = values.some((value) => typeof value === "number" && value % 1);
    const distinctCount = new Set(values).size;
    if (isNested || (!isContinuous && distinctCount > 1 && distinctCount < values.length)) {
      throw createUnsupportedStrokeError(`the field '${field}' in a flat list of points, which may separate strokes`);
    }
  }
}

/**
 * Return `{rows, isPointList, isEraser, width, color}`. `rows` is a list of points if `isPointList`,
 * and may otherwise be `[xs, ys]`. It is empty for a hidden stroke.
 */
export function parseStrokeRecord(stroke) {
  if (isList(stroke)) return isPoint(stroke[0]) ? parseStrokeRecord({ points: stroke }) : { rows: stroke, color: null };
  if (stroke.isDeleted || stroke.deleted || stroke.hidden) return { rows: [] };
  const points = stroke.points ?? stroke.paths;
  const style = parseStyle(isPoint(points?.[0]) ? { ...points[0], ...stroke } : stroke);
  const isInvisible = stroke.visible === false || stroke.opacity === 0;
  if (isInvisible || (isTransparent(style.color) && !style.isEraser)) return { rows: [] };
  if (isExcalidrawElement(stroke)) throw createUnsupportedStrokeError("an Excalidraw element");
  checkTool(stroke);
  checkTransform(stroke);
  return { ...parseCoordinates(stroke, points), ...style };
}

function parseCoordinates(stroke, points) {
  if (!points) {
    if (!isList(stroke.x) || stroke.x.length !== stroke.y?.length) throw new TypeError("x and y must be equally long");
    return { rows: Array.from(stroke.x, (x, index) => [x, stroke.y[index]]), isPointList: true };
  }
  let [rows, isPointList] = [points, !isList(points[0])];
  if (isPoint(points[0])) rows = points.map(({ x, y }) => [x, y]);
  else if (isPointList) rows = Array.from({ length: Math.ceil(points.length / 2) }, (_, index) => [points[2 * index], points[2 * index + 1]]);
  const { x: left = 0, y: top = 0 } = stroke;
  if (rows.length && (left || top)) {
    if (rows[0][0] || rows[0][1]) throw createUnsupportedStrokeError("'points' that may be absolute or relative to 'x' and 'y'");
    [rows, isPointList] = [rows.map(([x, y]) => [x + left, y + top]), true];
  }
  const isClosed = stroke.closed === true || stroke.type === "polygon";
  return { rows: isClosed ? [...rows, ...rows.slice(0, 1)] : rows, isPointList };
}

function getStrings(record, fields) {
  return fields.map((field) => record[field]).filter((value) => typeof value === "string");
}

function getTools(record) {
  return getStrings(record, TOOL_FIELDS).map((tool) => tool.toLowerCase());
}

function checkTool(record) {
  const tool = getTools(record).find((name) => UNSUPPORTED_TOOL.test(name));
  if (tool) throw createUnsupportedStrokeError(`an element of type '${tool}'`);
}

function checkTransform(stroke) {
  for (const [fields, identity] of IDENTITY_VALUES) {
    const field = fields.find((name) => [stroke[name] ?? identity].flat().map(Number).join() !== identity.join());
    if (field) throw createUnsupportedStrokeError(`a stroke transformed by '${field}'`);
  }
}

function parseStyle(record) {
  const composite = getStrings(record, COMPOSITE_FIELDS).find(Boolean) ?? "source-over";
  const colors = getStrings(record, COLOR_FIELDS);
  const isEraser =
    composite === "destination-out" ||
    record.drawMode === false ||
    [...getTools(record), ...colors].some((name) => name.includes("eras")) ||
    Object.entries(record).some(([field, value]) => /eras/i.test(field) && [true, 1].includes(value) && field !== "erasable");
  if (!isEraser && !INK_COMPOSITES.includes(composite)) {
    throw createUnsupportedStrokeError(`the composite operation '${composite}'`);
  }
  // signature_pad has the range of the radius. A missing field gives NaN.
  const widths = [record.minWidth + record.maxWidth, 2 * record.brushRadius, ...WIDTH_FIELDS.map((field) => record[field])];
  return { isEraser, width: widths.find(Number.isFinite), color: parseColor(colors[0]) };
}

function isExcalidrawElement(record) {
  return ["type", "x", "y"].every((field) => field in record) && ("isDeleted" in record || record.type === "freedraw");
}
