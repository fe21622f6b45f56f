"""Prediction with a trained model, in torch."""

import copy
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor, nn

from edgecache.acceleration.frozen_network import FrozenNetwork
from edgecache.inference.calibration import (
    CalibrationSamples,
    average_view_directions,
    compute_initial_thresholds,
    fit_calibration,
    transfer_thresholds,
)
from edgecache.inference.prediction import Outputs, Predictor
from edgecache.inference.scribble_fitting import fit_scribble_layer
from edgecache.models.config import ModelConfig, find_model
from edgecache.models.heads import Head
from edgecache.models.module_backbone import unwrap_module
from edgecache.models.network import Network
from edgecache.models.serialization import load_model, save_model, serialize_config
from edgecache.runtime.devices import Device, select_device
from edgecache.runtime.weights_hash import compute_change_token, compute_weights_hash
from edgecache.sketches.scribbles import generate_calibration_sketches
from edgecache.sketches.views import Views
from edgecache.system.hashing import hash_json
from edgecache.system.locking import require_empty_output
from edgecache.system.paths import StrPath, as_path, translate_os_errors
from edgecache.system.plurals import format_count


@lru_cache(maxsize=4)
def _render_scribbles(views: Views, size: int) -> np.ndarray:
    """Return the views of the calibration sketches, which are the same for any weights."""
    return np.stack([views.render(sketch, size) for sketch in generate_calibration_sketches()])


class Classifier(Predictor):
    """A network and its configuration on a device. `file` is the model file, if it has one."""

    def __init__(
        self, config: ModelConfig, network: Network, device: torch.device, file: Path | None = None
    ) -> None:
        self.card, self.device, self.file = config, device, file
        self._network = network.to(device).to(memory_format=torch.channels_last).eval()
        self._encoder = FrozenNetwork(network.encoder, device, config.merge_tokens)
        self._change_token: list[int] | None = None  # set once `network` has been accessed

    @classmethod
    def load(
        cls, model: "Classifier | StrPath", device: Device = None, backbone: nn.Module | None = None
    ) -> "Classifier":
        """Load the model at the path `model` onto `device`. Return a `Classifier` unchanged."""
        if isinstance(model, Classifier):
            return model
        return cls(*load_model(file := find_model(model), backbone), select_device(device), file)

    def __repr__(self) -> str:
        class_count = format_count(len(self.classes), "class")
        return f"<Classifier {self.card.backbone}: {class_count}, on {self.device}>"

    @property
    def network(self) -> Network:
        """The float32 `nn.Module`, to call or to fine-tune. Predictions follow its changes."""
        if self._change_token is None:
            self._change_token = compute_change_token(self._network.encoder)
        return self._network

    def _update_inference_encoder(self) -> None:
        """Rebuild the inference copy of the encoder if the caller has modified `network`."""
        if self._change_token is None:
            return
        if (token := compute_change_token(self._network.encoder)) != self._change_token:
            encoder, merge_tokens = self._network.encoder, self.card.merge_tokens
            self._encoder = FrozenNetwork(encoder, self.device, merge_tokens)
            self._change_token = token

    def compute_hash(self) -> str:
        """Hash all weights and the configuration, to identify the model as a job's input."""
        if not self.card.calibration:
            self.calibrate()
        return hash_json([compute_weights_hash(self._network), serialize_config(self.card)])

    @property
    def is_centered(self) -> bool:
        return any(name.endswith("centre") and b.any() for name, b in self.head.named_buffers())

    @property
    def head(self) -> Head:
        return self._network.head

    @translate_os_errors()
    def save(self, file: StrPath) -> None:
        """Write the current weights and configuration to the new `file`, for `load_classifier`."""
        require_empty_output(path := as_path(file))
        save_model(path, self.card, self._network)

    @property
    def backbone_module(self) -> nn.Module | None:
        """The `backbone` argument that loads a model of this architecture, if it needs one."""
        return unwrap_module(self._network.encoder.backbone)

    def matches_file(self) -> bool:
        """Return True if the weights are still those in `file`."""
        if not (self.file and self.file.exists()):
            return False
        state = self._network.state_dict()
        with safe_open(self.file, "pt") as reader:
            return all(
                key in state and torch.equal(reader.get_tensor(key), state[key].cpu())
                for key in reader.keys()  # noqa: SIM118
            )

    def with_head(self, config: ModelConfig, head: Head) -> "Classifier":
        """Return a model with a copy of this backbone and calibration. The two share only the
        inference encoder, which is never modified."""
        self._update_inference_encoder()
        classifier = copy.copy(self)
        classifier._change_token = None
        classifier.card, classifier.file = replace(config, calibration=self.card.calibration), None
        classifier._network = copy.deepcopy(self._network, {id(self.head): head})
        classifier._network.to(self.device).eval()
        return classifier

    def calibrate(
        self,
        samples: CalibrationSamples | None = None,
        temperature: float = 1.0,
        scribble_latent: Tensor | None = None,
        base: "Classifier | None" = None,
    ) -> None:
        """Fit the temperature, the cutoff and the scribble layer, in place.

        `temperature` is the prior that `samples` update. `scribble_latent` is the result of
        `encode_scribbles`, if the caller has it. `base` is the calibrated model that this one was
        adapted from: its calibration is updated with `samples`, and not replaced.
        """
        latent = self.encode_scribbles() if scribble_latent is None else scribble_latent
        logits, base_layer = self.compute_head_logits(latent), None
        thresholds = compute_initial_thresholds(logits, bool(self.card.vision_tower))
        if base and base.card.calibration:
            base_logits = base.compute_head_logits(latent)
            thresholds = transfer_thresholds(base.card.calibration, base_logits, logits)
            base_layer = base._network.scribbles
        calibration = fit_calibration(thresholds, samples, temperature)
        layer = fit_scribble_layer(latent, self.classes, samples, base_layer)
        self._network.scribbles = layer.to(self.device)
        self._network.temperature = calibration.temperature
        calibration = replace(
            calibration, scribble_count=layer.scribble_count, anchor_count=layer.anchor_count
        )
        self.card = replace(self.card, calibration=calibration)

    def encode_scribbles(self) -> Tensor:
        """Return the latent (sketches, views, width) of the calibration sketches, on the CPU."""
        views = _render_scribbles(self.card.views, self.card.size)
        return self.compute_latent(torch.tensor(views)).cpu()

    def compute_outputs(self, views: np.ndarray) -> Outputs:
        return self.classify_latent(self.compute_latent(torch.from_numpy(views)))

    def classify_latent(self, latent: Tensor) -> Outputs:
        """Return the calibrated outputs for `latent` (sketches, views, width)."""
        if not self.card.calibration:
            self.calibrate()
        with torch.inference_mode():
            scribble_logits = self._network.compute_scribble_logits(latent.to(self.device))
        logits = self.compute_head_logits(latent) / self._network.temperature
        embedding = average_view_directions(latent.detach()).cpu().numpy()
        return Outputs(logits.numpy(), scribble_logits.mean(1).cpu().numpy(), embedding)

    def get_embedding_width(self) -> int:
        return self.head.output.in_features

    @torch.inference_mode()
    def compute_view_logits(self, views: Tensor) -> Tensor:
        """Map `views` (sketches, views, ...) to CPU float32 logits (sketches, views, classes)."""
        logits = self._network.classify(self.compute_latent(views).flatten(0, 1))
        return logits.cpu().unflatten(0, views.shape[:2])

    @torch.inference_mode()
    def compute_head_logits(self, latent: Tensor) -> Tensor:
        """Return CPU logits (sketches, classes), averaged over views, before the temperature."""
        logits = self.head.classify(latent.to(self.device).flatten(0, 1))
        return logits.unflatten(0, latent.shape[:2]).mean(1).cpu()

    @torch.inference_mode()
    def render_inputs(self, inputs: np.ndarray) -> np.ndarray:
        canvas: Any = self._encoder.module.canvas
        images = canvas.render_inputs(torch.from_numpy(inputs).to(self.device))
        return images.cpu().numpy()

    @torch.inference_mode()
    def compute_latent(self, views: Tensor) -> Tensor:
        """Map `views` (sketches, views, ...) to latent (sketches, views, width) on the device."""
        if self._network.training:  # the caller has been fine-tuning it
            self._network.eval()
        self._update_inference_encoder()
        features = self._encoder(views.flatten(0, 1))
        return self.head.compute_latent(features).unflatten(0, views.shape[:2])
