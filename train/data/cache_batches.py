"""Training batches from a cache."""

import copy

import numpy as np
import torch
from torch import Tensor

from edgecache.sources.class_sampling import limit_per_class
from edgecache.store.merged import MergedCache
from edgecache.store.reader import Cache
from edgecache.train.data.edge_samples import EdgeSamples, Selection, list_sample_entries
from edgecache.train.data.sample_transform import SampleTransform
from edgecache.train.data.teacher import Teacher
from edgecache.train.engine.batches import Batch, BatchIndices
from edgecache.train.recipes.recipe import Recipe


def list_required_entries(
    cache: Cache | MergedCache, recipe: Recipe, teacher: Teacher | None
) -> list[str]:
    """Return the names of the cache entries that training with `recipe` reads."""
    entries = list_sample_entries(recipe.select_detectors(cache.detectors), recipe.rbte)
    return [*entries, teacher.entry] if teacher else entries


class CacheBatchSource:
    """A `BatchSource` of uint8 edge images, or of photos with the detector "rgb".

    With a `teacher`, the `auxiliary_targets` of a training batch are its features of the photos.
    With a `transform`, the inputs of a training batch are its float32 outputs.
    """

    def __init__(
        self,
        cache: Cache | MergedCache,
        recipe: Recipe,
        split: Selection,
        teacher: Teacher | None = None,
        transform: SampleTransform | None = None,
    ) -> None:
        cache.require_entries(*list_required_entries(cache, recipe, teacher))
        detectors = recipe.select_detectors(cache.detectors)
        self.samples = EdgeSamples(cache, split, detectors, recipe.rbte)
        self.seed, self.teacher, self.transform = recipe.seed, teacher, transform

    @property
    def labels(self) -> np.ndarray:
        return self.samples.labels

    def select(self, positions: np.ndarray) -> "CacheBatchSource":
        """Return a copy that has only the samples at `positions` of this source."""
        return self.with_cache_indices(self.samples.indices[positions])

    def with_cache_indices(self, indices: np.ndarray) -> "CacheBatchSource":
        """Return a copy whose samples are those at `indices` of the cache."""
        subset = copy.copy(self)
        subset.samples = copy.copy(self.samples)
        subset.samples.indices, subset.samples.labels = indices, self.samples.cache.labels[indices]
        return subset

    def limit_per_class(self, max_count: int | None) -> "CacheBatchSource":
        """Return a source with a seeded random sample of at most `max_count` photos per class."""
        if not max_count:
            return self
        shuffled = np.random.default_rng(self.seed).permutation(len(self.labels))
        return self.select(np.sort(limit_per_class(self.labels, shuffled, max_count)))

    def compute_hash(self) -> str:
        """Hash every cache entry that the samples are made from, and each sample's label."""
        entries = list_sample_entries(self.samples.detectors, self.samples.transform)
        return self.samples.cache.hash_entries(
            [*entries, self.teacher.entry] if self.teacher else entries
        )

    def load_batch(self, indices: BatchIndices) -> Batch:
        positions, render = indices.positions.tolist(), self.samples.render_sample
        labels = torch.from_numpy(self.labels[indices.positions]).long()
        if indices.epoch is None or indices.repeats is None:
            return Batch(_stack([render(position, None) for position in positions]), labels)
        rngs = [
            np.random.default_rng([self.seed, indices.epoch, position, repeat])
            for position, repeat in zip(positions, indices.repeats.tolist(), strict=True)
        ]
        inputs = _stack(list(map(render, positions, rngs)))
        if self.transform:
            inputs = self.transform(inputs, [int(rng.integers(2**32)) for rng in rngs])
        return Batch(inputs, labels, self.read_teacher_features(indices.positions))

    def read_teacher_features(self, positions: np.ndarray) -> Tensor:
        """Return float32 (N, width), or an empty tensor if there is no teacher."""
        if not self.teacher:
            return torch.empty(0)
        cache, indices = self.samples.cache, self.samples.indices[positions].tolist()
        return _stack([cache.read_teacher_features(i, self.teacher.entry) for i in indices]).float()


def _stack(arrays: list[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(arrays))
