"""The temperature, the cutoff and the rejection of scribbles."""

import json

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from edgecache.inference.calibration import CalibrationSamples, Thresholds, fit_calibration
from edgecache.inference.prediction import Outputs
from edgecache.inference.scribble_fitting import fit_scribble_layer
from edgecache.models.config import Calibration
from edgecache.sketches.scribbles import FIGURE_COUNT, SCRIBBLE_COUNT, SCRIBBLE_TYPES
from edgecache.train.evaluation.metrics import compute_calibration_error
from tests.support import (
    run_cli_json,
)


def test_sketches_of_one_class_do_not_raise_cutoff():
    logits, labels = F.one_hot(torch.zeros(50).long(), 3) * 9.0, torch.zeros(50).long()
    calibration = fit_calibration(
        Thresholds(2, 0, True), CalibrationSamples(logits, labels, logits, "sketches")
    )
    assert calibration.cutoff * calibration.temperature == pytest.approx(2)


def test_temperature_corrects_overconfidence_and_cutoff_accepts_correct_predictions():
    torch.manual_seed(0)
    true_logits = 2 * torch.randn(5000, 10)
    labels = true_logits.softmax(1).multinomial(1)[:, 0]
    samples = CalibrationSamples(3 * true_logits, labels, torch.empty(0), "sketches")
    calibration = fit_calibration(Thresholds(0, 0), samples)
    assert calibration.temperature == pytest.approx(3, rel=0.08)
    is_correct = true_logits.argmax(1) == labels
    assert 0.9 < (true_logits.amax(1)[is_correct] > calibration.cutoff).float().mean() < 0.97
    errors = [
        compute_calibration_error(
            (scale * true_logits).softmax(1).amax(1).numpy(), is_correct.numpy()
        )
        for scale in (1, 3)
    ]
    assert errors[0] < 3 < 20 < errors[1]


def test_few_validation_samples_lower_the_cutoff():
    logits, labels = 3 * torch.eye(3), torch.arange(3)
    calibration = fit_calibration(Thresholds(9, 0), CalibrationSamples(logits, labels, logits))
    assert calibration.cutoff * calibration.temperature == pytest.approx(3)


@pytest.mark.parametrize(
    ("min_probability", "expected"), [(0, [True, True, False]), (0.6, [True, False, False])]
)
def test_min_probability_rejects_an_ambiguous_sketch(min_probability, expected):
    logits = np.array([[0, 5, 1], [4.9, 5, 4.8], [-9, 1, -9]], np.float32)
    calibration = Calibration(1, 2, min_probability)
    margins = Outputs(logits, np.full((3, 1), -9.0)).compute_known_margins(calibration)
    assert (margins >= 0).tolist() == expected


def test_scribble_layer_accepts_a_class_that_resembles_a_scribble():
    torch.manual_seed(0)
    synthetic = torch.randn(SCRIBBLE_COUNT + FIGURE_COUNT, 1, 64)
    circle = synthetic[[list(SCRIBBLE_TYPES).index("circle")]]
    ball = circle + 0.3 * torch.randn(1, 1, 64)
    samples = CalibrationSamples(torch.empty(0), torch.tensor([0]), ball, "sketches")

    def is_scribble(latent, *arguments):
        return bool(fit_scribble_layer(synthetic, *arguments)(F.normalize(latent[0])).max() > 0)

    assert is_scribble(ball, ["ball", "cat"], None)
    assert not is_scribble(ball, ["ball", "cat"], samples)
    assert is_scribble(circle, ["ball", "cat"], samples)
    assert not is_scribble(circle, ["Circle", "cat"], None)


def test_scribbles_are_not_known(demo_run, tmp_path):
    angles = np.linspace(0, 25, 99)
    scribbles = [
        [[[5], [5]]],
        [[[0, 90], [0, 1]]],
        [[list(range(0, 180, 30)), [0, 90] * 3]],
        [[(8 * angles + 30 * np.cos(angles)).tolist(), (40 * np.sin(angles)).tolist()]],
    ]
    (tmp_path / "a.ndjson").write_text("\n".join(map(json.dumps, scribbles)))
    predictions = run_cli_json("predict", demo_run, tmp_path / "a.ndjson")
    assert len(predictions) == 4
    for prediction in predictions:
        assert not prediction["known"]
        assert 0 <= prediction["known_score"] < 0.5
        assert len(prediction["top"]) == 5
