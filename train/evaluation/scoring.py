"""Scoring a classifier on labelled sketches."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from edgecache.errors import BadImageError, EdgecacheError, EmptySketchError, get_error_reason
from edgecache.inference.classifier import Classifier
from edgecache.models.provenance import compute_sketch_id, estimate_overlap_count
from edgecache.runtime.workers import map_in_workers
from edgecache.train.evaluation.dataset import EvaluationSet
from edgecache.train.evaluation.metrics import (
    compute_accuracies,
    compute_calibration_error,
    compute_class_accuracies,
)

MODES = ("single", "multi")
NO_PREDICTION = -1  # for a readable sketch without ink, which counts as misclassified
_BATCH_SIZE = 16

# The callable maps uint8 (N, views, size, size[, 3]) to (N, views, classes) logits on the CPU.
Scorable = Classifier | Callable[[Tensor], Tensor]


class EvaluationResult(NamedTuple):
    """A model's predictions for each sketch of `test`, as (N, len(MODES)) class indices."""

    test: EvaluationSet
    predictions: np.ndarray  # over all of the model's classes
    subset_predictions: np.ndarray  # over the classes that occur in `test`
    source_predictions: np.ndarray  # over the classes that occur in the sketch's source
    confidence: np.ndarray  # (N,) probability of the multi-scale prediction
    unreadable: dict[int, str]  # the reason for each unreadable sketch, by position
    is_known: np.ndarray | None = None  # (N,) as `predict` decides; None without a calibration

    @property
    def is_scored(self) -> np.ndarray:
        """The (N,) mask of readable sketches."""
        return ~np.isin(np.arange(len(self.predictions)), list(self.unreadable))

    def compute_scores(self) -> dict[str, Any]:
        """Return the scores in the format of `edgecache.evaluate`, with accuracies in percent."""
        test, is_scored = self.test, self.is_scored
        scores = self._score_subset(is_scored, self.subset_predictions)
        for column, mode in enumerate(MODES):
            accuracies = compute_class_accuracies(
                test.labels[is_scored], self.predictions[is_scored, column]
            )
            scores[mode]["per_class"] = {
                test.config.classes[label]: accuracy for label, accuracy in accuracies.items()
            }
        is_correct = self.predictions[:, -1] == test.labels
        if self.is_known is not None:
            known_correct = is_correct[self.is_known]
            scores["known"] = {
                "fraction": 100 * float(self.is_known[is_scored].mean()),
                "accuracy": 100 * float(known_correct.mean()) if len(known_correct) else None,
            }
        if test.stroke_fraction is not None:
            scores["stroke_fraction"] = test.stroke_fraction
        is_empty = is_scored & (self.predictions[:, -1] == NO_PREDICTION)
        skipped = [
            {"file": test.get_file_path(position), "cause": reason}
            for position, reason in self.unreadable.items()
        ]
        return scores | {
            "calibration_error": compute_calibration_error(
                self.confidence[is_scored], is_correct[is_scored]
            ),
            "learnt_from": self._estimate_training_overlap(),
            "per_class": scores["multi"]["per_class"],
            "sources": self._score_sources(),
            "pretraining": test.config.pretraining,
            "empty": list(map(test.get_file_path, np.flatnonzero(is_empty).tolist())),
            "unknown_classes": test.unknown_classes,
            "skipped": skipped,
            "left_out": skipped + test.left_out,
        }

    def _score_sources(self) -> dict[str, Any]:
        """Return each source's scores under its name, or under its path if the name is taken."""
        scores, is_scored = {}, self.is_scored
        for source_index, sketch_set in enumerate(self.test.sets):
            if (mask := is_scored & (self.test.sources == source_index)).any():
                key = str(sketch_set.files.root) if sketch_set.name in scores else sketch_set.name
                scores[key] = self._score_subset(mask, self.source_predictions)
        return scores

    def _score_subset(self, mask: np.ndarray, subset_predictions: np.ndarray) -> dict[str, Any]:
        labels = self.test.labels[mask]
        all_class_scores, subset_scores = (
            {mode: compute_accuracies(labels, predictions[mask, i]) for i, mode in enumerate(MODES)}
            for predictions in (self.predictions, subset_predictions)
        )
        counts = {"sketches": len(labels), "classes": len(np.unique(labels))}
        return counts | all_class_scores | {"subset": subset_scores}

    def _estimate_training_overlap(self) -> int:
        """Estimate how many of the scored sketches the model was adapted or distilled on."""
        if not (provenance := self.test.config.lessons):
            return 0
        contents = map(self.test.read_bytes, np.flatnonzero(self.is_scored).tolist())
        return estimate_overlap_count(provenance, map(compute_sketch_id, contents))


def evaluate_logits(
    model: Scorable,
    test: EvaluationSet,
    workers: int = 0,
    on_progress: Callable[[int], None] = lambda _: None,
) -> EvaluationResult:
    """Classify every sketch of `test`. `on_progress` gets the size of each completed batch.

    The single-scale mode takes a sketch as it lies on its canvas. The multi-scale mode crops it,
    renders it at each of the model's scales, and averages the logits.
    """
    sketch_count, unreadable = len(test.paths), dict[int, str]()
    test.config.views.render(np.eye(16), 16)  # loads the numba kernels before the workers fork
    is_in_source = np.zeros((len(test.sets), 1, len(test.config.classes)), bool)
    is_in_source[test.sources, 0, test.labels] = True
    predictions, subset_predictions, source_predictions = np.full(
        (3, sketch_count, len(MODES)), NO_PREDICTION, np.int32
    )
    confidence, is_known = np.zeros(sketch_count, np.float32), np.zeros(sketch_count, bool)
    first_multi_view = 0 if test.config.views.is_rgb else 1  # `predict` uses the views from here on
    batches = [
        range(sketch_count)[i : i + _BATCH_SIZE] for i in range(0, sketch_count, _BATCH_SIZE)
    ]
    loader = map_in_workers(partial(load_view_batch, test), batches, workers)
    for (views, positions, errors), batch in zip(loader, batches, strict=True):
        if positions:
            single, multi, is_known[positions] = _compute_logits(model, views, first_multi_view)
            logits = torch.stack([single, multi], 1).numpy()
            predictions[positions] = logits.argmax(2)
            subset_predictions[positions] = _masked_argmax(logits, is_in_source.any(0))
            source_classes = is_in_source[test.sources[positions]]
            source_predictions[positions] = _masked_argmax(logits, source_classes)
            confidence[positions] = multi.softmax(1).amax(1).numpy()
        unreadable |= errors
        on_progress(len(batch))
    if len(unreadable) == sketch_count:
        raise EdgecacheError(f"no sketch can be scored: {test.get_file_path(0)}: {unreadable[0]}")
    return EvaluationResult(
        test,
        predictions,
        subset_predictions,
        source_predictions,
        confidence,
        unreadable,
        is_known if isinstance(model, Classifier) else None,
    )


def _compute_logits(
    model: Scorable, views: Tensor, first_multi_view: int
) -> tuple[Tensor, Tensor, np.ndarray]:
    """Return the single-scale and multi-scale (N, classes) logits, and the (N,) `is_known`."""
    if not isinstance(model, Classifier):
        logits = model(views)
        return logits[:, 0], logits[:, first_multi_view:].mean(1), np.zeros(len(views), bool)
    latent = model.compute_latent(views)
    single = model.classify_latent(latent[:, :1])
    multi = model.classify_latent(latent[:, first_multi_view:])
    is_known = multi.compute_known_margins(model.card.calibration) >= 0
    return torch.from_numpy(single.logits), torch.from_numpy(multi.logits), is_known


def _masked_argmax(logits: np.ndarray, is_allowed: np.ndarray) -> np.ndarray:
    return np.where(is_allowed, logits, -np.inf).argmax(-1)


def load_view_batch(
    test: EvaluationSet, batch: range
) -> tuple[np.ndarray, list[int], dict[int, str]]:
    """Return the views and positions of the sketches with ink, and why others are unreadable."""
    views, positions, errors = [], [], {}
    for position in batch:
        try:
            views.append(test.load_views(position))
            positions.append(position)
        except EmptySketchError:
            continue
        except (BadImageError, OSError) as error:
            errors[position] = get_error_reason(error)
    return np.array(views), positions, errors
