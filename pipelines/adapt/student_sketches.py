"""Reading the labels of a student's sketches, and storing the sketches for training."""

import logging
from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path

import numpy as np

from edgecache.errors import BadImageError, EdgecacheError, get_error_reason, get_first_line
from edgecache.inference.classifier import Classifier
from edgecache.models.config import ModelConfig
from edgecache.pipelines.adapt.encoding import encode_sketches
from edgecache.pipelines.adapt.inputs import RawSketch, iter_raw_sketches
from edgecache.runtime.workers import map_in_workers
from edgecache.sources.loading import SketchPool, load_sketches
from edgecache.system.plurals import format_count
from edgecache.system.progress import console, open_progress_bar
from edgecache.train.distillation.store import NO_LABEL, SketchStore, pack_strokes
from edgecache.train.evaluation.dataset import EvaluationSet

_BATCH_SIZE = 64

log = logging.getLogger(__name__)


def read_labels(
    paths: Sequence[Path], pools: Sequence[SketchPool], config: ModelConfig
) -> np.ndarray:
    """Return the index in `config.classes`, or `NO_LABEL`, of each sketch of `pools`.

    `paths` are the sources of `pools`.
    """
    labels: list[int] = []
    for path, pool in zip(paths, pools, strict=True):
        label_by_name = _read_source_labels(path, config)
        labels += (label_by_name.get(name, NO_LABEL) for name, _ in pool)
    return np.array(labels)


def _read_source_labels(path: Path, config: ModelConfig) -> dict[str, int]:
    try:
        labelled_set = EvaluationSet([load_sketches(path, split="train")], config)
    except EdgecacheError as error:
        console.print(f"The model will label the drawings of {path}: {get_first_line(error)}")
        return {}
    if labelled_set.unknown_classes:
        log.warning(
            "The model lacks these classes, and will label their drawings itself: %s. "
            "To keep such a class, add it with `edgecache adapt` first.",
            labelled_set.describe_unknown_classes(),
        )
    labels = enumerate(labelled_set.labels.tolist())
    return {labelled_set.get_file_path(position): label for position, label in labels}


def fill_store(
    store: SketchStore,
    teacher: Classifier,
    pools: Sequence[SketchPool],
    labels: np.ndarray,
    workers: int,
) -> None:
    """Append the sketches of `pools` that `store` lacks. `teacher` encodes only the unlabelled."""

    def select_remaining(is_labelled: bool) -> tuple[Iterator[RawSketch], int]:
        is_selected = (labels != NO_LABEL) == is_labelled
        is_selected[: store.find_next_input_index(is_labelled)] = False
        sketches = (s for s in iter_raw_sketches(pools) if is_selected[s.input_index])
        return sketches, int(is_selected.sum())

    sketches, count = select_remaining(is_labelled=True)
    if count:
        _store_labelled(store, sketches, count, labels, workers)
    sketches, count = select_remaining(is_labelled=False)
    if not count:
        return
    for batch in encode_sketches(
        teacher, sketches, count, workers, single_view=True, compute_extra=pack_strokes
    ):
        indices, latent = batch.input_indices, batch.latent[:, 0].numpy()
        store.append(zip(indices, batch.ids, labels[indices], batch.extras, latent, strict=True))


def _store_labelled(
    store: SketchStore, sketches: Iterator[RawSketch], count: int, labels: np.ndarray, workers: int
) -> None:
    errors = []
    with open_progress_bar("Reading the labelled drawings", count, "drawings") as advance:
        for rows, batch_errors in map_in_workers(
            _pack_batch, batched(sketches, _BATCH_SIZE), workers
        ):
            store.append((index, id_, labels[index], strokes, 0.0) for index, id_, strokes in rows)
            errors += batch_errors
            advance(len(rows) + len(batch_errors))
    if errors:
        log.warning("Skipped %s, such as %s", format_count(len(errors), "drawing"), errors[0])


def _pack_batch(batch: Sequence[RawSketch]) -> tuple[list[tuple[int, int, bytes]], list[str]]:
    """Return each usable sketch's input index, ID and packed strokes, and the others' errors."""
    rows, errors = [], []
    for sketch in batch:
        try:
            rows.append((sketch.input_index, sketch.id, pack_strokes(sketch.content)))
        except BadImageError as error:
            errors.append(f"{sketch.name}: {get_error_reason(error)}")
    return rows, errors
