"""`edgecache export --onnx`: converting a model to one ONNX file."""

import json
import logging
import warnings
from dataclasses import asdict
from pathlib import Path

import onnx
import onnxscript  # noqa: F401  (torch's exporter needs it, and gives no install hint)
import torch
from torch import Tensor, nn

from edgecache.inference.classifier import Classifier
from edgecache.inference.prediction import Outputs
from edgecache.models.config import METADATA_KEY, ModelConfig
from edgecache.models.network import Network
from edgecache.models.serialization import serialize_config
from edgecache.system.atomic import write_bytes
from edgecache.system.outputs import require_replaceable

# The protobuf encoding of the metadata entry "edgecache": its key, and the start of its value.
_SIGNATURE = rb'(?s)\n\tedgecache\x12.{1,5}\{"format_version"'


class _ExportModule(nn.Module):
    """The exported computation, which includes stroke rendering and normalization."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, views: Tensor) -> tuple[Tensor, ...]:
        network = self.network
        latent = network.head.compute_latent(network.encoder(views))
        input_images = network.encoder.canvas.render_inputs(views)
        logits, scribble_logits = network.classify(latent), network.compute_scribble_logits(latent)
        return logits, scribble_logits, nn.functional.normalize(latent), input_images


def require_export_path(file: Path) -> None:
    """Raise if `file` exists and is not an earlier ONNX export."""
    require_replaceable(file, "ONNX export", _SIGNATURE)


def export_onnx(classifier: Classifier, file: Path) -> None:
    """Write `classifier`, which is on the CPU, to the ONNX `file`."""
    require_export_path(file)
    model = convert_to_onnx(classifier)
    file.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(file, model.SerializeToString())


def convert_to_onnx(classifier: Classifier) -> onnx.ModelProto:
    """Return a graph from uint8 `views` to the fields of `Outputs` and `seen`, for any batch."""
    if not classifier.card.calibration:
        classifier.calibrate()
    config = classifier.card
    channel_shape = (3,) if config.views.is_rgb else ()
    example = torch.zeros(2, config.size, config.size, *channel_shape, dtype=torch.uint8)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # they concern torch's internals
        program = torch.onnx.export(
            _ExportModule(classifier.network).eval(),
            (example,),
            input_names=["views"],
            output_names=[*Outputs._fields, "seen"],
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        node.ClearField("metadata_props")  # stack traces, which contain local paths
    metadata = {key: json.dumps(value) for key, value in build_onnx_metadata(config).items()}
    metadata["centered"] = json.dumps(classifier.is_centered)
    onnx.helper.set_model_props(model, metadata | {METADATA_KEY: serialize_config(config)})
    return model


def build_onnx_metadata(config: ModelConfig) -> dict[str, object]:
    """Return what another program needs to prepare the graph's inputs and read its outputs."""
    assert config.calibration
    return {
        "classes": config.classes,
        "preprocessing": {"size": config.size, **asdict(config.views)},
        "cutoff": config.calibration.cutoff,
        "min_probability": config.calibration.min_probability,
    }
