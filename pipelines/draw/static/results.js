/** Displaying a prediction, the nearest photos, and errors. */
import { createElement, formatLabel, getElement } from "./dom.js";

const errorMessages = { file: "", prediction: "" };

/** Show `message` and the fields of a prediction, which may be `{}`. */
export function showResults({ top = [], matches = [], known, seen: inputUrl }, message) {
  getElement("message").textContent = message;
  getElement("preview").hidden = !inputUrl;
  if (inputUrl) getElement("network-input").src = inputUrl;
  getElement("predictions").classList.toggle("uncertain", !known);
  getElement("predictions").replaceChildren(...top.map(createPredictionRow));
  getElement("photos").replaceChildren(...matches.map(createPhotoItem));
  getElement("photos").scrollLeft = 0;
}

/** Show an error of `source`, "file" or "prediction", instead of the status message. "" removes it. */
export function showError(source, sourceMessage) {
  errorMessages[source] = sourceMessage;
  const message = errorMessages.file || errorMessages.prediction;
  // A screen reader announces every assignment, and a retry repeats the message.
  if (getElement("error").textContent !== message) getElement("error").textContent = message;
}

function createPredictionRow({ label, probability }) {
  const row = createElement("li", "");
  const percentage = `${Math.round(100 * probability)}%`;
  row.style.setProperty("--fraction", percentage);
  row.append(createElement("span", formatLabel(label), { title: label }), createElement("span", percentage));
  return row;
}

function createPhotoItem({ path, label, thumbnail }) {
  const item = createElement("li", "");
  const fileName = path.split(/[\\/]/).at(-1);
  const alt = label ? `${formatLabel(label)}: ${fileName}` : fileName;
  item.append(createElement("img", "", { src: thumbnail, alt, title: path }));
  return item;
}
