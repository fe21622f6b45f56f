"""Observing a run after each epoch: accuracy on sketches, and the caller's callbacks."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

from torch import Tensor

from edgecache.errors import EdgecacheError
from edgecache.inference.classifier import Classifier
from edgecache.train.engine.loop import EpochMetrics
from edgecache.train.evaluation.dataset import EvaluationSet
from edgecache.train.evaluation.scoring import evaluate_logits


class EpochResult(dict[str, Any]):
    """The argument of a callback: an epoch's row of `metrics.jsonl`, with the attribute `model`."""

    get_model: Callable[[], Classifier] | None = None

    @property
    def model(self) -> Classifier:
        """A copy of the model that would be saved if training ended now."""
        if self.get_model is None:
            raise EdgecacheError("an epoch's model must be read during the callback")
        return self.get_model()


Callback = Callable[[EpochResult], object]


def get_sketch_metrics(scores: Mapping[str, Any]) -> EpochMetrics:
    """Return the metrics of an epoch for `scores`, which has the format of `evaluate`."""
    return {f"sketch_{name}": scores["multi"][name] for name in ("accuracy", "mean_class_accuracy")}


class EpochMonitor:
    """Scores a copy of the model and passes it to `callbacks`, so neither can affect training.

    `score_every` is the number of epochs between scorings, or 0 for none. The default is 1 if
    there are callbacks, and 0 otherwise.
    """

    def __init__(
        self, callbacks: Callback | Iterable[Callback] = (), score_every: int | None = None
    ) -> None:
        self.callbacks = list(callbacks) if isinstance(callbacks, Iterable) else [callbacks]
        for callback in self.callbacks:
            if not callable(callback):
                raise EdgecacheError(f"each callback must be callable, got {callback!r}")
        if score_every is not None and not (isinstance(score_every, int) and score_every >= 0):
            raise EdgecacheError(f"score_every must be an integer from 0, got {score_every!r}")
        self._requires_sketches = bool(score_every)
        self._score_every = int(bool(self.callbacks)) if score_every is None else score_every
        self._test: EvaluationSet | None = None

    def set_sketches(self, test: EvaluationSet | None) -> None:
        if self._requires_sketches and not test:
            raise EdgecacheError("score_every needs sketches, and none came with the photos")
        self._test = test

    def observe_epoch(
        self, create_model: Callable[[], Classifier], workers: int, metrics: EpochMetrics
    ) -> None:
        """Add the sketch metrics, and those that the callbacks return, to `metrics`."""
        get_model = cache(create_model)
        if self._test and self._score_every and metrics["epoch"] % self._score_every == 0:
            scores = evaluate_logits(get_model(), self._test, workers).compute_scores()
            metrics |= get_sketch_metrics(scores)
        for callback in self.callbacks:
            result = EpochResult(metrics)
            result.get_model = get_model
            try:
                returned = callback(result)
            finally:
                del result.get_model  # a stored result must not keep the model in memory
            if isinstance(returned, Mapping):
                metrics |= _parse_custom_metrics(returned, metrics)


def _parse_custom_metrics(returned: Mapping[Any, Any], metrics: EpochMetrics) -> EpochMetrics:
    """Return the new entries of `returned` as floats. Raise if one would change `metrics`."""
    parsed = {}
    for name, value in returned.items():
        try:
            number = float(value.detach() if isinstance(value, Tensor) else value)
        except (TypeError, ValueError, RuntimeError):
            raise EdgecacheError(f"a callback must return numbers, got {name}={value!r}") from None
        if name not in metrics:
            parsed[str(name)] = number
        elif number != metrics[name]:
            raise EdgecacheError(f"a callback cannot replace the metric '{name}': use another name")
    return parsed
