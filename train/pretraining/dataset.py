"""Labelled sketches as polylines in memory, augmented and rendered for each batch."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched
from typing import NamedTuple

import cv2
import numpy as np
import torch

from edgecache.errors import BadImageError, EdgecacheError, get_error_reason
from edgecache.runtime.workers import map_in_workers
from edgecache.sketches.decoding.input_formats import decode_sketch
from edgecache.sketches.decoding.strokes import Strokes
from edgecache.sketches.views import prepare_sketch
from edgecache.train.engine.batches import Batch, BatchIndices
from edgecache.train.evaluation.dataset import EvaluationSet
from edgecache.train.pretraining.rendering import SketchAugmentation

_TRACE_SIZE = 448  # pixels across the skeleton of a sketch that is an image
_SKETCHES_PER_TASK = 256
_AUGMENTATION = SketchAugmentation()


class Polylines(NamedTuple):
    """One sketch in two arrays, which take far less memory than an array for each stroke."""

    points: np.ndarray  # float32 (count, 2)
    stroke_ends: np.ndarray  # the index after each stroke's last point
    is_ordered: bool  # False for strokes traced from an image

    def split_strokes(self) -> Strokes:
        return np.split(self.points, self.stroke_ends[:-1])


def read_polylines(content: bytes) -> Polylines:
    """Return the strokes of a sketch file, tracing an image's center lines.
    Raises `BadImageError` if the sketch is unreadable or empty."""
    strokes = decode_sketch(content, _TRACE_SIZE)
    is_ordered = isinstance(strokes, list) and bool(strokes)
    if not is_ordered:
        skeleton = prepare_sketch(strokes, _TRACE_SIZE, 1.0)
        contours = cv2.findContours(skeleton, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        strokes = [np.vstack([contour[:, 0], contour[0]]) for contour in contours]
    points = np.concatenate(strokes)
    stroke_ends = np.cumsum(list(map(len, strokes)))
    return Polylines((points - points.min(0)).astype(np.float32), stroke_ends, is_ordered)


@dataclass(frozen=True)
class SketchBatchSource:
    """Batches of uint8 (N, size, size, 3) renderings; each depends on (seed, epoch, index)."""

    sketches: Sequence[Polylines]
    labels: np.ndarray
    size: int
    seed: int

    def load_batch(self, indices: BatchIndices) -> Batch:
        repeats = np.zeros_like(indices.positions) if indices.repeats is None else indices.repeats
        images = [
            self._render(
                index, np.random.default_rng([self.seed, indices.epoch or 0, index, repeat])
            )
            for index, repeat in zip(indices.positions.tolist(), repeats.tolist(), strict=True)
        ]
        labels = torch.from_numpy(self.labels[indices.positions]).long()
        return Batch(torch.from_numpy(np.stack(images)), labels)

    def _render(self, index: int, rng: np.random.Generator) -> np.ndarray:
        sketch = self.sketches[index]
        return _AUGMENTATION.render(sketch.split_strokes(), self.size, rng, sketch.is_ordered)

    def compute_hash(self) -> str:
        digest = hashlib.sha256(self.labels.tobytes())
        for sketch in self.sketches:
            digest.update(sketch.points.tobytes() + sketch.stroke_ends.tobytes())
        return digest.hexdigest()


def load_batch_source(
    sketches: EvaluationSet, seed: int, workers: int, on_progress: Callable[[int], None]
) -> tuple[SketchBatchSource, dict[str, str]]:
    """Decode all `sketches`. Also return the reason for each file that cannot be used."""
    tasks = batched(range(len(sketches.paths)), _SKETCHES_PER_TASK)
    results: list[Polylines | str] = []
    for (decoded,) in map_in_workers(partial(_decode_sketches, sketches), tasks, workers):
        results += decoded
        on_progress(len(decoded))
    errors = {
        sketches.get_file_path(i): reason
        for i, reason in enumerate(results)
        if isinstance(reason, str)
    }
    labels = sketches.labels[[not isinstance(result, str) for result in results]]
    if (class_count := len(np.unique(labels))) < 2:
        raise EdgecacheError(
            f"pretrain needs usable sketches of at least 2 classes, got {class_count}"
        )
    usable = [result for result in results if not isinstance(result, str)]
    return SketchBatchSource(usable, labels, sketches.config.size, seed), errors


def _decode_sketches(
    sketches: EvaluationSet, indices: Sequence[int]
) -> tuple[list[Polylines | str]]:
    results: list[Polylines | str] = []
    for index in indices:
        try:
            results.append(read_polylines(sketches.read_bytes(index)))
        except (BadImageError, OSError) as error:
            results.append(get_error_reason(error))
    return (results,)
