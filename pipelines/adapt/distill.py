"""`edgecache distill`: train a small student model on labels and on a large model's predictions."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from edgecache.errors import EdgecacheError, format_truncated_list
from edgecache.inference.calibration import CalibrationSamples
from edgecache.inference.classifier import Classifier
from edgecache.models.backbones import get_feature_width
from edgecache.models.network import create_network
from edgecache.models.provenance import ProvenanceRecord, save_provenance
from edgecache.pipelines.adapt.head_adapter import MAX_UNLABELLED_SKETCHES, HeadAdapter
from edgecache.pipelines.adapt.inputs import (
    hash_sketches,
    iter_raw_sketches,
    load_pools,
    require_usable_sketches,
)
from edgecache.pipelines.adapt.student_sketches import fill_store, read_labels
from edgecache.pipelines.fit.epochs import run_epochs
from edgecache.pipelines.fit.inputs import hash_initial_weights
from edgecache.pipelines.merge.merge import CachePaths, open_caches
from edgecache.pipelines.report.model_card import write_model_card
from edgecache.pipelines.report.page import write_report
from edgecache.pipelines.run_lookup import load_run_inputs
from edgecache.runtime.devices import Device
from edgecache.sketches.scribbles import SCRIBBLE_TYPES, generate_scribbles
from edgecache.sources.classes import match_classes
from edgecache.store.extras import MASK
from edgecache.system.hashing import hash_json
from edgecache.system.paths import StrPath, as_path, as_paths, translate_os_errors
from edgecache.system.progress import console
from edgecache.train.classification.backbone import load_initial_backbone, validate_backbone
from edgecache.train.classification.model_config import create_model_config
from edgecache.train.data.cache_batches import CacheBatchSource
from edgecache.train.distillation.dataset import StudentBatchSource
from edgecache.train.distillation.objective import SoftLabelObjective
from edgecache.train.distillation.store import NO_LABEL, SketchStore, pack_strokes
from edgecache.train.engine.batches import BatchIndices
from edgecache.train.engine.runtime import Runtime
from edgecache.train.recipes.recipe import Recipe, RecipeLike
from edgecache.train.runs.directory import RunDirectory

# The numbers of validation sketches and of synthetic scribbles, relative to the sketch count.
_VALIDATION_FRACTION, _MAX_VALIDATION_COUNT = 0.03, 1000
_SCRIBBLE_FRACTION, _MAX_SCRIBBLE_COUNT = 0.03, 2000
# Beyond the recipe's `edge_ratio`, photo edges are added to a class until it has both of these.
_MIN_RELATIVE_CLASS_SIZE = 0.5  # times the mean number of sketches per class
_MIN_CLASS_SIZE = 20
_MAX_EDGES_PER_PHOTO = 8  # for `edge_ratio`
# An epoch repeats a small set of samples, so that the recipe's epochs have enough steps.
_MIN_EPOCH_SIZE, _MAX_REPEAT_COUNT = 8000, 4

log = logging.getLogger(__name__)


@translate_os_errors()
def distill(
    model: Classifier | StrPath,
    drawings: StrPath | Sequence[StrPath],
    *,
    out: StrPath,
    unlabelled: bool = False,
    cache: CachePaths | None = None,
    recipe: RecipeLike = "student",
    device: Device = None,
    workers: int | None = None,
    **settings: Any,
) -> Classifier:
    """Train a student with the classes of `model` on the sketch sources `drawings`.

    A sketch whose label is one of those classes is trained on that label, and never runs through
    `model`. The others, or all with `unlabelled`, are trained on the predictions of `model`, which
    is first adapted to them. Photo edges from `cache`, by default the one that `model` was trained
    on, are mixed in. `settings` override those of `recipe`.
    The run is written to the directory `out`, and a repeated call resumes it.
    """
    student_recipe, paths = Recipe.load(recipe, **settings), as_paths(drawings)
    (run := RunDirectory(as_path(out))).require_writable()
    _validate_recipe(student_recipe)
    runtime = Runtime.create(device, workers)
    teacher = Classifier.load(model, runtime.device)
    cache_paths = as_paths(cache) or load_run_inputs(teacher)[1]
    edges = _open_edges(cache_paths, student_recipe)
    pools = load_pools(paths)
    fingerprint, sketch_count = hash_sketches(iter_raw_sketches(pools))
    require_usable_sketches(sketch_count, paths)
    labels = np.full(sketch_count, NO_LABEL)
    if not unlabelled:
        labels = read_labels(paths, pools, teacher.card)
    input_hashes = {
        "teacher": teacher.compute_hash(),
        "labels": hash_json(labels.tolist()),
        "cache": edges.compute_hash() if edges else "none",
        **hash_initial_weights(student_recipe),
    }
    with (
        torch.random.fork_rng([]),
        run.lock_and_initialize(student_recipe, cache_paths, fingerprint, input_hashes),
    ):
        if run.model.exists():
            console.print(f"{run.path} is already trained.")
        else:
            # The name depends on the inputs, which may change until training has started.
            store_inputs = [fingerprint, input_hashes["teacher"], input_hashes["labels"]]
            store_file = run.get_pool_path(hash_json(store_inputs))
            store = SketchStore(store_file, teacher.head.output.in_features)
            fill_store(store, teacher, pools, labels, runtime.workers)
            require_usable_sketches(len(store), paths)
            _train_student(teacher, store, paths, edges, student_recipe, run, runtime)
        run.remove_scratch()
        write_model_card(run)
    return Classifier.load(run.model, runtime.device)


def _validate_recipe(recipe: Recipe) -> None:
    validate_backbone(recipe)
    is_set = {
        "class_names": recipe.class_names,
        "a colour test view": recipe.test.is_rgb,
        "teacher": recipe.teacher_model,
        "start_from": recipe.start_from,
    }
    if unsupported := [name for name, value in is_set.items() if value]:
        raise EdgecacheError(
            f"a student's recipe must extend `student`, and not set {', '.join(unsupported)}"
        )


def _open_edges(cache_paths: list[Path], recipe: Recipe) -> CacheBatchSource | None:
    """Open the caches' training split, disabling the augmentations that need a missing mask."""
    if not cache_paths:
        return None
    cache = open_caches(cache_paths)
    if not all(MASK in member.header.entries for member in cache.members):
        recipe = recipe.replace(rbte={"fade_background": False, "object_span": None})
    return CacheBatchSource(cache, recipe, "train")


def _train_student(
    teacher: Classifier,
    store: SketchStore,
    paths: list[Path],
    edges: CacheBatchSource | None,
    recipe: Recipe,
    run: RunDirectory,
    runtime: Runtime,
) -> None:
    ids = np.array(store.map_records()["id"])
    shuffled_indices = np.argsort(ids, kind="stable")  # IDs are hashes: a reproducible shuffle
    is_unlabelled = store.map_records()["label"] == NO_LABEL
    if is_unlabelled.any():
        indices = shuffled_indices[is_unlabelled[shuffled_indices]][:MAX_UNLABELLED_SKETCHES]
        teacher = HeadAdapter(teacher).adapt_from_pseudo_labels(store.read_latent(np.sort(indices)))
    class_counts = store.write_target_logits(teacher, recipe.label_smoothing, run.teacher_logits)

    validation_count = min(int(_VALIDATION_FRACTION * len(ids)), _MAX_VALIDATION_COUNT)
    validation_indices, training_indices = np.split(shuffled_indices, [validation_count])
    validation = StudentBatchSource(store, run.teacher_logits, validation_indices, recipe)
    training = StudentBatchSource(store, run.teacher_logits, training_indices, recipe)
    scribble_count = int(_SCRIBBLE_FRACTION * len(ids)) + len(SCRIBBLE_TYPES)
    scribbles = generate_scribbles(min(scribble_count, _MAX_SCRIBBLE_COUNT), recipe.seed + 1)
    training.add_scribbles(list(map(pack_strokes, scribbles)))
    _add_edges(training, class_counts, teacher.classes, edges)
    training.repeat(min(max(_MIN_EPOCH_SIZE // len(training.labels), 1), _MAX_REPEAT_COUNT))

    config = create_model_config(recipe, teacher.classes, teacher.card.aliases)
    record = ProvenanceRecord.from_sources("distill", paths, ids.tolist())
    config = replace(config, lessons=[record])
    if is_unlabelled.any():
        config = replace(
            config,
            pretraining=f"{config.pretraining}; its teacher's: {teacher.card.pretraining}",
            lessons=[*teacher.card.lessons, record],
        )
    torch.manual_seed(recipe.seed)
    backbone = None if run.checkpoint.exists() else load_initial_backbone(recipe)
    network = create_network(config, backbone)
    width = get_feature_width(network.encoder.backbone)
    objective = SoftLabelObjective(network.encoder, network.head, recipe, width)
    run_epochs(objective, training, validation, recipe, run, runtime, "held-out drawings")

    student = Classifier(config, network, runtime.device)
    student.calibrate(_compute_calibration_samples(student, validation))
    save_provenance(run.provenance, config.lessons)
    student.save(run.model)
    write_report(run, student, training)


def _add_edges(
    training: StudentBatchSource,
    class_counts: np.ndarray,
    classes: list[str],
    edges: CacheBatchSource | None,
) -> None:
    """Add `edges` to each class, and warn of the classes with few sketches and no edges."""
    min_count = max(int(_MIN_RELATIVE_CLASS_SIZE * class_counts.mean()), _MIN_CLASS_SIZE)
    edge_count = int(training.recipe.edge_ratio * class_counts.mean())
    is_rare = class_counts < _MIN_CLASS_SIZE
    if edges:
        cache_classes, rng = edges.samples.classes, np.random.default_rng(0)
        for name, label in match_classes(cache_classes, classes).items():
            if len(positions := np.flatnonzero(edges.labels == cache_classes.index(name))):
                count = min(edge_count, _MAX_EDGES_PER_PHOTO * len(positions))
                count = max(count, min_count - class_counts[label])
                training.add_edges(edges, np.resize(rng.permutation(positions), count), label)
                is_rare[label] = False
    if rare_classes := [classes[label] for label in np.flatnonzero(is_rare)]:
        log.warning(
            "Few drawings look like %s, and no cache has their edges (see --cache). "
            "The student will seldom recognise them.",
            format_truncated_list(rare_classes),
        )


def _compute_calibration_samples(
    student: Classifier, validation: StudentBatchSource
) -> CalibrationSamples | None:
    """Run `student` on the validation sketches, except the teacher's scribbles."""
    if not len(validation.labels):
        return None
    batch_indices = BatchIndices(np.arange(len(validation.labels)))
    views, _, target_logits = validation.load_batch(batch_indices)
    if not (is_sketch := target_logits.any(1)).any():
        return None
    latent = student.compute_latent(views[is_sketch, None]).cpu()
    labels = target_logits[is_sketch].argmax(1)
    return CalibrationSamples(student.compute_head_logits(latent), labels, latent, "teacher_labels")
