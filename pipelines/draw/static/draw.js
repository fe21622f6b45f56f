/** The page's controller: connects the canvas, buttons, results and class dialog to the backend. */
import * as backend from "./backend.js";
import { ClassDialog } from "./class_dialog.js";
import { Collector } from "./collector.js";
import { RETRY_DELAY_MS, createUserError, formatLabel, getElement, getUserMessage, suppressSecondClick } from "./dom.js";
import { showError, showResults } from "./results.js";
import { SketchCanvas } from "./sketch_canvas.js";

const STALE_PREDICTION_TIMEOUT_MS = 1000; // a request that is pending for longer hides the last prediction
const MAX_FILE_BYTES = 32 << 20; // equal to the server's MAX_UPLOAD_BYTES
const PHOTO_COUNT = 12;

const sketchCanvas = new SketchCanvas(getElement("sketch"), handleSketchChange);
const classDialog = new ClassDialog();
const collector = new Collector(backend, sketchCanvas);
let modelInfo = null; // {classes, id, collects, searches}, once it has loaded
let targetClass = null; // the class that the page suggests drawing
let predictionController = new AbortController();

function handleSketchChange() {
  getElement("undo").disabled = !sketchCanvas.canUndo;
  getElement("redo").disabled = !sketchCanvas.canRedo;
  getElement("clear").disabled = sketchCanvas.isBlank;
  showError("file", "");
  collector.dismissError();
  updateCollector();
  updatePrediction();
}

function updateCollector() {
  collector.update(Boolean(modelInfo?.collects) && !sketchCanvas.isBlank);
}

/** Classify the current sketch, loading the model's classes first if needed. Cancels the previous call. */
async function updatePrediction() {
  predictionController.abort();
  const { signal } = (predictionController = new AbortController());
  const staleTimer = setTimeout(() => {
    if (!signal.aborted && modelInfo) showPrediction({}, "Waiting for a prediction…");
  }, STALE_PREDICTION_TIMEOUT_MS);
  try {
    if (!modelInfo) await loadModelInfo();
    signal.throwIfAborted();
    const matchCount = modelInfo.searches ? PHOTO_COUNT : 0;
    const prediction = sketchCanvas.isBlank ? {} : await backend.predict(sketchCanvas.sketch, { signal, matchCount });
    signal.throwIfAborted();
    showError("prediction", "");
    if (!prediction.top) return showPrediction({}, "Nothing is drawn yet.");
    showPrediction(prediction, prediction.known ? "It looks like" : "Not sure. The nearest are");
    if (prediction.model_id !== modelInfo.id) refreshModelInfo();
  } catch (error) {
    if (signal.aborted) return;
    showPrediction({}, "");
    showError("prediction", getUserMessage(error) + (error.isRetryable ? " Trying again…" : ""));
    if (!modelInfo) getElement("task-prompt").textContent = "Not loaded";
    if (error.isRetryable) setTimeout(() => signal.aborted || updatePrediction(), RETRY_DELAY_MS);
    else refreshModelInfo(); // the server may have restarted with other options
  } finally {
    clearTimeout(staleTimer);
  }
}

function showPrediction(prediction, message) {
  showResults(prediction, message);
  getElement("recognized").hidden = !(prediction.known && prediction.top[0].label === targetClass);
}

/** Request the model's classes and options, and show them. Return whether they have changed. */
async function loadModelInfo() {
  const latestInfo = await backend.getModelInfo();
  if (modelInfo && latestInfo.id === modelInfo.id) return false;
  modelInfo = latestInfo;
  const classCount = modelInfo.classes.length;
  getElement("show-classes").textContent = `${classCount} ${classCount === 1 ? "class" : "classes"}`;
  getElement("show-classes").hidden = getElement("next-class").hidden = false;
  getElement("main").classList.toggle("searches", Boolean(modelInfo.searches));
  classDialog.setClasses(modelInfo.classes);
  updateCollector();
  if (!modelInfo.classes.includes(targetClass)) setTargetClass();
  return true;
}

/** Follow a server that has restarted with another model. A failure is left for the next prediction to report. */
async function refreshModelInfo() {
  if (await loadModelInfo().catch(() => false)) updatePrediction();
}

/** Suggest drawing `label`; by default, a random class other than the current target. */
function setTargetClass(label) {
  const candidates = modelInfo.classes.filter((candidate) => candidate !== targetClass);
  targetClass = label ?? candidates[Math.floor(Math.random() * candidates.length)] ?? targetClass;
  getElement("task-prompt").textContent = "Try drawing";
  getElement("task").textContent = getElement("task").title = formatLabel(targetClass);
  getElement("recognized").hidden = true;
}

function startNewSketch(label) {
  setTargetClass(label);
  if (!sketchCanvas.isBlank) sketchCanvas.clear();
}

function openClassDialog(click, title, onSelect) {
  classDialog.open(click, title, onSelect);
  refreshModelInfo();
}

async function openFile(file) {
  if (!file) return;
  try {
    if (file.size > MAX_FILE_BYTES) throw createUserError(`It is larger than ${MAX_FILE_BYTES >> 20} MB.`);
    await file.arrayBuffer().catch(() => Promise.reject(createUserError("It is a directory, or cannot be read.")));
    await sketchCanvas.setImage(await backend.renderFile(file));
  } catch (error) {
    showError("file", `${file.name} could not be opened. ${getUserMessage(error)}`);
  }
}

for (const action of ["undo", "redo", "clear"]) getElement(action).onclick = () => sketchCanvas[action]();
getElement("next-class").onclick = () => startNewSketch();
getElement("show-classes").onclick = (click) => openClassDialog(click, "Pick one to draw", startNewSketch);
getElement("relabel").onclick = (click) =>
  openClassDialog(click, "What is it? The drawing will be saved.", (label) => collector.saveSketch(label));
getElement("undo-save").onclick = (click) => {
  suppressSecondClick(click);
  collector.undoSave();
};
getElement("open").disabled = false;
getElement("open").onclick = () => getElement("file").click();
getElement("file").onchange = async ({ target }) => {
  await openFile(target.files[0]);
  target.value = ""; // so that selecting the same file again fires `change`
};
addEventListener("keydown", ({ ctrlKey, metaKey, shiftKey, key }) => {
  const action = { z: shiftKey ? "redo" : "undo", y: "redo" }[key?.toLowerCase()];
  if (action && (ctrlKey || metaKey) && !classDialog.isOpen) getElement(action).click();
});
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  openFile(event.dataTransfer.files[0]);
});
addEventListener("paste", (event) => openFile(event.clipboardData.files[0]));
for (const type of ["focus", "hashchange"]) addEventListener(type, refreshModelInfo);
sketchCanvas.restoreSession();
