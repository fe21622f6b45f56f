"""The prediction API that the torch and ONNX classifiers share. It does not import torch."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from edgecache.errors import BadImageError
from edgecache.models.config import Calibration, ModelConfig
from edgecache.sketches.decoding.input_formats import Sketch
from edgecache.sketches.decoding.iteration import Sketches, iter_sketches

BATCH_SIZE = 16  # sketches


class Prediction(NamedTuple):
    """The result for one sketch. If it is empty or unreadable, `error` says why."""

    label: str | None
    probability: float | None
    top: list[tuple[str, float]]  # (label, probability), most probable first
    file: str | None = None
    error: str | None = None
    known: bool = False  # whether the model recognizes the sketch as `label`
    known_score: float = 0.0  # from 0 to 1; `known` is `known_score >= 0.5`

    def to_dict(self) -> dict[str, object]:
        """Return the object that `predict --json` prints."""
        fields: dict[str, object] = {
            "file": self.file,
            "label": self.label,
            "probability": self.probability,
            "top": [{"label": label, "probability": value} for label, value in self.top],
            "known": self.known,
            "known_score": self.known_score,
        }
        if self.error:
            fields["error"] = self.error
        return fields


class Outputs(NamedTuple):
    """Network outputs, averaged over each sketch's views. The fields name the ONNX outputs."""

    logits: np.ndarray  # (sketches, classes), after the temperature
    scribbles: np.ndarray  # (sketches, synthetic scribbles), positive on a match
    # (sketches, width): the mean of the views' unit latent vectors. Earlier exports have none.
    embedding: np.ndarray | None = None

    def compute_known_margins(self, calibration: Calibration | None) -> np.ndarray:
        """Return each sketch's margin in logits. A sketch is known if its margin is at least 0."""
        assert calibration
        logits = np.sort(self.logits)
        required_logits: float | np.ndarray = calibration.cutoff
        if probability := calibration.min_probability:
            rival_logits = np.logaddexp.reduce(logits[:, :-1], 1, initial=calibration.cutoff)
            required_logits = rival_logits + math.log(probability / (1 - probability))
        return np.minimum(logits[:, -1] - required_logits, -self.scribbles.max(1))


class Predictor(ABC):
    """A classifier of sketches. A subclass runs the network; `card` is its configuration."""

    card: ModelConfig

    @property
    @abstractmethod
    def is_centered(self) -> bool:
        """Whether the head subtracts a mean from the features, so that embeddings lack it."""

    @property
    def classes(self) -> list[str]:
        return self.card.classes

    @abstractmethod
    def compute_outputs(self, views: np.ndarray) -> Outputs:
        """Run the network on `views` (sketches, views, ...). Sets `card.calibration` if unset."""

    @abstractmethod
    def render_inputs(self, inputs: np.ndarray) -> np.ndarray:
        """Return `inputs` as the backbone receives them, as uint8 (count, size, size, 3)."""

    @abstractmethod
    def get_embedding_width(self) -> int:
        """Return the width of `Outputs.embedding`. Raise if the model has no such output."""

    def embed(self, sketches: Sketches) -> np.ndarray:
        """Return float32 (sketches, width) unit vectors, whose dot product measures similarity.

        Raises `EdgecacheError` if a sketch is empty or unreadable.
        """
        batches = [np.empty((0, self.get_embedding_width()), np.float32)]
        views = (self.views(sketch) for _, sketch in iter_sketches(sketches))
        while batch := list(islice(views, BATCH_SIZE)):
            batches.append(np.asarray(self.compute_outputs(np.stack(batch)).embedding))
        embeddings = np.concatenate(batches)
        norms = np.linalg.norm(embeddings, axis=1, keepdims=True)
        return embeddings / norms.clip(np.finfo(np.float32).tiny)

    def predict(self, sketches: Sketches, top: int = 5) -> list[Prediction]:
        """Return the `top` most probable classes of one sketch or of many, in input order.

        A directory or a Quick, Draw! file expands to all the sketches in it. An empty or unreadable
        sketch gives a `Prediction` with `error` set, and raises nothing.
        """
        return list(self.predict_each(sketches, top))

    def predict_each(
        self,
        sketches: Sketches,
        top: int = 5,
        on_each: Callable[[Sketch, np.ndarray, Prediction], None] | None = None,
    ) -> Iterator[Prediction]:
        """Yield the results of `predict`, with one batch of sketches in memory at a time.

        `on_each(sketch, views, prediction)` is called for each usable sketch.
        """
        if top < 1:
            raise ValueError(f"top must be at least 1, got {top}")
        for file, sketch, views, prediction in self.map_views(
            sketches, lambda batch: self.predict_views(batch, top), keep_sketches=bool(on_each)
        ):
            if isinstance(views, str):
                yield Prediction(None, None, [], file, error=views)
                continue
            prediction = prediction._replace(file=file)
            if on_each:
                on_each(sketch, views, prediction)
            yield prediction

    def map_views(
        self,
        sketches: Sketches,
        function: Callable[[np.ndarray], Iterable[Any]],
        keep_sketches: bool = False,
    ) -> Iterator[tuple[str | None, Any, np.ndarray | str, Any]]:
        """Yield (file, sketch, views, result) for each sketch, calling `function` on batches of
        views. For an unusable sketch, `views` is the reason and `result` is None. `sketch` is None
        without `keep_sketches`, which frees it once it is rendered."""
        rendered = (
            (file, sketch if keep_sketches else None, self._render_views_or_error(sketch))
            for file, sketch in iter_sketches(sketches)
        )
        while batch := list(islice(rendered, BATCH_SIZE)):
            valid_views = [views for *_, views in batch if isinstance(views, np.ndarray)]
            results = iter(function(np.stack(valid_views)) if valid_views else ())
            for file, sketch, views in batch:
                yield file, sketch, views, None if isinstance(views, str) else next(results)

    def predict_views(self, views: np.ndarray, top: int = 5) -> list[Prediction]:
        """Predict from `views` (sketches, views, ...), averaging each sketch's logits."""
        return self.predict_outputs(self.compute_outputs(views), top)

    def predict_outputs(self, outputs: Outputs, top: int = 5) -> list[Prediction]:
        """Predict from the result of `compute_outputs`."""
        exponentials = np.exp(outputs.logits - outputs.logits.max(1, keepdims=True))
        probabilities = exponentials / exponentials.sum(1, keepdims=True)
        margins = outputs.compute_known_margins(self.card.calibration)
        predictions = []
        for row, margin in zip(probabilities, margins.tolist(), strict=True):
            top_indices = np.argsort(-row, stable=True)[:top]
            top_classes = [(self.classes[index], float(row[index])) for index in top_indices]
            score = float(1 + np.tanh(margin / 2)) / 2  # a sigmoid that cannot overflow
            predictions.append(
                Prediction(*top_classes[0], top_classes, known=score >= 0.5, known_score=score)
            )
        return predictions

    def views(self, sketch: Sketch | BadImageError) -> np.ndarray:
        """Return the network's inputs for `sketch`: uint8 (views, size, size[, 3])."""
        if isinstance(sketch, BadImageError):
            raise sketch
        return self.card.views.render(sketch, self.card.size)

    def _render_views_or_error(self, sketch: Sketch | BadImageError) -> np.ndarray | str:
        try:
            return self.views(sketch)
        except BadImageError as error:
            return error.reason
