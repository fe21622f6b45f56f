"""Selecting the training photos whose edges the initial network recognizes best."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from edgecache.acceleration.frozen_network import FrozenNetwork
from edgecache.models.heads import Head
from edgecache.sources.class_sampling import limit_per_class
from edgecache.train.engine.batches import BatchSource, load_batches, make_sequential_batches
from edgecache.train.engine.runtime import Runtime

_ENCODER_BATCH_SIZE = 16
_HEAD_BATCH_SIZE = 4096


@torch.no_grad()
def encode_samples(
    encoder: FrozenNetwork, source: BatchSource, on_progress: Callable[[int], None]
) -> Tensor:
    """Return, on the CPU, the (N, width) features of every unaugmented sample."""
    indices = make_sequential_batches(np.arange(len(source.labels)), _ENCODER_BATCH_SIZE)
    device, feature_batches = encoder.device, []
    for batch in load_batches(source, indices, Runtime.create(device).workers, device):
        feature_batches.append(encoder(batch.inputs).cpu())
        on_progress(len(batch.labels))
    return torch.cat(feature_batches)


@torch.no_grad()
def select_highest_scoring(
    head: Head, features: Tensor, labels: np.ndarray, keep_fraction: float
) -> np.ndarray:
    """Return the sorted positions of the `keep_fraction` of each class, rounded up, to which
    `head` gives the highest logit for their label."""
    score_batches = []
    for positions, *_ in make_sequential_batches(np.arange(len(labels)), _HEAD_BATCH_SIZE):
        logits = head(features[positions])
        score_batches.append(logits[np.arange(len(positions)), labels[positions]])
    ranking = np.argsort(-torch.cat(score_batches).numpy(), kind="stable")
    quotas = np.ceil(keep_fraction * np.bincount(labels)).astype(int)
    return np.sort(limit_per_class(labels, ranking, quotas))
