"""`edgecache export --web`: a static web page that classifies sketches in the browser."""

import json
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgecache.errors import EdgecacheError
from edgecache.inference.classifier import Classifier
from edgecache.inference.onnx_classifier import ExportedClassifier
from edgecache.models.config import EXPORT_FILE_NAME
from edgecache.pipelines.adapt.inputs import load_pools, require_usable_sketches, sample_sketches
from edgecache.pipelines.export.int8 import quantize_weights
from edgecache.pipelines.export.onnx_file import build_onnx_metadata, convert_to_onnx
from edgecache.pipelines.export.web_runtime import fetch_runtime, read_runtime_files
from edgecache.pipelines.merge.merge import open_caches
from edgecache.pipelines.run_lookup import load_run_inputs
from edgecache.sketches.decoding.input_formats import Sketch
from edgecache.sketches.scribbles import generate_scribbles
from edgecache.system.atomic import write_bytes
from edgecache.train.data.cache_batches import CacheBatchSource
from edgecache.train.evaluation.validation import sample_evenly_spaced_indices
from edgecache.train.recipes.recipe import Recipe

_LARGE_MODEL_BYTES = 100 * 10**6  # in float32
# The number of sketches on which the int8 model is compared with the float32 one.
_SAMPLE_COUNT, _LARGE_MODEL_SAMPLE_COUNT = 300, 50
_MAX_INT8_ACCURACY_LOSS = 1.0  # percentage points; from there on, float32 is exported


class WebExport(NamedTuple):
    """The summary of an export."""

    model_file: Path
    model_byte_count: int
    is_int8: bool
    is_large: bool
    agreement: float  # the percentage of samples on which int8 and float32 predict the same class
    accuracy_loss: float  # of int8, in percentage points, estimated from float32 probabilities
    sample_description: str

    def __str__(self) -> str:
        lines = [
            f"Wrote {self.model_file.parent}: {self.model_byte_count / 1e6:.1f} MB of weights, in "
            f"{'int8' if self.is_int8 else 'float32'}.",
            f"In int8 it agrees with the original on {self.agreement:.1f}% of "
            f"{self.sample_description}, which costs about {self.accuracy_loss:.1f} points.",
        ]
        if self.is_large:
            lines.append("That is large and slow for a browser: see `edgecache distill`.")
        return "\n".join(lines)


def export_web(
    classifier: Classifier, output_directory: Path, drawings: Path | None, runtime: Path | None
) -> WebExport:
    """Write the drawing page, `classifier` and onnxruntime-web to `output_directory`.

    The weights are int8 if that loses little accuracy on the sketch source `drawings`. `runtime` is
    a local copy of the onnxruntime-web package, which is otherwise downloaded.
    """
    if classifier.card.views.whole_picture:
        raise EdgecacheError("the model classifies photos, and the page only drawings: use --onnx")
    files = read_runtime_files(runtime or fetch_runtime())
    graph = convert_to_onnx(classifier)
    is_large = graph.ByteSize() > _LARGE_MODEL_BYTES
    float32_model = graph.SerializeToString()
    int8_model = quantize_weights(graph).SerializeToString()

    sample_count = _LARGE_MODEL_SAMPLE_COUNT if is_large else _SAMPLE_COUNT
    sample_kind, sketches = _load_samples(classifier, drawings, sample_count)
    losses = list(_iter_probability_losses(float32_model, int8_model, sketches))
    require_usable_sketches(len(losses), [drawings] if drawings else [])
    accuracy_loss = 100 * float(np.mean(losses))
    is_int8 = accuracy_loss < _MAX_INT8_ACCURACY_LOSS

    files[EXPORT_FILE_NAME] = int8_model if is_int8 else float32_model
    files["model.json"] = json.dumps(build_onnx_metadata(classifier.card), indent=2).encode()
    for package in ("draw", "export"):  # export's backend.js replaces draw's
        for file in (resources.files(f"edgecache.pipelines.{package}") / "static").iterdir():
            files[file.name] = file.read_bytes()
    output_directory.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_bytes(output_directory / name, content)
    return WebExport(
        model_file=output_directory / EXPORT_FILE_NAME,
        model_byte_count=len(files[EXPORT_FILE_NAME]),
        is_int8=is_int8,
        is_large=is_large,
        agreement=100 * losses.count(0) / len(losses),
        accuracy_loss=accuracy_loss,
        sample_description=f"{len(losses)} {sample_kind}",
    )


def _load_samples(
    classifier: Classifier, source: Path | None, max_count: int
) -> tuple[str, list[Sketch]]:
    """Return a description and samples: of `source`, else of the run's cache, else scribbles."""
    if source:
        _, sketches = sample_sketches(load_pools([source]), max_count)
        return "drawings", [sketch.content for sketch in sketches]
    if cache_paths := load_run_inputs(classifier)[1]:
        edges = CacheBatchSource(open_caches(cache_paths), Recipe(spare_detectors=["se"]), None)
        positions = sample_evenly_spaced_indices(edges, max_count).tolist()
        return "photos' edges", [edges.samples.render_sample(index, None) for index in positions]
    return "scribbles (name real --drawings)", list(generate_scribbles(max_count))


def _iter_probability_losses(
    float32_model: bytes, int8_model: bytes, sketches: list[Sketch]
) -> Iterator[float]:
    """Yield, for each usable sketch, the float32 model's top probability minus its probability for
    the class that the int8 model predicts."""
    reference = ExportedClassifier(Path(EXPORT_FILE_NAME), float32_model)
    quantized = ExportedClassifier(Path(EXPORT_FILE_NAME), int8_model)
    expected_predictions = reference.predict(sketches, top=len(reference.classes))
    actual_predictions = quantized.predict(sketches, top=1)
    for expected, actual in zip(expected_predictions, actual_predictions, strict=True):
        if expected.probability and actual.label:
            yield expected.probability - dict(expected.top)[actual.label]
