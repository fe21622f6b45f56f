/**
 * The page's backend for `edgecache draw`: each function is one HTTP request to the server.
 * An error has `userMessage` if the page can explain it, and `isRetryable` if a retry may succeed.
 */
import { createUserError, readSessionValue, writeSessionValue } from "./dom.js";

const REQUEST_TIMEOUT_MS = 15000;
const TOKEN_STORAGE_NAME = "edgecache token";
const USER_MESSAGES = {
  invalid_token: "This page needs its full link, which ends in “#token=…”. Ask whoever shared it.",
  forbidden: "The server does not accept requests from this address. Ask whoever runs it.",
  not_found: "The server no longer offers this.",
  too_large: "The drawing is too large.",
  empty_sketch: "No lines can be seen in the drawing.",
  unknown_format: "It is not an image or a drawing. Try a PNG, JPEG or SVG file.",
};

let token = readSessionValue(TOKEN_STORAGE_NAME);

/** Move the token from the URL's fragment, which a browser never sends, to this tab's storage. */
function importToken() {
  if (!location.hash.startsWith("#token=")) return;
  token = location.hash.replace("#token=", "");
  writeSessionValue(TOKEN_STORAGE_NAME, token);
  history.replaceState(null, "", location.pathname + location.search);
}

importToken();
addEventListener("hashchange", importToken);

function convertError({ code, error: reason }) {
  const userMessage = {
    ...USER_MESSAGES,
    invalid_sketch: `It cannot be read: ${reason.replace(/\.?$/, ".")}`,
    unavailable: `The server has a problem (${reason}). Tell whoever runs it.`,
  }[code];
  return Object.assign(new Error(reason), { userMessage });
}

/** Return the JSON or PNG body of the response. */
async function sendRequest(method, path, { body, signal } = {}) {
  let response, content;
  try {
    const signals = [AbortSignal.timeout(REQUEST_TIMEOUT_MS), ...(signal ? [signal] : [])];
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    response = await fetch(path, { method, body, headers, signal: AbortSignal.any(signals) });
    const isImage = response.headers.get("content-type") === "image/png";
    content = await (isImage ? response.blob() : response.json());
  } catch {
    if (response?.status === 413) throw createUserError(USER_MESSAGES.too_large); // a proxy's limit
    throw createUserError("The server is not responding.", { isRetryable: true });
  }
  if (!response.ok) throw convertError(content);
  return content;
}

export function getModelInfo() {
  return sendRequest("GET", "model");
}

/** Classify an array of strokes or a canvas. Aborting `signal` also cancels the server's work. */
export async function predict(sketch, { signal, matchCount }) {
  const body = Array.isArray(sketch) ? JSON.stringify(sketch) : await new Promise((resolve) => sketch.toBlob(resolve));
  return sendRequest("POST", matchCount ? `predict?matches=${matchCount}&thumbnails=true` : "predict", { body, signal });
}

/** Save `content`, which is JSON strokes or a data URL, and return `{id}`. */
export function saveSketch(content, label) {
  return sendRequest("POST", `collect?${new URLSearchParams({ label })}`, { body: content });
}

export function deleteSketch(id) {
  return sendRequest("DELETE", `collect/${id}`);
}

/** Render the sketch in `file` dark on white, and return the image as a data URL. */
export async function renderFile(file) {
  const reader = new FileReader();
  reader.readAsDataURL(await sendRequest("POST", "picture", { body: file }));
  return new Promise((resolve) => (reader.onload = () => resolve(reader.result)));
}
