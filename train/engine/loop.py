"""The resumable training loop."""

import math
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import torch

from edgecache.errors import EdgecacheError, TrainingInterrupted
from edgecache.train.engine.batches import Batch, BatchSampler, BatchSource, load_batches
from edgecache.train.engine.checkpoints import load_checkpoint, save_checkpoint
from edgecache.train.engine.objective import Objective
from edgecache.train.engine.optimizers import compute_learning_rate
from edgecache.train.engine.runtime import Runtime
from edgecache.train.engine.settings import TrainingSettings
from edgecache.train.engine.signals import capture_stop_signals
from edgecache.train.engine.step import TrainingStep

EpochMetrics = dict[str, Any]

# The maximum fraction of wall time spent on saving. After very short epochs, saves are skipped.
_MAX_SAVE_TIME_FRACTION = 0.02


class Trainer:
    """Minimizes an objective, starting from the checkpoint if there is one.

    A checkpoint does not depend on the number of ranks, so any number can resume from it.

    Args:
        checkpoint_path: The file to resume from and to save to. None disables checkpoints.
        validate: Called on every rank after each epoch, with `objective` in evaluation mode.
            The result is added to the epoch's metrics.
        save_history: Called on rank 0 with the metrics of all completed epochs, whenever a
            checkpoint is saved or restored.
        observe_epoch: Called on rank 0 with each epoch's metrics, to which it may add. If it
            raises, a checkpoint is saved, and then every rank raises.
    """

    def __init__(
        self,
        objective: Objective,
        source: BatchSource,
        settings: TrainingSettings,
        runtime: Runtime,
        *,
        checkpoint_path: Path | None = None,
        validate: Callable[[], EpochMetrics] | None = None,
        save_history: Callable[[list[EpochMetrics]], None] = lambda _: None,
        observe_epoch: Callable[[EpochMetrics], None] = lambda _: None,
    ) -> None:
        self.objective, self.source, self.settings = objective, source, settings
        self.device, self.workers, self.group = runtime
        self.checkpoint_path = checkpoint_path
        self._validate, self._save_history = validate, save_history
        self._observe_epoch = observe_epoch
        self._training_step = TrainingStep(objective, settings, self.device, self.group)
        self.sampler = BatchSampler(
            source.labels, settings.batch_size, settings.balance_classes, settings.seed
        )
        min_batch_size = objective.min_batch_size * self.group.world_size
        if self.sampler.batch_size < min_batch_size:
            raise EdgecacheError(
                f"{self.group.world_size} processes need a batch_size of {min_batch_size} or more, "
                f"got {self.sampler.batch_size}"
            )
        if settings.compile:
            objective.compile_network()
        self.step = 0
        self.history: list[EpochMetrics] = []
        self._next_save_time = 0.0
        # Sums over the current epoch on this rank: the loss, then the objective's metrics.
        sum_count = 1 + len(objective.metric_names)
        self._sums = torch.zeros(sum_count, dtype=torch.float32, device=self.device)
        self._timings = {"seconds": 0.0, "waiting": 0.0}
        if checkpoint_path and (state := load_checkpoint(checkpoint_path)):
            self._restore(state)

    @property
    def remaining_steps(self) -> int:
        return self.settings.count_steps(self.sampler.steps_per_epoch) - self.step

    def iter_epochs(
        self, on_progress: Callable[[int], None] = lambda _: None
    ) -> Generator[EpochMetrics, None, None]:
        """Train, and yield each epoch's metrics. `on_progress` gets each step's sample count.

        On SIGTERM or SIGUSR1, finish the current step, save, and raise `TrainingInterrupted`.
        """
        rank_batches = (
            indices.slice_for_rank(self.group.rank, self.group.world_size)
            for indices in self.sampler.iter_batches(self.step, self.settings.epochs)
        )
        batches = load_batches(self.source, rank_batches, self.workers, self.device)
        with capture_stop_signals() as signals, closing(batches):
            while self.remaining_steps:
                self._run_step(batches)
                on_progress(self.sampler.batch_size)
                if self._is_epoch_complete:
                    self._finish_epoch()
                    yield self.history[-1]
                if self.remaining_steps and (
                    signal_number := self.group.all_reduce_max(max(signals, default=0))
                ):
                    self._save()
                    raise TrainingInterrupted(signal_number)

    @property
    def _is_epoch_complete(self) -> bool:
        return self.step % self.sampler.steps_per_epoch == 0 or not self.remaining_steps

    def _run_step(self, batches: Iterator[Batch]) -> None:
        start_time = time.perf_counter()
        batch = next(batches)
        # Loading is no delay if the GPU is still busy with the previous step.
        if self.device.type != "cuda" or torch.cuda.current_stream(self.device).query():
            self._timings["waiting"] += time.perf_counter() - start_time
        # DDP averages gradients over the ranks, whose slices may differ in size by one sample.
        loss_weight = len(batch.labels) * self.group.world_size / self.sampler.batch_size
        learning_rate = self._compute_learning_rate(self.step)
        self._sums += self._training_step(batch, self.step, learning_rate, loss_weight)
        self.step += 1
        self._timings["seconds"] += time.perf_counter() - start_time

    def _compute_learning_rate(self, step: int) -> float:
        return compute_learning_rate(self.settings, step, self.sampler.steps_per_epoch)

    def _finish_epoch(self) -> None:
        loss_sum, *metric_sums = self._reduce_sums()
        step_count = self.step - len(self.history) * self.sampler.steps_per_epoch
        sample_count = step_count * self.sampler.batch_size
        named_sums = zip(self.objective.metric_names, metric_sums, strict=True)
        metrics = {
            "epoch": len(self.history) + 1,
            "loss": loss_sum / sample_count,
            **{f"train_{name}": 100 * total / sample_count for name, total in named_sums},
            "learning_rate": self._compute_learning_rate(self.step - 1),
            "seconds": self._timings["seconds"],
            "data_wait_share": self._timings["waiting"] / self._timings["seconds"],
        }
        self.history.append(metrics | self._run_validation())
        self._sums.zero_()
        self._timings = dict.fromkeys(self._timings, 0.0)
        self._run_observer()
        is_save_due = not self.remaining_steps or time.monotonic() > self._next_save_time
        if self.group.all_reduce_max(int(is_save_due)):
            self._save()

    def _run_observer(self) -> None:
        error = None
        try:
            if self.group.is_main:
                self._observe_epoch(self.history[-1])
        except BaseException as caught:
            error = caught
        if self.group.all_reduce_max(int(error is not None)):
            self._save()
            raise error or EdgecacheError(f"rank 0 stopped after epoch {len(self.history)}")

    def _reduce_sums(self) -> list[float]:
        """Return `_sums` added over the ranks. Raise if the loss is not finite."""
        sums = np.sum(self.group.all_gather(self._sums.tolist()), 0).tolist()
        if not math.isfinite(sums[0]):
            raise EdgecacheError(
                f"the loss became {sums[0]} in epoch {len(self.history) + 1}; any checkpoint is "
                f"from before that. Start a new run with a learning_rate below "
                f"{self.settings.learning_rate:g}."
            )
        return sums

    @torch.no_grad()
    def _run_validation(self) -> EpochMetrics:
        if self._validate is None:
            return {}
        self.group.broadcast_buffers(self.objective)
        self.objective.eval()
        metrics = self._validate()
        self.objective.train()
        return metrics

    def _save(self) -> None:
        start_time = time.monotonic()
        if not all(parameter.isfinite().all() for parameter in self.objective.parameters()):
            self._sums += math.nan  # the last step diverged, and no loss has shown it yet
        state = {
            "step": self.step,
            "history": self.history,
            "sums": self._reduce_sums(),
            "clock": self._timings,
        }
        if self.checkpoint_path and self.group.is_main:
            save_checkpoint(self.checkpoint_path, state | self._training_step.state_dict())
            self._save_history(self.history)
        self.group.barrier()  # torchrun terminates all ranks as soon as one exits
        save_seconds = time.monotonic() - start_time
        self._next_save_time = start_time + save_seconds / _MAX_SAVE_TIME_FRACTION

    def _restore(self, state: dict[str, Any]) -> None:
        self._training_step.load_state_dict(state)
        self.step, self.history, self._timings = state["step"], state["history"], state["clock"]
        if self.group.is_main:  # the stored sums are totals over all ranks
            self._sums += torch.tensor(state["sums"], device=self.device)
            self._save_history(self.history)
