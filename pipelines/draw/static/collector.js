/**
 * Saving a labelled sketch, and undoing that. Both requests are idempotent, so one whose outcome is
 * unknown is repeated until the server responds, even after a reload.
 */
import { RETRY_DELAY_MS, formatLabel, getElement, getUserMessage, readSessionValue, writeSessionValue } from "./dom.js";

const STORAGE_NAME = "edgecache save";

export class Collector {
  // The latest save: {content, label, state, id}. `state` is "saving", "saved", "deleting" or "deleted".
  #save = readSessionValue(STORAGE_NAME);
  #errorMessage = "";
  #canSave = false;

  constructor(backend, sketchCanvas) {
    Object.assign(this, { backend, sketchCanvas });
    if (this.#isPending) this.#sendPendingRequest();
  }

  get #isPending() { return ["saving", "deleting"].includes(this.#save?.state); }

  /** Show the controls for the current sketch. `canSave` is whether it may be saved. */
  update(canSave) {
    this.#canSave = canSave;
    this.#render();
  }

  /** Dismiss a finished request's error, after an edit of the sketch. */
  dismissError() {
    if (!this.#isPending) this.#errorMessage = "";
  }

  saveSketch(label) {
    this.#setSave({ content: this.sketchCanvas.serialize(), label, state: "saving" });
    this.#sendPendingRequest();
  }

  undoSave() {
    this.#setSave({ ...this.#save, state: "deleting" });
    this.#sendPendingRequest();
  }

  async #sendPendingRequest() {
    const { content, label, state, id } = this.#save;
    try {
      if (state === "saving") {
        const response = await this.backend.saveSketch(content, label);
        this.#setSave({ ...this.#save, state: "saved", id: response.id });
      } else {
        await this.backend.deleteSketch(id);
        this.#setSave({ ...this.#save, state: "deleted" });
      }
    } catch (error) {
      if (error.isRetryable) {
        this.#setSave(this.#save, `Still ${state === "saving" ? "saving" : "undoing"}: the server has not responded yet.`);
        setTimeout(() => this.#sendPendingRequest(), RETRY_DELAY_MS);
      } else if (state === "saving") {
        this.#setSave(null, `Not saved. ${getUserMessage(error)}`);
      } else {
        this.#setSave({ ...this.#save, state: "saved" }, `Not undone. ${getUserMessage(error)}`);
      }
    }
  }

  #setSave(save, errorMessage = "") {
    this.#save = save;
    this.#errorMessage = errorMessage;
    writeSessionValue(STORAGE_NAME, save);
    this.#render();
  }

  #render() {
    const isRelevant = this.#save && (this.#isPending || this.#save.content === this.sketchCanvas.serialize());
    const { state, label = "" } = isRelevant ? this.#save : {};
    const messages = {
      saving: `Saving as ${formatLabel(label)}…`,
      saved: `Saved as ${formatLabel(label)}.`,
      deleting: "Undoing the save…",
      deleted: "No longer saved.",
    };
    getElement("save-status").textContent = this.#errorMessage || (messages[state] ?? "");
    getElement("save-status").classList.toggle("error", Boolean(this.#errorMessage));
    getElement("undo-save").hidden = state !== "saved";
    getElement("relabel").hidden = !this.#canSave || state === "saved";
    getElement("relabel").disabled = this.#isPending;
  }
}
