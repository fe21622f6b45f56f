"""`edgecache pretrain`: train LoRA weights for an image-text backbone on labelled sketches."""

import logging
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from edgecache.errors import EdgecacheError, format_truncated_list
from edgecache.models.backbones import get_feature_width
from edgecache.models.config import ModelConfig, is_image_text_backbone
from edgecache.models.lora import detach_lora, hash_base_weights
from edgecache.models.lora_file import LoraMetadata, save_lora
from edgecache.pipelines.evaluate.evaluate import create_evaluation_set
from edgecache.pipelines.fit.epochs import run_epochs
from edgecache.pipelines.fit.inputs import hash_initial_weights
from edgecache.pipelines.runtime import open_runtime
from edgecache.runtime.devices import Device
from edgecache.sources.classes import find_canonical_spellings
from edgecache.sources.loading import load_sketches
from edgecache.system.hashing import hash_json
from edgecache.system.paths import StrPath, as_path, as_paths, translate_os_errors
from edgecache.system.progress import console, open_progress_bar
from edgecache.train.classification.backbone import attach_trainable_lora, validate_backbone
from edgecache.train.classification.guides import create_objective
from edgecache.train.classification.head_initialization import create_network_from_names
from edgecache.train.classification.model_config import create_model_config
from edgecache.train.engine.runtime import Runtime
from edgecache.train.evaluation.dataset import EvaluationSet
from edgecache.train.pretraining.dataset import SketchBatchSource, load_batch_source
from edgecache.train.pretraining.sketch_ids import get_id_file, save_sketch_ids
from edgecache.train.recipes.recipe import Recipe, RecipeLike
from edgecache.train.runs.directory import RunDirectory

_REQUIRED_SETTINGS = {
    "class_names": True,
    "freeze_head": True,
    "teacher": None,
    "lora_weights": None,
    "start_from": None,
}

log = logging.getLogger(__name__)


@translate_os_errors()
def pretrain(
    sketches: StrPath | Sequence[StrPath],
    out: StrPath,
    *,
    recipe: RecipeLike = "pretrain",
    device: Device = None,
    workers: int | None = None,
    **settings: Any,
) -> Path:
    """Train LoRA weights that match `sketches` with their class names, in the directory `out`.

    Return the path of the weights, for a recipe's `lora_weights`. `settings` override the recipe's.
    A repeated call resumes the run. Under torchrun, training is data-parallel.
    """
    recipe, run = Recipe.load(recipe, **settings), RunDirectory(as_path(out))
    _validate_recipe(recipe)
    run.require_writable(get_id_file(run.lora))
    with open_runtime(device, workers) as runtime:
        samples, source = _load_inputs(as_paths(sketches), recipe, runtime.workers)
        config = samples.config
        inputs = {"classes": hash_json(config.classes)} | hash_initial_weights(recipe)
        lock = run.lock_and_initialize(recipe, [], source.compute_hash(), inputs)
        with lock if runtime.group.is_main else nullcontext():
            if runtime.group.broadcast(run.lora.exists()):
                console.print(f"{run.path} is already trained.")
            else:
                if runtime.group.is_main:
                    save_sketch_ids(run.lora, samples)
                _train_lora(config, recipe, source, run, runtime)
    return run.lora


def _validate_recipe(recipe: Recipe) -> None:
    if not is_image_text_backbone(recipe.backbone):
        raise EdgecacheError(
            f"pretrain needs an image-text backbone (hf-hub:OWNER/NAME), got {recipe.backbone}"
        )
    for key, expected in _REQUIRED_SETTINGS.items():
        if (actual := getattr(recipe, key)) != expected:
            raise EdgecacheError(f"pretrain needs {key}={str(expected).lower()}, got {actual}")
    if recipe.lora_rank is None:
        raise EdgecacheError("pretrain needs a lora_rank, got none")
    validate_backbone(recipe)


def _load_inputs(
    paths: Sequence[Path], recipe: Recipe, workers: int
) -> tuple[EvaluationSet, SketchBatchSource]:
    if not paths:
        raise EdgecacheError("sketches must name at least one source, got none")
    sets = [load_sketches(path, split="train") for path in paths]
    spellings = find_canonical_spellings(
        name for source in sets for name in source.sketches.values()
    )
    config = create_model_config(recipe, sorted(set(spellings.values())), {})
    samples = create_evaluation_set(sets, config)
    with open_progress_bar("Reading", len(samples.paths), "sketches") as advance:
        source, errors = load_batch_source(samples, recipe.seed, workers, advance)
    if errors:
        log.warning(
            "Skipped %s",
            format_truncated_list([f"{file}: {reason}" for file, reason in errors.items()]),
        )
    return samples, source


def _train_lora(
    config: ModelConfig,
    recipe: Recipe,
    source: SketchBatchSource,
    run: RunDirectory,
    runtime: Runtime,
) -> None:
    network = create_network_from_names(config, recipe, None, runtime.device)
    tower = network.encoder.backbone
    attach_trainable_lora(network, recipe)
    objective = create_objective(network.encoder, network.head, recipe, get_feature_width(tower))
    run_epochs(objective, source, None, recipe, run, runtime)
    if runtime.group.is_main:
        factors = detach_lora(tower, recipe.weight_averaging)
        base_hash = hash_base_weights(tower, factors)
        sketch_count = min(
            len(source.labels), (recipe.max_steps or sys.maxsize) * recipe.batch_size
        )
        metadata = LoraMetadata(recipe.backbone, base_hash, sketch_count, config.classes)
        save_lora(run.lora, factors, metadata)
        run.remove_scratch()
    runtime.group.barrier()
