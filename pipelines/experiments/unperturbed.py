"""Accuracy on unmodified images, and the accuracy lost by reducing them to strokes."""

import numpy as np

from edgecache.errors import BadImageError
from edgecache.images.dilation import dilate_strokes
from edgecache.inference.classifier import Classifier
from edgecache.pipelines.adapt.head_adapter import HeadAdapter
from edgecache.pipelines.adapt.text_rows import compute_rows, require_text_rows
from edgecache.pipelines.evaluate.zero_shot import create_zero_shot_classifier
from edgecache.pipelines.run_lookup import load_run_inputs
from edgecache.sketches.decoding.input_formats import Sketch
from edgecache.sketches.views import prepare_sketch
from edgecache.sources.classes import match_classes
from edgecache.sources.loading import SketchSet
from edgecache.train.evaluation.dataset import EvaluationSet

_SIZE = 224  # side of the rendered image, in pixels
_STROKE_SPAN = 0.85  # fraction of that side that the strokes fill
_PEN_WIDTH = 3  # pixels


def score_unperturbed(model: Classifier, sketches: SketchSet, stride: int) -> dict[str, float]:
    """Return the accuracies in percent of `model` and of two zero-shot baselines.

    Classes of `sketches` that are missing from `model` are first added from their names.
    """
    recipe, names = load_run_inputs(model)[0], sorted(set(sketches.sketches.values()))
    if new_classes := [name for name in names if name not in match_classes(names, model.classes)]:
        require_text_rows(model.card)
        adapter = HeadAdapter(model)
        model = adapter.adapt_from_rows(compute_rows(adapter, recipe, new_classes))
    baseline = create_zero_shot_classifier(model.card, recipe, model.device)
    dataset = EvaluationSet([sketches], model.card)
    indices = range(0, len(dataset.paths), stride)
    expected_labels = [model.classes[label] for label in dataset.labels[indices]]
    predictions_by_method = {
        "The model": model.predict(map(dataset.read_bytes, indices)),
        "Zero-shot, on the image": baseline.predict(map(dataset.read_bytes, indices)),
        "Zero-shot, on the strokes": baseline.predict(
            _render_strokes(dataset.read_bytes(index)) for index in indices
        ),
    }
    return {
        name: 100
        * float(
            np.mean(
                [
                    prediction.label == expected
                    for prediction, expected in zip(predictions, expected_labels, strict=True)
                ]
            )
        )
        for name, predictions in predictions_by_method.items()
    }


def _render_strokes(sketch: Sketch) -> np.ndarray:
    """Return the strokes of `sketch` as dark on white, or a blank image if it has none."""
    try:
        return 255 - dilate_strokes(prepare_sketch(sketch, _SIZE, _STROKE_SPAN), _PEN_WIDTH)
    except BadImageError:
        return np.full((_SIZE, _SIZE), 255, np.uint8)
