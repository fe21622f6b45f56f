"""Running the pretrained models that produce a cache's mask and teacher-feature entries."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from edgecache.acceleration.frozen_network import FrozenNetwork
from edgecache.errors import set_weights_parameter
from edgecache.features.object_masks import (
    MASK_MODEL,
    MASK_SIZE,
    compute_attention_and_tokens,
    compute_object_masks,
)
from edgecache.images.resizing import resize
from edgecache.models.backbones import create_backbone, get_feature_width
from edgecache.models.config import is_edgecache_model, is_image_text_backbone
from edgecache.models.image_text import load_tower
from edgecache.models.serialization import load_model
from edgecache.runtime.devices import (
    Device,
    get_dtype_name,
    get_fast_dtype,
    select_device,
)
from edgecache.runtime.weights_hash import compute_weights_hash
from edgecache.store.extras import MASK, get_teacher_model_name
from edgecache.store.header import Entry

_INPUT_SIZE = 224  # photos are resized to this square, unless the model has an `input_size`
_BACKGROUND_WEIGHT = 0.05  # added to the object mask in [0, 1] when pooling a feature map


class TeacherSet:
    """The pretrained models for a set of cache entries. `weights` maps an entry name to a file."""

    def __init__(self, weights: Mapping[str, str], device: Device) -> None:
        self.weights, self.device = weights, select_device(device)
        self.dtype = get_fast_dtype(self.device)
        self.entries: dict[str, Entry] = {}
        self.precisions: dict[str, str] = {}  # per entry, as recorded in shards
        self._models: dict[tuple[str, str | None], tuple[Any, str, torch.dtype]] = {}

    def add(self, name: str) -> Entry:
        """Load the models for the entry `name`, "mask" or "teacher:BACKBONE", and describe it.

        The features of a timm teacher are pooled over the object mask, so its entry's hash includes
        the mask model's.
        """
        if name not in self.entries:
            mask_model_hash = self._load(MASK)[1] if _needs_mask(name) else ""
            model, model_hash, dtype = self._load(name)
            digest = hashlib.sha256((mask_model_hash + model_hash).encode())
            # Features are float16, stored as two bytes each.
            shape = [MASK_SIZE] * 2 if name == MASK else [2 * get_feature_width(model)]
            settings = {
                "model": _get_backbone_name(name),
                "side": getattr(model, "input_size", _INPUT_SIZE),
                "model_sha256": model_hash,
            }
            if file := self.weights.get(name):
                settings["weights_file"] = os.path.abspath(file)
            self.entries[name] = Entry("extra", shape, settings, digest.hexdigest())
            self.precisions[name] = get_dtype_name(dtype)
        return self.entries[name]

    def _load(self, name: str) -> tuple[Any, str, torch.dtype]:
        """Return the frozen model of the entry `name`, its original hash and its precision."""
        key = _get_backbone_name(name), self.weights.get(name)
        if key not in self._models:
            with set_weights_parameter("weights", name):
                model, sha256 = load_teacher(*key)
            frozen = FrozenNetwork(model, self.device)
            self._models[key] = frozen.module.to(self.dtype), sha256, frozen.dtype
        return self._models[key]

    @torch.inference_mode()
    def __call__(self, photos: Sequence[np.ndarray], entries: Iterable[str]) -> dict[str, Tensor]:
        """Compute those `entries` that were added, each as uint8 with one row per photo."""
        if not (names := [name for name in entries if name in self.entries]):
            return {}

        @cache
        def resize_photos(side: int) -> Tensor:
            stack = np.stack([resize(photo, side, side) for photo in photos])
            return torch.from_numpy(stack).to(self.device) / 255

        def preprocess(model: Any) -> Tensor:
            pixels = resize_photos(getattr(model, "input_size", _INPUT_SIZE))
            mean, std = (pixels.new_tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
            return ((pixels - mean) / std).permute(0, 3, 1, 2).to(self.dtype)

        results = {}
        if any(map(_needs_mask, names)):
            mask_model = self._load(MASK)[0]
            attention, tokens = compute_attention_and_tokens(mask_model, preprocess(mask_model))
            results[MASK] = compute_object_masks(attention, tokens[:, 1:].float())
        for name in set(names) - {MASK}:
            model = self._load(name)[0]
            if not _needs_mask(name):
                results[name] = model(preprocess(model)).half().view(torch.uint8)
                continue
            features: Any = (
                tokens if model is mask_model else model.forward_features(preprocess(model))
            )
            if features.ndim == 4 and features.shape[1] == model.num_features:
                features = _weight_by_masks(features, results[MASK])
            results[name] = model.forward_head(features).half().contiguous().view(torch.uint8)
        return {name: results[name] for name in names}


def load_teacher(backbone: str, weights: str | None) -> tuple[Any, str]:
    """Return the model `backbone` in evaluation mode, and the SHA-256 of its weights.

    `weights` is None for the hub's weights, a weights file, or an edgecache model whose backbone is
    used.
    """
    with torch.random.fork_rng([]):
        trained_backbone = (
            load_model(weights)[1].encoder.backbone
            if weights and is_edgecache_model(weights)
            else None
        )
        if is_image_text_backbone(backbone):
            model: Any = trained_backbone or load_tower(
                backbone, Path(weights) if weights else None
            )
        elif trained_backbone:
            state = trained_backbone.state_dict()
            overlay = {"state_dict": state, "custom_load": False}
            model = create_backbone(
                backbone, True, _INPUT_SIZE, num_classes=0, pretrained_cfg_overlay=overlay
            )
        else:
            pretrained = Path(weights) if weights else True
            model = create_backbone(backbone, pretrained, _INPUT_SIZE, num_classes=0)
    return model.eval(), compute_weights_hash(model)


def _weight_by_masks(features: Tensor, masks: Tensor) -> Tensor:
    """Weight `features` (N, C, h, w) by uint8 `masks`, so that pooling favours the object."""
    # Pooled on the CPU: MPS requires an output size that divides the input size.
    height, width = features.shape[2:]
    weight = F.adaptive_avg_pool2d(masks[:, None].cpu() / 255, (height, width))
    weight = weight.to(features.device) + _BACKGROUND_WEIGHT
    return features * (weight / weight.mean((2, 3), keepdim=True)).to(features.dtype)


def _get_backbone_name(name: str) -> str:
    return MASK_MODEL if name == MASK else get_teacher_model_name(name)


def _needs_mask(name: str) -> bool:
    return not is_image_text_backbone(_get_backbone_name(name))
