"""Leaving the images that a model was trained or pretrained on out of a test set."""

import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from edgecache.errors import EdgecacheError
from edgecache.inference.classifier import Classifier
from edgecache.models.config import ModelConfig
from edgecache.pipelines.run_lookup import find_run_directory, load_run_inputs
from edgecache.sources.loading import SketchSet
from edgecache.store.merged import is_cache
from edgecache.store.reader import Cache
from edgecache.store.shard import FileStamp, read_metadata
from edgecache.train.gucnet.features import load_features
from edgecache.train.pretraining.sketch_ids import compute_stroke_id, load_sketch_ids
from edgecache.train.pretraining.weights import describe_lora, resolve_lora_file
from edgecache.train.recipes.recipe import Recipe
from edgecache.train.runs.directory import RunDirectory

# The names of stage I within a GuCNet run, and of its cache and features within stage I.
STAGE_ONE_NAME, CACHE_NAME, FEATURES_NAME = "stage1", "cache", "features.h5"

log = logging.getLogger(__name__)


def exclude_training_data(sets: list[SketchSet], classifier: Classifier) -> list[SketchSet]:
    """Remove a GuCNet model's training images, or the sketches of a model's LoRA weights.
    Otherwise models train on edges, never on test files."""
    if classifier.card.views.whole_picture:
        return _exclude_training_images(find_run_directory(classifier), sets)
    return exclude_pretraining_sketches(sets, classifier.card, load_run_inputs(classifier)[0])


def exclude_pretraining_sketches(
    sets: list[SketchSet], config: ModelConfig, recipe: Recipe | None
) -> list[SketchSet]:
    """Remove the sketches that the LoRA weights of the model `config` were trained on.

    The weights are those of the model's `recipe`. The default recipe's are tried too, for a model
    file without its run, a student, or a run that started from another.
    """
    lora_files = []
    for candidate in filter(None, (recipe, Recipe.load("default"))):
        with suppress(EdgecacheError):  # the weights may have been deleted since
            file = resolve_lora_file(candidate)
            if file and describe_lora(candidate) in config.pretraining:
                lora_files.append(file)
    if not (ids := load_sketch_ids(lora_files)):
        return sets
    return _exclude_matches(sets, lambda content: compute_stroke_id(content) in ids, "pretrain")


def _exclude_training_images(run: RunDirectory | None, sets: list[SketchSet]) -> list[SketchSet]:
    """Remove the files that stage I of `run` trained on. They are matched by size and CRC-32, so
    a moved or renamed copy is removed too."""
    if not (run and (checksums := _read_training_checksums(run))):
        log.warning(
            "The model's %s directory is missing, so its training images cannot be left out. "
            "If these images include them, the score is too high.",
            STAGE_ONE_NAME,
        )
        return sets
    return _exclude_matches(
        sets, lambda content: (len(content), zlib.crc32(content)) in checksums, "train"
    )


def _exclude_matches(
    sets: list[SketchSet], is_match: Callable[[bytes], bool], verb: str
) -> list[SketchSet]:
    """Remove the files whose content `is_match`, as "used to `verb` this model"."""
    remaining, reason = [], f"used to {verb} this model"
    for sketch_set in sets:
        reasons = {}
        for path in sketch_set.sketches:
            with suppress(OSError):  # scoring reports an unreadable file
                if is_match(sketch_set.files.read(path)):
                    reasons[path] = reason
        reduced = sketch_set.exclude_paths(reasons, reason)
        remaining.append(
            replace(reduced, exclusion_reasons={**reduced.exclusion_reasons, **reasons})
        )
    if not any(sketch_set.sketches for sketch_set in remaining):
        raise EdgecacheError(f"the model was {verb}ed on all of these images: none can be scored")
    return remaining


def _read_training_checksums(run: RunDirectory) -> set[tuple[int, int]]:
    """Return each training image's size and CRC-32. `run` may be stage I itself."""
    for directory in (run.path / STAGE_ONE_NAME, run.path):
        if (directory / FEATURES_NAME).exists() and is_cache(directory / CACHE_NAME):
            shards = Cache(directory / CACHE_NAME).shards
            rows = np.concatenate([read_metadata(shard).stamps for shard in shards])
            is_training = ~load_features(directory / FEATURES_NAME).test_mask
            stamps = (FileStamp(*row) for row in rows[is_training].tolist())
            return {(stamp.size, stamp.crc32) for stamp in stamps}
    return set()
