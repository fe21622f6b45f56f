/** The error for an input that cannot be classified. */

export class SketchError extends Error {
  name = "SketchError";

  /** `message` is for a programmer, and `userMessage` for the person who is drawing. */
  constructor(message, userMessage) {
    super(message);
    this.userMessage = userMessage;
  }
}

export function createEmptySketchError() {
  return new SketchError("the drawing is empty", "The drawing is empty.");
}

export function createFormatError() {
  return new SketchError(
    "not a drawing: expected a canvas, a loaded image, ImageData, or strokes as [xs, ys], points or {points}",
    "It is not a drawing in a format that this page can read.",
  );
}

export function createUnsupportedStrokeError(feature) {
  return new SketchError(
    `unsupported stroke data: ${feature}. Export the drawing as PNG.`,
    "It uses a drawing tool that this page cannot read. Save it as a PNG image first.",
  );
}

export function createPhotoError() {
  return new SketchError(
    "the image is not a line drawing on a uniform background: photos and paintings need the Python package",
    "It looks like a photo or a painting. This page reads only drawings on a plain background.",
  );
}
