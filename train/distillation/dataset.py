"""A student's batches: augmented sketches, scribbles and photo edges, with target logits."""

from pathlib import Path

import numpy as np
import torch

from edgecache.images.dilation import draw_discs
from edgecache.sketches.views import center_points
from edgecache.train.data.cache_batches import CacheBatchSource
from edgecache.train.distillation.augmentation import distort_points
from edgecache.train.distillation.store import SketchStore, compute_label_logit, unpack_strokes
from edgecache.train.engine.batches import Batch, BatchIndices
from edgecache.train.recipes.recipe import Recipe

SCRIBBLE_LABEL = -1

_EDGE_LABEL_SMOOTHING = 0.2  # the edges of many photos do not show their class
# Augmentation of the rendering. Each value is drawn uniformly.
_SCALE_RANGE = (0.85, 1.08)  # times the recipe's first test scale
_PEN_WIDTH_RANGE = (0.75, 1.3)  # times the recipe's test pen width


class StudentBatchSource:
    """The records `record_indices` of `store`, followed by any scribbles and edges that are added.

    A batch's `auxiliary_targets` are the target logits: the rows of `logits_file` for sketches,
    and zeros, a uniform distribution, for scribbles.
    """

    def __init__(
        self, store: SketchStore, logits_file: Path, record_indices: np.ndarray, recipe: Recipe
    ) -> None:
        self.store, self.logits_file = store, logits_file
        self.record_indices, self.recipe = record_indices, recipe
        self.labels = np.load(logits_file, "r").argmax(1)[record_indices]
        # A scribble's packed strokes, or a cache and the position of a photo in it.
        self._added_samples: list[bytes | tuple[CacheBatchSource, int]] = []

    def add_scribbles(self, strokes: list[bytes]) -> None:
        self._added_samples += strokes
        self.labels = np.append(self.labels, np.full(len(strokes), SCRIBBLE_LABEL))

    def add_edges(self, edges: CacheBatchSource, positions: np.ndarray, label: int) -> None:
        self._added_samples += [(edges, position) for position in positions.tolist()]
        self.labels = np.append(self.labels, np.full(len(positions), label))

    def repeat(self, count: int) -> None:
        """List each sample `count` times. Each occurrence is augmented independently."""
        self.record_indices, self.labels = (
            self.record_indices.repeat(count),
            self.labels.repeat(count),
        )
        self._added_samples = [sample for sample in self._added_samples for _ in range(count)]

    def load_batch(self, indices: BatchIndices) -> Batch:
        """Render the samples at `indices`, with augmentation unless `indices.epoch` is None."""
        strokes = self.store.map_records()["strokes"]
        target_logits = np.load(self.logits_file, "r")
        record_count, class_count = len(self.record_indices), target_logits.shape[1]
        edge_logit = compute_label_logit(_EDGE_LABEL_SMOOTHING, class_count)
        images, logits = [], torch.zeros(len(indices.positions), class_count)
        for row, position in enumerate(indices.positions.tolist()):
            seed = [self.recipe.seed, indices.epoch or 0, position]
            rng = None if indices.epoch is None else np.random.default_rng(seed)
            if position < record_count:
                record_index = self.record_indices[position]
                images.append(self._render_strokes(strokes[record_index].tobytes(), rng))
                logits[row] = torch.tensor(target_logits[record_index])
            elif isinstance(sample := self._added_samples[position - record_count], bytes):
                images.append(self._render_strokes(sample, rng))
            else:
                edges, edge_position = sample
                images.append(edges.samples.render_sample(edge_position, rng))
                logits[row, self.labels[position]] = edge_logit
        labels = torch.from_numpy(self.labels[indices.positions])
        return Batch(torch.from_numpy(np.stack(images)), labels, logits)

    def _render_strokes(self, strokes: bytes, rng: np.random.Generator | None) -> np.ndarray:
        """Draw packed `strokes` as uint8 (size, size), 255 on 0; augmented if `rng` is given."""
        size, views = self.recipe.rbte.size, self.recipe.test
        points = unpack_strokes(strokes)
        scale, pen_width = views.scales[0], views.pen_width or 1
        if rng:
            points = distort_points(points, rng)
            scale *= rng.uniform(*_SCALE_RANGE)
            pen_width *= rng.uniform(*_PEN_WIDTH_RANGE)
        image = np.zeros((size, size), np.uint8)
        draw_discs(image, *center_points(points) * scale * size + (size - 1) / 2, float(pen_width))
        return image
