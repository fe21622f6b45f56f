"""Saving and loading a model as one safetensors file, with its configuration as metadata."""

from dataclasses import replace
from pathlib import Path

import safetensors.torch
import torch
from torch import nn

from edgecache.errors import EdgecacheError
from edgecache.models.config import (
    METADATA_KEY,
    ModelConfig,
    find_model,
    is_module_backbone,
    read_config,
    translate_model_errors,
)
from edgecache.models.module_backbone import ModuleBackbone
from edgecache.models.network import Network, create_network
from edgecache.models.provenance import redact_provenance, restore_provenance
from edgecache.models.skip_init import skip_weight_init
from edgecache.runtime.tensor_files import serialize_tensors
from edgecache.system.atomic import write_bytes
from edgecache.system.paths import StrPath


def save_model(path: Path, config: ModelConfig, network: Network) -> None:
    metadata = {METADATA_KEY: serialize_config(config)}
    write_bytes(path, serialize_tensors(network.state_dict(), metadata))


def serialize_config(config: ModelConfig) -> str:
    """Return `config` as JSON with its provenance redacted, since the file may be published."""
    return replace(config, lessons=redact_provenance(config.lessons)).to_json()


def load_model(path: StrPath, backbone: nn.Module | None = None) -> tuple[ModelConfig, Network]:
    """Load a model in float32. Runs no code from the file, and downloads nothing that it names.

    A model that was trained with a backbone module needs `backbone`, a module of the same
    architecture, which is copied.
    """
    config = read_config(file := find_model(path))
    wrapped_module = _wrap_module(backbone, config, file)
    with translate_model_errors(file):
        with skip_weight_init():
            network = create_network(config, wrapped_module)
        weights = safetensors.torch.load_file(file)
        if wrapped_module:
            _require_matching_shapes(network, weights, file)
        network.load_state_dict(weights)
    return replace(config, lessons=restore_provenance(file, config.lessons)), network.eval()


def _wrap_module(module: nn.Module | None, config: ModelConfig, file: Path) -> nn.Module | None:
    if not is_module_backbone(config.backbone):
        if module is not None:
            raise EdgecacheError(f"{file} has the backbone {config.backbone}, and takes no module")
        return None
    if not isinstance(module, nn.Module):
        raise EdgecacheError(
            f"{file} has the weights of the backbone {config.backbone}, but not its code. Load it "
            "in Python with load_classifier(path, backbone=module). The output of edgecache.export "
            "for that classifier needs no code."
        )
    with torch.random.fork_rng([]):
        return ModuleBackbone(module, config.size)


def _require_matching_shapes(
    network: Network, weights: dict[str, torch.Tensor], file: Path
) -> None:
    expected, actual = (
        {key: tuple(tensor.shape) for key, tensor in state.items()}
        for state in (weights, network.state_dict())
    )
    for key in actual | expected:
        if expected.get(key) != actual.get(key):
            raise EdgecacheError(
                f"backbone is not the architecture in {file}: the shape of "
                f"{key.removeprefix('encoder.backbone.module.')} must be {expected.get(key)}, "
                f"got {actual.get(key)}"
            )
