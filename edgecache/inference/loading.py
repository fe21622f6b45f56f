"""Loading a torch or ONNX classifier. Loading an ONNX one does not import torch."""

from typing import TYPE_CHECKING, Any

from edgecache.errors import require_optional_dependency
from edgecache.models.config import find_export
from edgecache.system.paths import StrPath, translate_os_errors

if TYPE_CHECKING:
    from torch import nn

    from edgecache.runtime.devices import Device


@translate_os_errors()
def load_classifier(
    path: StrPath, device: "Device" = None, *, backbone: "nn.Module | None" = None
) -> Any:
    """Load a model, without running any code from its file.

    `path` is a run directory, a model file or `hf-hub:owner/name`, which gives a `Classifier` on
    `device`; or the output of `edgecache export`, which gives a CPU model that predicts and embeds.
    A model that was trained with a backbone module needs `backbone`, a module of that architecture.
    """
    if file := find_export(path):
        with require_optional_dependency("onnx"):
            from edgecache.inference.onnx_classifier import ExportedClassifier

        return ExportedClassifier(file)
    from edgecache.inference.classifier import Classifier

    return Classifier.load(path, device, backbone)
