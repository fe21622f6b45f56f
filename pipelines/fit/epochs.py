"""Running the training loop in a run directory, with a progress bar and a line for each epoch."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from edgecache.acceleration.int8_training import quantize_frozen_layers
from edgecache.acceleration.token_merging import merge_tokens
from edgecache.system.progress import console, open_progress_bar
from edgecache.train.classification.objective import ClassificationObjective
from edgecache.train.engine.batches import BatchSource
from edgecache.train.engine.loop import EpochMetrics, Trainer
from edgecache.train.engine.runtime import Runtime
from edgecache.train.evaluation.validation import compute_validation_metrics
from edgecache.train.recipes.recipe import Recipe
from edgecache.train.runs.directory import RunDirectory


def run_epochs(
    objective: ClassificationObjective,
    training: BatchSource,
    validation: BatchSource | None,
    recipe: Recipe,
    run: RunDirectory,
    runtime: Runtime,
    validation_title: str = "held-out photos",
    print_every_epoch: bool = True,
    observe_epoch: Callable[[EpochMetrics], None] = lambda _: None,
) -> None:
    """Train `objective` in place, resuming from the checkpoint of `run` if there is one."""
    validate = None
    if validation is not None and len(validation.labels):
        batch_size = min(recipe.batch_size, len(training.labels))
        validate = partial(compute_validation_metrics, objective, validation, batch_size, runtime)
    trainer = Trainer(
        objective,
        training,
        recipe.to_training_settings(),
        runtime,
        checkpoint_path=run.checkpoint,
        validate=validate,
        save_history=run.save_metrics,
        observe_epoch=observe_epoch,
    )
    if not trainer.remaining_steps:
        return
    if trainer.step:
        console.print(f"Resuming after step {trainer.step:,}.")
    sample_count = trainer.remaining_steps * trainer.sampler.batch_size
    with ExitStack() as stack:
        if recipe.mixed_precision:
            stack.enter_context(quantize_frozen_layers(objective, runtime.device))
        if recipe.merge_tokens and runtime.device.type == "cpu":
            stack.enter_context(merge_tokens(objective))
        title = f"Training on {runtime.device}"
        advance = stack.enter_context(open_progress_bar(title, sample_count, "samples"))
        for metrics in trainer.iter_epochs(advance):
            if print_every_epoch or not trainer.remaining_steps:
                console.print(_format_epoch(metrics, recipe.epochs, validation_title))


def _format_epoch(metrics: EpochMetrics, epoch_count: int, validation_title: str) -> str:
    accuracies = f"training {metrics['train_accuracy']:.1f}%"
    if "val_accuracy" in metrics:
        accuracies += f", {validation_title} {metrics['val_accuracy']:.1f}%"
    if "sketch_accuracy" in metrics:
        accuracies += f", sketches {metrics['sketch_accuracy']:.1f}%"
    return (
        f"Epoch {metrics['epoch']}/{epoch_count}: loss {metrics['loss']:.3f}, {accuracies}, "
        f"{metrics['seconds']:.1f} s ({metrics['data_wait_share']:.0%} waiting for data)"
    )
