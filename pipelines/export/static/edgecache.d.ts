/** The types of edgecache.js. They compile with or without the DOM library. */

/** The instances of the global class `Name`, or never if the environment lacks that class. */
type GlobalInstance<Name extends string> = typeof globalThis extends Record<Name, { prototype: infer Instance }>
  ? Instance
  : never;

export type Point = { x: number; y: number } | ArrayLike<number>;

/** A stroke as drawing libraries serialize it. A flat `points` array is `x0, y0, x1, y1, ...`. */
export interface StrokeRecord {
  points?: readonly Point[] | ArrayLike<number>;
  paths?: readonly Point[];
  x?: number | ArrayLike<number>;
  y?: number | ArrayLike<number>;
  /** A CSS color. A stroke in the background's color erases. */
  color?: string;
  width?: number;
  /** "eraser" erases, and needs a `width`. */
  tool?: string;
}

/** `[xs, ys]`, a list of points, or a record. */
export type Stroke = readonly Point[] | StrokeRecord;

/** RGBA pixels, row by row, as in ImageData. */
export interface Pixels {
  data: Uint8ClampedArray | Uint8Array;
  width: number;
  height: number;
}

/** Strokes, or an image of a drawing on a uniform or transparent background. */
export type Sketch =
  | readonly Stroke[]
  | { drawing: readonly Stroke[]; background?: string }
  | { strokes: readonly Stroke[]; background?: string }
  | { lines: readonly Stroke[]; background?: string }
  | Pixels
  | GlobalInstance<"HTMLCanvasElement">
  | GlobalInstance<"HTMLImageElement">
  | GlobalInstance<"OffscreenCanvas">
  | GlobalInstance<"ImageBitmap">;

export interface ClassProbability {
  label: string;
  probability: number;
}

export interface Prediction extends ClassProbability {
  /** The most probable classes, in descending order. */
  top: ClassProbability[];
  /** Whether the sketch resembles any of the classes: `known_score >= 0.5`. */
  known: boolean;
  known_score: number;
  /** The network's first input view: ImageData in a browser. */
  seen: [GlobalInstance<"ImageData">] extends [never] ? Pixels : GlobalInstance<"ImageData">;
}

export interface Model {
  readonly classes: readonly string[];
  /** Classify `sketch`, and list the `top` classes; 5 by default. Rejects with a `SketchError`. */
  predict(sketch: Sketch, top?: number): Promise<Prediction>;
  /** Return a unit vector whose dot product with another measures similarity. Rejects with a `SketchError`. */
  embed(sketch: Sketch): Promise<Float32Array>;
}

/** The error for a sketch that is empty, or that only the Python package can read. */
export class SketchError extends Error {
  /** Sentences to show to the person who is drawing. */
  readonly userMessage: string;
}

/** Load the export in `directory`: a URL, or a path in Node.js. The default is this module's directory. */
export function load(directory?: string | GlobalInstance<"URL">): Promise<Model>;

export {};
