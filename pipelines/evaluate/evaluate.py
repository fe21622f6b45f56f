"""`edgecache evaluate`: score a model on labelled sketches."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from edgecache.errors import EdgecacheError, format_truncated_list
from edgecache.inference.classifier import Classifier
from edgecache.models.config import ModelConfig
from edgecache.models.provenance import PROVENANCE_FILE_NAME
from edgecache.models.stroke_renderer import StrokeRenderer
from edgecache.pipelines.evaluate.exclusion import exclude_training_data
from edgecache.pipelines.evaluate.zero_shot import create_zero_shot_classifier
from edgecache.pipelines.report.results import build_sketch_results
from edgecache.pipelines.run_lookup import find_run_directory, load_run_inputs
from edgecache.pipelines.summaries import print_summaries
from edgecache.runtime.devices import Device
from edgecache.sources.loading import SketchSet, load_sketches
from edgecache.system.paths import StrPath, as_paths, translate_os_errors
from edgecache.system.progress import open_progress_bar
from edgecache.train.data.datasets import create_input_config
from edgecache.train.data.sample_transform import Transform
from edgecache.train.engine.runtime import Runtime
from edgecache.train.evaluation.dataset import EvaluationSet
from edgecache.train.evaluation.scoring import EvaluationResult, Scorable, evaluate_logits
from edgecache.train.recipes.recipe import Recipe, RecipeLike
from edgecache.train.runs.evaluations import save_evaluation

_MAX_FILES_PER_WARNING = 3

log = logging.getLogger(__name__)


@translate_os_errors()
def evaluate(
    model: Classifier | nn.Module | StrPath,
    sketches: StrPath | Sequence[StrPath],
    *,
    dataset: str | None = None,
    baseline: bool = False,
    cache: StrPath | None = None,
    report: bool = False,
    stroke_fraction: float | None = None,
    classes: Sequence[str] | None = None,
    recipe: RecipeLike | None = None,
    size: int | None = None,
    transform: Transform | None = None,
    device: Device = None,
    workers: int | None = None,
) -> dict[str, Any]:
    """Score `model` on labelled `sketches`, matching classes by name.

    Return the dictionary that `edgecache evaluate --json` prints.

    Args:
        model: A classifier, its path, or any `nn.Module`. A module stays on its device.
        dataset: The name of the data set in `sketches`, if it is not detected.
        baseline: Whether to add "zero_shot", the scores of the model's image-text backbone with a
            head from the class names alone.
        cache: A cache of labelled photos. It adds "retrieval", the scores of `search` in it.
        report: Whether to add the results to the report of the model's run.
        stroke_fraction: Truncate each sketch to this fraction of its points, in (0, 1]. Raster
            images are then skipped.
        classes: For an `nn.Module`: its class names, in the order of its logits.
        recipe, size, transform: For an `nn.Module`: its inputs are those of a `SketchDataset`
            with these arguments.
    """
    if stroke_fraction is not None and not 0 < stroke_fraction <= 1:
        raise EdgecacheError(f"stroke_fraction must be in (0, 1], got {stroke_fraction}")
    sketch_sets = [load_sketches(path, dataset, split="test") for path in as_paths(sketches)]
    classifier = None
    scorable: Scorable
    if isinstance(model, nn.Module):
        if not classes:
            raise EdgecacheError("an nn.Module needs classes=, in the order of its logits")
        config = create_input_config(classes, Recipe.load(recipe or Recipe()), size)
        device = next(model.parameters(), torch.empty(0)).device
        renderer = StrokeRenderer(config.pen)
        scorable = partial(_compute_module_logits, model, renderer, transform, len(classes))
    elif classes or recipe or size or transform:
        raise EdgecacheError(
            "classes, recipe, size and transform are only for an nn.Module, "
            f"got a model of type {type(model).__name__}"
        )
    else:
        scorable = classifier = Classifier.load(model, device)
        config, device = classifier.card, classifier.device
    run = find_run_directory(classifier) if classifier else None
    if report:
        if not run:
            raise EdgecacheError("report needs a model that is in its run directory")
        run.require_writable()
    if classifier:
        sketch_sets = exclude_training_data(sketch_sets, classifier)
    test = create_evaluation_set(sketch_sets, config, stroke_fraction)
    workers, added_scores = Runtime.create(device, workers).workers, {}
    if cache is not None:
        if not classifier:
            raise EdgecacheError("cache needs an edgecache model, got an nn.Module")
        from edgecache.pipelines.evaluate.retrieval import score_retrieval

        retrieval = score_retrieval(classifier, cache, sketch_sets, stroke_fraction, workers)
        added_scores["retrieval"] = retrieval
    if baseline:
        run_recipe = load_run_inputs(classifier)[0] if classifier else None
        added_scores["zero_shot"] = score_zero_shot(test, run_recipe, device, workers)
    evaluation = score_sketches(scorable, test, workers)
    scores: dict[str, Any] = evaluation.compute_scores() | added_scores
    _warn_of_training_overlap(scores["learnt_from"], config)
    if run and classifier and classifier.matches_file():
        save_evaluation(run, as_paths(sketches), scores)
    if report and run and classifier:
        from edgecache.pipelines.report.page import add_results  # matplotlib is slow to import

        add_results(run, classifier, build_sketch_results(classifier, evaluation, scores))
    return scores


def _warn_of_training_overlap(overlap_count: int, config: ModelConfig) -> None:
    if overlap_count:
        log.warning(
            "The model has learnt from about %s of these drawings, so the score is too high.",
            f"{overlap_count:,}",
        )
    elif redacted := [str(record) for record in config.lessons if not record.ids]:
        log.warning(
            "The model has learnt from %s. Without its run's %s, any overlap goes undetected.",
            format_truncated_list(redacted),
            PROVENANCE_FILE_NAME,
        )


def score_zero_shot(
    test: EvaluationSet, recipe: Recipe | None, device: torch.device, workers: int
) -> dict[str, Any]:
    """Return the multi-scale scores of the zero-shot baseline for the model of `test.config`."""
    classifier = create_zero_shot_classifier(test.config, recipe, device)
    test = EvaluationSet(test.sets, classifier.card, test.stroke_fraction)
    return score_sketches(classifier, test, workers, "Scoring zero-shot").compute_scores()["multi"]


def create_evaluation_set(
    sketch_sets: list[SketchSet], config: ModelConfig, stroke_fraction: float | None = None
) -> EvaluationSet:
    """Match `sketch_sets` with the model's classes, and print what is included and left out."""
    print_summaries(*sketch_sets)
    test = EvaluationSet(sketch_sets, config, stroke_fraction)
    if test.unknown_classes:
        log.warning("Left out, being unknown to the model: %s", test.describe_unknown_classes())
    return test


def score_sketches(
    model: Scorable, test: EvaluationSet, workers: int, title: str = "Scoring"
) -> EvaluationResult:
    """Classify `test` under a progress bar, and log the unreadable files."""
    with open_progress_bar(title, len(test.paths), "sketches") as advance:
        evaluation = evaluate_logits(model, test, workers, advance)
    files_by_reason = defaultdict(list)
    for position, reason in evaluation.unreadable.items():
        files_by_reason[reason].append(test.get_file_path(position))
    for reason, files in files_by_reason.items():
        log.warning("Skipped %s: %s", format_truncated_list(files, _MAX_FILES_PER_WARNING), reason)
    return evaluation


@torch.no_grad()
def _compute_module_logits(
    module: nn.Module,
    renderer: StrokeRenderer,
    transform: Transform | None,
    class_count: int,
    views: Tensor,
) -> Tensor:
    """Return (N, views, class_count) logits in eval mode, and restore each layer's mode."""
    images = renderer(views.flatten(0, 1)).contiguous()
    if transform:
        images = torch.stack(list(map(transform, images)))
    training_modes = {layer: layer.training for layer in module.modules()}
    try:
        outputs = module.eval()(images.to(next(module.parameters(), images)))
    finally:
        for layer, is_training in training_modes.items():
            layer.training = is_training
    logits = getattr(outputs, "logits", outputs)  # Hugging Face models return an object
    if logits.shape != (len(images), class_count):
        raise EdgecacheError(
            f"the model must return one logit for each of the {class_count} classes, "
            f"got shape {tuple(logits.shape[1:])} for each image"
        )
    return logits.float().cpu().unflatten(0, views.shape[:2])
