/**
 * A sketch classifier that runs in a browser or in Node.js. edgecache.d.ts documents its API.
 *
 *     import { load } from "./edgecache.js";
 *     const model = await load();
 *     const { label, probability, top, known } = await model.predict(strokesOrCanvas);
 */
import * as ort from "./ort.js";
import { createImageData } from "./pixels.js";
import { renderViews } from "./views.js";

export { SketchError } from "./errors.js";

const MODULE_DIRECTORY = new URL(".", import.meta.url);

export async function load(directory = MODULE_DIRECTORY) {
  const baseUrl = resolveDirectory(directory);
  const [metadataBytes, graph, runtime] = await Promise.all(
    [new URL("model.json", baseUrl), new URL("model.onnx", baseUrl), new URL("ort.wasm", MODULE_DIRECTORY)].map(readBytes),
  );
  const metadata = JSON.parse(new TextDecoder().decode(metadataBytes));
  const wasmPaths = { mjs: new URL("ort-wasm.js", MODULE_DIRECTORY).href };
  Object.assign(ort.env.wasm, { wasmPaths, wasmBinary: runtime, numThreads: 1 });
  const session = await ort.InferenceSession.create(graph);
  let queue = Promise.resolve(); // a session does not allow concurrent runs

  function runNetwork(sketch) {
    const { data, dims } = renderViews(sketch, metadata.preprocessing);
    const outputs = queue.then(() => session.run({ views: new ort.Tensor("uint8", data, dims) }));
    queue = outputs.catch(() => {});
    return outputs;
  }

  return {
    classes: metadata.classes,
    async predict(sketch, top = 5) {
      if (!(top >= 1)) throw new RangeError(`top must be at least 1, got ${top}`);
      return createPrediction(await runNetwork(sketch), metadata, top);
    },
    async embed(sketch) {
      const embedding = averageOverViews((await runNetwork(sketch)).embedding);
      const norm = Math.hypot(...embedding);
      return Float32Array.from(embedding, (value) => value / norm);
    },
  };
}

/** Return the URL of `directory`, relative to the page or, in Node.js, to the working directory. */
function resolveDirectory(directory) {
  const name = String(directory).replace(/\/?$/, "/");
  if (globalThis.location || /^(https?|file):/.test(name)) return new URL(name, globalThis.location?.href);
  return process.getBuiltinModule("node:url").pathToFileURL(name);
}

async function readBytes(url) {
  if (url.protocol === "file:" && globalThis.process) return process.getBuiltinModule("node:fs/promises").readFile(url);
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot fetch ${response.url}: HTTP ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

function createPrediction(outputs, metadata, topCount) {
  const { classes, preprocessing } = metadata;
  const logits = averageOverViews(outputs.logits);
  const scribbleLogits = averageOverViews(outputs.scribbles);
  const probabilities = computeSoftmax(logits);
  const top = classes
    .map((label, index) => ({ label, probability: probabilities[index] }))
    .sort((first, second) => second.probability - first.probability)
    .slice(0, topCount);
  const knownMargin = Math.min(computeClassMargin(logits, metadata), -Math.max(...scribbleLogits));
  const knownScore = 1 / (1 + Math.exp(-knownMargin));
  const seen = createImageData(outputs.seen.data, preprocessing.size);
  return { ...top[0], top, known: knownScore >= 0.5, known_score: knownScore, seen };
}

/** Return how far the top logit exceeds what `min_probability` needs, with `cutoff` as one more class. */
function computeClassMargin(logits, { cutoff, min_probability: minProbability }) {
  const [topLogit, ...otherLogits] = [...logits].sort((first, second) => second - first);
  if (!minProbability) return topLogit - cutoff;
  const rivalOdds = [cutoff, ...otherLogits].reduce((sum, logit) => sum + Math.exp(logit - topLogit), 0);
  return -Math.log((rivalOdds * minProbability) / (1 - minProbability));
}

function averageOverViews({ data, dims: [viewCount, width] }) {
  const means = new Array(width).fill(0);
  data.forEach((value, index) => (means[index % width] += value / viewCount));
  return means;
}

function computeSoftmax(logits) {
  const maxLogit = Math.max(...logits);
  const exponentials = logits.map((logit) => Math.exp(logit - maxLogit));
  const total = exponentials.reduce((sum, value) => sum + value);
  return exponentials.map((value) => value / total);
}
