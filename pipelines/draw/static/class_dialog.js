/** The searchable list of classes. */
import { createElement, formatLabel, getElement, suppressSecondClick } from "./dom.js";

const MAX_LISTED_CLASSES = 300;

const normalizeText = (text) => formatLabel(text).trim().toLowerCase();

export class ClassDialog {
  #classes = [];
  #onSelect = null;

  constructor() {
    getElement("search").oninput = () => this.#showMatches();
    getElement("search").onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault(); // or the key also presses the button that regains the focus
      getElement("classes").querySelector(".default")?.click();
    };
    getElement("close").onclick = (event) => this.#close(event);
  }

  get isOpen() { return getElement("class-dialog").open; }

  setClasses(classes) {
    this.#classes = classes;
    if (this.isOpen) this.#showMatches();
  }

  /** Open the dialog in response to `click`. `onSelect` receives the selected label. */
  open(click, title, onSelect) {
    suppressSecondClick(click);
    this.#onSelect = onSelect;
    getElement("dialog-title").textContent = title;
    getElement("search").value = "";
    this.#showMatches();
    getElement("class-dialog").showModal();
  }

  #close(click) {
    suppressSecondClick(click);
    getElement("class-dialog").close();
  }

  /** List the classes that contain the query. Enter selects the only match, or the only exact one. */
  #showMatches() {
    const query = normalizeText(getElement("search").value);
    const exactMatches = this.#classes.filter((label) => normalizeText(label) === query);
    const partialMatches = this.#classes.filter((label) => normalizeText(label).includes(query));
    const matches = [...new Set([...exactMatches, ...partialMatches])];
    const buttons = matches.slice(0, MAX_LISTED_CLASSES).map((label) =>
      createElement("button", formatLabel(label), {
        onclick: (event) => {
          this.#close(event);
          this.#onSelect(label);
        },
      }),
    );
    if (matches.length === 1 || exactMatches.length === 1) buttons[0].className = "default";
    const omittedCount = matches.length - buttons.length;
    getElement("classes").replaceChildren(...buttons);
    if (omittedCount) getElement("classes").append(`and ${omittedCount} more`);
    if (!matches.length) getElement("classes").append("No such class.");
  }
}
