"""`edgecache export`: a model as an ONNX file, as a static site, or both."""

import copy

import torch

from edgecache.errors import EdgecacheError, require_optional_dependency
from edgecache.inference.classifier import Classifier
from edgecache.inference.prediction import Predictor
from edgecache.system.locking import require_empty_output
from edgecache.system.paths import StrPath, as_path, translate_os_errors
from edgecache.system.progress import console


@translate_os_errors()
def export(
    model: Classifier | StrPath,
    *,
    onnx: StrPath | None = None,
    web: StrPath | None = None,
    drawings: StrPath | None = None,
    runtime: StrPath | None = None,
) -> Predictor:
    """Export `model`, and return the export as a classifier: the one in `web`, if that is given.

    Args:
        onnx: The file to write, in float32.
        web: The new directory for a static site, which also loads in Node.js.
        drawings: With `web`, the sketch source on which int8 weights are validated.
        runtime: With `web`, onnxruntime-web's npm archive or directory, instead of a download.
    """
    with require_optional_dependency("onnx"):
        from edgecache.inference.onnx_classifier import ExportedClassifier
        from edgecache.pipelines.export.onnx_file import export_onnx, require_export_path
        from edgecache.pipelines.export.web import export_web

    if not (onnx or web):
        raise EdgecacheError("export requires onnx=FILE or web=DIRECTORY")
    if onnx:
        require_export_path(file := as_path(onnx))
    if web:
        require_empty_output(as_path(web))
    classifier = _load_on_cpu(model)
    if web:  # first, since `onnx` may be inside this directory, which must be empty
        sources = [as_path(path) if path else None for path in (drawings, runtime)]
        summary = export_web(classifier, as_path(web), *sources)
        console.print(str(summary))
    if onnx:
        export_onnx(classifier, file)
        console.print(f"Wrote {file}")
    return ExportedClassifier(summary.model_file if web else file)


def _load_on_cpu(model: Classifier | StrPath) -> Classifier:
    """Load `model` on the CPU. A `Classifier` on another device is copied, and stays there."""
    classifier = Classifier.load(model, "cpu")
    if classifier.device.type == "cpu":
        return classifier
    network = copy.deepcopy(classifier.network)
    return Classifier(classifier.card, network, torch.device("cpu"), classifier.file)
