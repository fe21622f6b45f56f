/** The page's backend for `edgecache export --web`: runs the model in the browser. */
import { load } from "./edgecache.js";
import { extractCentreLines, findInk } from "./ink.js";
import { createImageData, renderCleanedImage } from "./pixels.js";
import { convertToRgb, renderViews } from "./views.js";

const CANVAS_SIZE = 768; // pixels
const STROKES_VIEW = { size: CANVAS_SIZE, scales: [0.85], picture: "none", pen_width: 5 };
const CHECK_RESOLUTION = 192; // pixels: the extent at which an opened image is checked for fills

let modelPromise = null;

/** Load the model once. A network error has `isRetryable` set, and the next call tries again. */
function getModel() {
  modelPromise ??= load().catch((error) => {
    error.isRetryable = error instanceof TypeError; // fetch() rejects with a TypeError on a network error
    error.userMessage = `The model could not be loaded. ${error.isRetryable ? "Check your connection." : "Some of this site's files are missing or damaged."}`;
    if (error.isRetryable) modelPromise = null;
    throw error;
  });
  return modelPromise;
}

export async function getModelInfo() {
  return { classes: (await getModel()).classes };
}

export async function predict(sketch, { signal } = {}) {
  const model = await getModel();
  signal?.throwIfAborted();
  const prediction = await model.predict(sketch);
  return { ...prediction, seen: encodeDataUrl(prediction.seen) };
}

/** Render the image or JSON strokes in `file` dark on white, and return a data URL of the square. */
export async function renderFile(file) {
  const image = Object.assign(new Image(), { src: await readDataUrl(file) });
  const isImage = await image.decode().then(() => true, () => false);
  const rgb = isImage ? renderImage(image) : renderStrokes(await file.text().then(JSON.parse).catch(() => null));
  return encodeDataUrl(createImageData(rgb, CANVAS_SIZE));
}

function renderImage(image) {
  const ink = findInk(image);
  const { bounds } = extractCentreLines(ink, CHECK_RESOLUTION); // also rejects a painting
  return renderCleanedImage(ink, bounds, CANVAS_SIZE);
}

function renderStrokes(sketch) {
  return convertToRgb(renderViews(sketch, STROKES_VIEW).data);
}

function readDataUrl(file) {
  const reader = new FileReader();
  reader.readAsDataURL(file);
  return new Promise((resolve) => (reader.onloadend = () => resolve(reader.result)));
}

function encodeDataUrl(imageData) {
  const { width, height } = imageData;
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").putImageData(imageData, 0, 0);
  return canvas.toDataURL();
}
