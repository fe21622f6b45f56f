"""Prediction with an exported model, in ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnxruntime

from edgecache.errors import EdgecacheError
from edgecache.inference.prediction import Outputs, Predictor
from edgecache.models.config import METADATA_KEY, parse_config
from edgecache.runtime.cores import count_usable_cores
from edgecache.system.plurals import format_count

_LOG_ERRORS_ONLY = 3  # ONNX Runtime's severity level


class ExportedClassifier(Predictor):
    """The ONNX model in `file`, or in `content` if that is given, on the CPU."""

    def __init__(self, file: Path, content: bytes | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = count_usable_cores()
        options.log_severity_level = _LOG_ERRORS_ONLY
        # A graph that is loaded from bytes cannot refer to other files.
        content = content or file.read_bytes()
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
            config_json = self._session.get_modelmeta().custom_metadata_map[METADATA_KEY]
        except Exception as error:  # onnxruntime's errors have no common base class
            raise EdgecacheError(
                f"{file} is damaged, or is not from this version of `edgecache export`"
            ) from error
        self.card = parse_config(config_json, file)

    @property
    def is_centered(self) -> bool:
        return self._session.get_modelmeta().custom_metadata_map.get("centered") == "true"

    def __repr__(self) -> str:
        class_count = format_count(len(self.classes), "class")
        return f"<ExportedClassifier {self.card.backbone}: {class_count}>"

    def compute_outputs(self, views: np.ndarray) -> Outputs:
        inputs = {"views": views.reshape(-1, *views.shape[2:])}
        names = {output.name for output in self._session.get_outputs()}
        arrays = self._session.run([name for name in Outputs._fields if name in names], inputs)
        return Outputs(*(array.reshape(*views.shape[:2], -1).mean(1) for array in arrays))

    def get_embedding_width(self) -> int:
        for output in self._session.get_outputs():
            if output.name == "embedding":
                return int(output.shape[1])
        raise EdgecacheError("this export has no `embedding` output: export the model again")

    def render_inputs(self, inputs: np.ndarray) -> np.ndarray:
        return np.asarray(self._session.run(["seen"], {"views": inputs})[0])
