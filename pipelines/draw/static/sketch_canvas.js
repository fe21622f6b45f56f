/** A canvas that records pointer strokes, with undo, redo and persistence across reloads. */
import { readSessionValue, writeSessionValue } from "./dom.js";

const STORAGE_NAME = "edgecache";
// Lengths in canvas pixels.
const LINE_WIDTH = 5;
const MOVE_THRESHOLD = 12; // a pointer that stays this close to its start is a tap or a resting finger
const DOT_OFFSET = 0.1; // gives a tap a non-zero length, so that it is drawn as a dot

export class SketchCanvas {
  #edits = []; // each is {strokes}, {imageUrl}, or {} for Clear
  #undoneEdits = [];
  #gestures = new Map(); // pointer ID -> the strokes in progress and their state
  #images = new Map(); // URL -> decoded image

  /** `onChange` is called after each completed edit, undo and redo. */
  constructor(canvas, onChange) {
    Object.assign(this, { canvas, onChange });
    canvas.addEventListener("pointerdown", (event) => this.#startGesture(event));
    canvas.addEventListener("pointermove", (event) => this.#extendGesture(event));
    canvas.addEventListener("pointerup", (event) => this.#endGesture(event));
    canvas.addEventListener("pointercancel", (event) => this.#endGesture(event));
  }

  get canUndo() { return this.#edits.length > 0; }
  get canRedo() { return this.#undoneEdits.length > 0; }
  get isBlank() { return this.#getVisibleEdits().length === 0; }

  /** The visible strokes, each as `[xs, ys]`; or the canvas element if it shows an image. */
  get sketch() {
    const edits = this.#getVisibleEdits();
    if (edits.some((edit) => edit.imageUrl)) return this.canvas;
    const strokes = edits.flatMap((edit) => edit.strokes);
    return strokes.map((points) => [points.map(([x]) => x), points.map(([, y]) => y)]);
  }

  /** Return a snapshot of `sketch` as text: JSON strokes, or a PNG data URL. */
  serialize() {
    const { sketch } = this;
    return Array.isArray(sketch) ? JSON.stringify(sketch) : sketch.toDataURL();
  }

  async restoreSession() {
    try {
      const edits = readSessionValue(STORAGE_NAME) ?? [];
      await Promise.all(edits.map(({ imageUrl }) => imageUrl && this.#loadImage(imageUrl)));
      this.#edits.unshift(...edits);
    } catch {} // a stored image that cannot be decoded leaves the canvas blank
    this.#commitChange();
  }

  undo() { this.#moveLastEdit(this.#edits, this.#undoneEdits); }
  redo() { this.#moveLastEdit(this.#undoneEdits, this.#edits); }
  clear() { this.#addEdit({}); }

  /** Replace the sketch with an image. Later strokes are drawn over it. */
  async setImage(imageUrl) {
    await this.#loadImage(imageUrl);
    this.#addEdit({ imageUrl });
  }

  async #loadImage(url) {
    const image = Object.assign(new Image(), { src: url });
    await image.decode();
    this.#images.set(url, image);
  }

  #moveLastEdit(source, destination) {
    if (source.length) destination.push(source.pop());
    this.#commitChange();
  }

  #addEdit(edit) {
    this.#edits.push(edit);
    this.#undoneEdits = [];
    this.#commitChange();
  }

  #commitChange() {
    this.#render();
    writeSessionValue(STORAGE_NAME, this.#getVisibleEdits());
    this.onChange();
  }

  /** Return the edits from the last image or Clear on, without the Clear. */
  #getVisibleEdits() {
    const startIndex = this.#edits.findLastIndex((edit) => !edit.strokes);
    return this.#edits.slice(Math.max(startIndex, 0)).filter((edit) => edit.strokes || edit.imageUrl);
  }

  /** Return the event's `[x, y]` in canvas pixels, rounded to one decimal. */
  #getCanvasPoint({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    const offsets = [clientX - box.left, clientY - box.top];
    return offsets.map((offset) => Math.round((10 * offset * this.canvas.width) / box.width) / 10);
  }

  #startGesture(event) {
    if (event.button !== 0) return;
    this.canvas.setPointerCapture(event.pointerId);
    const start = this.#getCanvasPoint(event);
    this.#gestures.set(event.pointerId, { strokes: [[start]], start, isOnlyPointer: true, hasMoved: false });
    if (this.#gestures.size > 1) this.#gestures.forEach((gesture) => (gesture.isOnlyPointer = false));
    this.#render();
  }

  /** Add a point. Leaving the canvas ends the stroke at the border; re-entering starts another. */
  #extendGesture(event) {
    const gesture = this.#gestures.get(event.pointerId);
    if (!gesture) return;
    const point = this.#getCanvasPoint(event);
    const clampedPoint = point.map((value) => Math.min(Math.max(value, 0), this.canvas.width));
    const isOutside = clampedPoint.some((value, axis) => value !== point[axis]);
    if (!gesture.isOutside) gesture.strokes.at(-1).push(clampedPoint);
    else if (!isOutside) gesture.strokes.push([point]);
    gesture.isOutside = isOutside;
    gesture.hasMoved ||= Math.hypot(point[0] - gesture.start[0], point[1] - gesture.start[1]) > MOVE_THRESHOLD;
    this.#render();
  }

  #endGesture(event) {
    const gesture = this.#gestures.get(event.pointerId);
    if (!this.#gestures.delete(event.pointerId)) return;
    const isTap = gesture.isOnlyPointer && event.type === "pointerup";
    if (gesture.hasMoved || isTap) this.#addEdit({ strokes: gesture.strokes });
    else this.#render(); // discard the mark of a resting finger
  }

  #render() {
    const context = this.canvas.getContext("2d");
    const size = this.canvas.width;
    Object.assign(context, { fillStyle: "white", lineWidth: LINE_WIDTH, lineCap: "round", lineJoin: "round" });
    context.fillRect(0, 0, size, size);
    const gestures = [...this.#gestures.values()].filter((gesture) => gesture.isOnlyPointer || gesture.hasMoved);
    for (const { strokes = [], imageUrl } of [...this.#getVisibleEdits(), ...gestures]) {
      if (imageUrl) context.drawImage(this.#images.get(imageUrl), 0, 0, size, size);
      for (const points of strokes) {
        context.beginPath();
        context.moveTo(points[0][0] - DOT_OFFSET, points[0][1]);
        points.forEach((point) => context.lineTo(...point));
        context.stroke();
      }
    }
  }
}
