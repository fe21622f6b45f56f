"""Taking a run from its initial weights to its saved, calibrated model."""

import copy
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from edgecache.acceleration.int8_training import restore_float_layers
from edgecache.errors import EdgecacheError
from edgecache.inference.calibration import CalibrationSamples
from edgecache.inference.classifier import Classifier
from edgecache.models.config import ModelConfig
from edgecache.models.lora import detach_lora, merge_lora
from edgecache.models.network import Network
from edgecache.pipelines.fit.epochs import run_epochs
from edgecache.pipelines.fit.extensions import Extensions
from edgecache.system.plurals import format_count
from edgecache.system.progress import console, open_progress_bar
from edgecache.train.classification.head_initialization import center_head_on_sketches
from edgecache.train.classification.initialization import initialize_training
from edgecache.train.data.cache_batches import CacheBatchSource
from edgecache.train.engine.batches import BatchSource
from edgecache.train.engine.runtime import Runtime
from edgecache.train.evaluation.metrics import compute_accuracies
from edgecache.train.evaluation.validation import (
    compute_validation_logits,
    sample_evenly_spaced_indices,
)
from edgecache.train.recipes.recipe import Recipe
from edgecache.train.runs.directory import RunDirectory

_MAX_CALIBRATION_SAMPLES = 1000

open_edge_progress = partial(open_progress_bar, "Scoring the edges", unit="photos")


def train_network(
    config: ModelConfig,
    recipe: Recipe,
    training: CacheBatchSource,
    validation: BatchSource | None,
    run: RunDirectory,
    runtime: Runtime,
    extensions: Extensions | None = None,
) -> CacheBatchSource:
    """Start or resume `run`, and save its model. Every rank must call this.

    Return the subset of `training` that was trained on, or all of it if the model already existed.
    """
    group, extensions = runtime.group, extensions or Extensions()
    if len(config.classes) < 2 or len(training.labels) < 2:
        raise EdgecacheError(
            f"{training.samples.cache.path} needs training photos of at least two classes, got "
            f"{format_count(len(training.labels), 'photo')} of "
            f"{format_count(len(config.classes), 'class')}"
        )
    if group.broadcast(run.model.exists()):
        console.print(f"{run.path} is already trained.")
        return training
    with_weights = group.is_main and (recipe.needs_initial_weights or not run.checkpoint.exists())
    network, objective, selected = initialize_training(
        config,
        recipe,
        training,
        runtime.device,
        with_weights,
        open_edge_progress,
        extensions.backbone,
    )
    # Only rank 0 applies `keep_fraction`. Other ranks block here on the Gloo group (12 h timeout)
    # while it downloads weights; NCCL would time out.
    selected = selected.with_cache_indices(group.broadcast(selected.samples.indices))
    if excluded_count := len(training.labels) - len(selected.labels):
        console.print(
            f"Training on {format_count(len(selected.labels), 'photo')}: photos_per_class and "
            f"keep_fraction leave out {excluded_count:,}."
        )
    initial_parameters = [
        parameter.detach().cpu().clone() for parameter in _get_averaged_parameters(network, recipe)
    ]
    finalize = partial(_finalize_network, config, recipe, initial_parameters, runtime.device)

    def create_snapshot() -> Classifier:
        snapshot, scribble_latent = finalize(copy.deepcopy(network))
        snapshot.calibrate(scribble_latent=scribble_latent)
        return snapshot

    observe_epoch = partial(extensions.monitor.observe_epoch, create_snapshot, runtime.workers)
    run_epochs(objective, selected, validation, recipe, run, runtime, observe_epoch=observe_epoch)
    if group.is_main:
        classifier, scribble_latent = finalize(network)
        samples = _validate_final_model(classifier, validation, run, runtime.workers)
        classifier.calibrate(samples, scribble_latent=scribble_latent)
        classifier.save(run.model)
        run.remove_scratch()
    group.barrier()
    return selected


def _get_averaged_parameters(network: Network, recipe: Recipe) -> list[Tensor]:
    """Return those that are averaged with their initial values. A LoRA update is scaled instead."""
    if not recipe.weight_averaging:
        return []
    return list((network.head if recipe.lora_rank else network).parameters())


def _finalize_network(
    config: ModelConfig,
    recipe: Recipe,
    initial_parameters: Sequence[Tensor],
    device: torch.device,
    network: Network,
) -> tuple[Classifier, Tensor]:
    """Apply the steps that follow training to `network`, in place. Return an uncalibrated
    classifier and its `encode_scribbles()`."""
    if recipe.lora_rank:
        restore_float_layers(network)
        backbone = network.encoder.backbone
        merge_lora(backbone, detach_lora(backbone, recipe.weight_averaging))
    final_parameters = _get_averaged_parameters(network.cpu(), recipe)
    for final, initial in zip(final_parameters, initial_parameters, strict=True):
        final.data.lerp_(initial, recipe.weight_averaging)
    classifier = Classifier(config, network, device)
    scribble_latent = classifier.encode_scribbles()
    if recipe.mixes_names_and_photos:
        scribble_latent = center_head_on_sketches(classifier.head, scribble_latent)
    return classifier, scribble_latent


def _validate_final_model(
    classifier: Classifier, validation: BatchSource | None, run: RunDirectory, workers: int
) -> CalibrationSamples | None:
    """Record the validation accuracy after weight averaging. Return samples for calibration."""
    if validation is None:
        return None
    samples = compute_validation_logits(classifier, validation, len(validation.labels), workers)
    if samples is None:
        return None
    accuracy = compute_accuracies(validation.labels, samples.logits.argmax(1).numpy())["accuracy"]
    run.save_validation_accuracy(accuracy)
    console.print(f"The saved model: held-out photos {accuracy:.1f}%")
    rows = sample_evenly_spaced_indices(validation, _MAX_CALIBRATION_SAMPLES)
    return CalibrationSamples(samples.logits[rows], samples.labels[rows], samples.latent[rows])
