"""`edgecache train`: fit a classifier on a cache, save it, and only then score it on sketches."""

import logging
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from torch import nn

from edgecache.errors import EdgecacheError
from edgecache.inference.classifier import Classifier
from edgecache.models.config import ModelConfig
from edgecache.models.module_backbone import unwrap_module
from edgecache.pipelines.evaluate.evaluate import (
    create_evaluation_set,
    score_sketches,
    score_zero_shot,
)
from edgecache.pipelines.evaluate.exclusion import exclude_pretraining_sketches
from edgecache.pipelines.fit.extensions import Extensions, resolve_extensions
from edgecache.pipelines.fit.inputs import ensure_cache_entries, hash_initial_weights
from edgecache.pipelines.fit.monitor import Callback, EpochMonitor, get_sketch_metrics
from edgecache.pipelines.fit.training import train_network
from edgecache.pipelines.merge.merge import CachePaths, get_cache_paths, open_caches
from edgecache.pipelines.report.model_card import write_model_card
from edgecache.pipelines.report.page import write_report
from edgecache.pipelines.report.results import (
    Results,
    build_sketch_results,
    build_validation_results,
)
from edgecache.pipelines.runtime import open_runtime
from edgecache.runtime.devices import Device
from edgecache.sources.loading import SketchSet, load_sketches
from edgecache.store.merged import MergedCache
from edgecache.store.reader import Cache
from edgecache.store.staging import stage_cache
from edgecache.system.atomic import write_json
from edgecache.system.paths import StrPath, as_path, as_paths, translate_os_errors
from edgecache.system.plurals import format_count
from edgecache.system.progress import console
from edgecache.train.classification.backbone import validate_backbone
from edgecache.train.classification.model_config import create_model_config_for_cache
from edgecache.train.data.cache_batches import CacheBatchSource
from edgecache.train.data.sample_transform import Transform
from edgecache.train.engine.runtime import Runtime
from edgecache.train.evaluation.dataset import EvaluationSet
from edgecache.train.recipes.recipe import Recipe, RecipeLike
from edgecache.train.runs.directory import RunConflictError, RunDirectory

log = logging.getLogger(__name__)


@translate_os_errors()
def fit(
    cache: CachePaths,
    out: StrPath,
    *,
    recipe: RecipeLike = "default",
    sketches: StrPath | Sequence[StrPath] | None = None,
    score_every: int | None = None,
    backbone: str | nn.Module | None = None,
    transform: Transform | None = None,
    callbacks: Callback | Iterable[Callback] | None = None,
    stage_to: StrPath | None = None,
    device: Device = None,
    workers: int | None = None,
    **settings: Any,
) -> Classifier:
    """Train a classifier on one cache or several, in the run directory `out`.

    A repeated call resumes the run. Under torchrun, training is data-parallel.

    Args:
        recipe: A built-in recipe's name, a YAML file, or a `Recipe`.
        sketches: Labelled sketches on which to score the saved model. The default is the sketches
            that came with the photos.
        score_every: Also score `sketches` at this interval in epochs, for the metrics only. The
            default is 1 with `callbacks`, and otherwise 0, which disables it.
        backbone: A name, as in a recipe, or a module from (N, 3, size, size) to (N, width), of
            which a copy is trained. With a module, the default recipe is "edges-only".
        transform: Augments each training sample, a float32 (3, size, size) tensor from 0 to 1.
        callbacks: Called on rank 0 after each epoch, with an `EpochResult`. A callback may return
            a dictionary of further metrics.
        stage_to: A directory on a fast local disk, to which the cache is copied first.
        workers: The number of loader processes.
        settings: Overrides of the recipe's settings, such as `epochs=2` or `rbte={"size": 128}`.
    """
    monitor = EpochMonitor(callbacks or (), score_every)
    recipe, extensions = resolve_extensions(recipe, settings, backbone, transform, monitor)
    opened_cache, sketch_paths = open_caches(cache), as_paths(sketches)
    run, staging_directory = RunDirectory(as_path(out)), as_path(stage_to) if stage_to else None
    with open_runtime(device, workers) as runtime, _suggest_start_from(run):
        return fit_run(
            opened_cache, recipe, run, sketch_paths, runtime, staging_directory, extensions
        )


@contextmanager
def _suggest_start_from(run: RunDirectory) -> Iterator[None]:
    """Extend a `RunConflictError` with the way to continue from the model in `run`."""
    try:
        yield
    except RunConflictError as error:
        if not run.model.exists():
            raise
        raise RunConflictError(
            f"{error} To continue from its model, with the head's rows for the classes in common, "
            f"train into another --out with: --set {shlex.quote(f'start_from={run.path}')}"
        ) from None


def fit_run(
    cache: Cache | MergedCache,
    recipe: Recipe,
    run: RunDirectory,
    sketch_paths: Sequence[Path],
    runtime: Runtime,
    staging_directory: Path | None = None,
    extensions: Extensions | None = None,
) -> Classifier:
    """Run `fit` on resolved arguments. Every rank must call this; only rank 0 writes to `run`."""
    cache.require_entries()
    run.require_writable()
    runtime.group.barrier()  # every rank must have opened the cache before one adds an entry
    is_main, extensions = runtime.group.is_main, extensions or Extensions()
    module = unwrap_module(extensions.backbone)
    if module is None:
        validate_backbone(recipe)
    test = None
    if is_main:  # before training, so that an invalid path fails early
        config = create_model_config_for_cache(cache, recipe)
        test = _load_evaluation_set(cache, sketch_paths, config, recipe)
        extensions.monitor.set_sketches(test)
    if run.has_started:
        run.require_recipe(recipe)
    cache, teacher = ensure_cache_entries(cache, recipe, runtime, run)
    config = create_model_config_for_cache(cache, recipe, teacher)
    cache_paths = get_cache_paths(cache)
    cache = stage_cache(cache, staging_directory) if staging_directory else cache
    training = CacheBatchSource(cache, recipe, "train", teacher, extensions.transform)
    # Reuse the training transform, in which a "mean-otsu" threshold is already computed.
    validation = CacheBatchSource(cache, recipe.replace(rbte=training.samples.transform), "val")
    with ExitStack() as stack:
        if is_main:
            fingerprint = cache.compute_fingerprint(training.samples.detectors)
            inputs = {"cache": training.compute_hash()} | hash_initial_weights(recipe)
            inputs |= extensions.hash_inputs(recipe, run)
            metadata = {"teacher": teacher.entry if teacher else None} | extensions.describe()
            stack.enter_context(
                run.lock_and_initialize(recipe, cache_paths, fingerprint, inputs, **metadata)
            )
            console.print(_describe_splits(training, validation))
        training = train_network(config, recipe, training, validation, run, runtime, extensions)
        classifier = Classifier.load(run.model, runtime.device, module)
        if is_main:
            baseline = recipe if recipe.mixes_names_and_photos else None
            score_and_report(run, classifier, training, test, runtime.workers, baseline, validation)
    return classifier


def _describe_splits(training: CacheBatchSource, validation: CacheBatchSource) -> str:
    return (
        f"The cache has {format_count(len(training.labels), 'photo')} in split train, and "
        f"{len(validation.labels):,} in split val."
    )


def score_and_report(
    run: RunDirectory,
    classifier: Classifier,
    training: CacheBatchSource,
    test: EvaluationSet | None,
    workers: int,
    baseline_recipe: Recipe | None = None,
    validation: CacheBatchSource | None = None,
) -> None:
    """Write the scores on `test`, the report and the model card to `run`.

    With `baseline_recipe`, the scores include its zero-shot baseline. Without `test`, the report
    shows the results on `validation`.
    """
    results: Results | None = None
    if test:
        evaluation = score_sketches(classifier, test, workers)
        scores = evaluation.compute_scores()
        if baseline_recipe:
            scores["zero_shot"] = score_zero_shot(test, baseline_recipe, classifier.device, workers)
        write_json(run.scores, scores)
        if not test.config.views.whole_picture:  # GuCNet is also tested on photos
            run.update_last_epoch(get_sketch_metrics(scores))
        results = build_sketch_results(classifier, evaluation, scores)
    elif validation:
        results = build_validation_results(classifier, validation, workers)
    write_report(run, classifier, training, results)
    write_model_card(run)


def load_test_sketches(cache: Cache | MergedCache, paths: Sequence[Path]) -> list[SketchSet]:
    """Load the test split of each of `paths`, or else of the sources that came with the photos."""
    if paths:
        return [load_sketches(Path(path), split="test") for path in paths]
    sketch_sets = []
    for path, dataset in cache.sketch_sources:
        if Path(path).exists():
            sketch_sets.append(load_sketches(Path(path), dataset, split="test"))
        else:
            log.warning("The sketches in %s are no longer there.", path)
    return sketch_sets


def _load_evaluation_set(
    cache: Cache | MergedCache, paths: Sequence[Path], config: ModelConfig, recipe: Recipe
) -> EvaluationSet | None:
    """Return the test sketches, if any. Unusable ones are an error only if they are in `paths`."""
    try:
        if not (sketch_sets := load_test_sketches(cache, paths)):
            return None
        sketch_sets = exclude_pretraining_sketches(sketch_sets, config, recipe)
        return create_evaluation_set(sketch_sets, config)
    except EdgecacheError as error:
        if paths:
            raise
        log.warning("The sketches that came with the photos cannot be used: %s", error)
        return None
