"""Fitting a head's temperature, and its cutoff: the logit of "none of these classes"."""

from typing import Literal, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from edgecache.models.config import Calibration

MIN_CALIBRATION_SAMPLES = 30  # to raise the cutoff, or to change an inherited temperature

# The `min_probability` of a known sketch, and the quantile of the synthetic sketches' maximum
# logits that is the initial cutoff. A model that has seen only edges is less confident on sketches,
# and scribbles can give it high logits.
_STRICT_PROBABILITY, _STRICT_QUANTILE = 0.8, 0.9
_LENIENT_PROBABILITY, _LENIENT_QUANTILE = 0.4, 0.75
_CORRECT_ACCEPTANCE_RATE = 0.94  # this fraction of the correct predictions exceeds a fitted cutoff
_CUTOFF_SHIFT_QUANTILE = 0.25  # of the changes that adaptation makes; low, to favour acceptance

# Search grids: of ln(temperature / prior) for fitting, and of log10(temperature) for matching.
_MAX_LOG_RATIO, _LOG_RATIO_COUNT = 1.5, 61
_PRIOR_PENALTY = 4  # times the squared log ratio, added to the cross-entropy summed over samples
_MAX_LOG10_TEMPERATURE, _TEMPERATURE_COUNT = 1.3, 105


class CalibrationSamples(NamedTuple):
    """Samples that the head was not fitted on.

    `kind` is "edges" for photo edges and "sketches" for sketches, both with true labels. Sketches
    that a teacher or the model itself labelled are "teacher_labels" and "pseudo_labels".
    """

    logits: Tensor  # (samples, classes), before the temperature
    labels: Tensor  # (samples,)
    latent: Tensor  # (samples, views, width)
    kind: Literal["edges", "sketches", "teacher_labels", "pseudo_labels"] = "edges"


class Thresholds(NamedTuple):
    """The thresholds of `Calibration`, before samples update them."""

    cutoff: float  # before the temperature
    min_probability: float
    is_inherited: bool = False  # from the model that this one was adapted from


def compute_initial_thresholds(synthetic_logits: Tensor, has_seen_drawings: bool) -> Thresholds:
    """Return the thresholds for a head that gives `synthetic_logits` (count, classes)."""
    quantile = _STRICT_QUANTILE if has_seen_drawings else _LENIENT_QUANTILE
    probability = _STRICT_PROBABILITY if has_seen_drawings else _LENIENT_PROBABILITY
    return Thresholds(float(synthetic_logits.amax(1).quantile(quantile)), probability)


def transfer_thresholds(base: Calibration, base_logits: Tensor, logits: Tensor) -> Thresholds:
    """Return the thresholds of `base` on the scale of an adapted head.

    `base_logits` and `logits` are the two heads' outputs for the same synthetic sketches.
    """
    shift = (logits.amax(1) - base_logits.amax(1)).quantile(_CUTOFF_SHIFT_QUANTILE)
    return Thresholds(base.cutoff * base.temperature + float(shift), base.min_probability, True)


def fit_calibration(
    thresholds: Thresholds, samples: CalibrationSamples | None, temperature: float = 1.0
) -> Calibration:
    """Update the priors `thresholds` and `temperature` with `samples`."""
    if samples:
        keeps_base = thresholds.is_inherited and len(samples.labels) < MIN_CALIBRATION_SAMPLES
        # Pseudo-labels always agree with the logits, so they cannot reveal overconfidence.
        if samples.kind != "pseudo_labels" and not keeps_base:
            temperature = _fit_temperature(samples, temperature)
        thresholds = _update_thresholds(thresholds, samples)
    return Calibration(temperature, thresholds.cutoff / temperature, thresholds.min_probability)


def _update_thresholds(thresholds: Thresholds, samples: CalibrationSamples) -> Thresholds:
    """Move the cutoff so that `_CORRECT_ACCEPTANCE_RATE` of the correct predictions exceed it."""
    max_logits, predicted_labels = samples.logits.max(1)
    correct_logits = max_logits[predicted_labels == samples.labels]
    if not len(correct_logits):
        return thresholds
    fitted_cutoff = float(correct_logits.quantile(1 - _CORRECT_ACCEPTANCE_RATE))
    # Real sketches get lower logits than edges do, so edges may only lower the cutoff. The same
    # holds for sketches of a subset of the classes, whose logits adaptation has raised.
    has_all_classes = len(samples.labels.unique()) == samples.logits.shape[1]
    may_raise = samples.kind == "teacher_labels" or (samples.kind == "sketches" and has_all_classes)
    if may_raise and len(correct_logits) >= MIN_CALIBRATION_SAMPLES:
        return Thresholds(fitted_cutoff, _STRICT_PROBABILITY)
    return thresholds._replace(cutoff=min(fitted_cutoff, thresholds.cutoff))


def _fit_temperature(samples: CalibrationSamples, prior: float) -> float:
    """Return the temperature of least cross-entropy, regularized towards `prior`."""
    log_ratios = torch.linspace(-_MAX_LOG_RATIO, _MAX_LOG_RATIO, _LOG_RATIO_COUNT)
    losses = [
        F.cross_entropy(samples.logits / (prior * log_ratio.exp()), samples.labels, reduction="sum")
        for log_ratio in log_ratios
    ]
    best_index = (torch.stack(losses) + _PRIOR_PENALTY * log_ratios**2).argmin()
    return prior * float(log_ratios[best_index].exp())


def match_confidence(logits: Tensor, confidence: float) -> float:
    """Return the temperature at which the mean top-1 softmax probability of `logits` is closest to
    `confidence`."""
    candidates = torch.logspace(-_MAX_LOG10_TEMPERATURE, _MAX_LOG10_TEMPERATURE, _TEMPERATURE_COUNT)
    confidences = [(logits / candidate).softmax(1).amax(1).mean() for candidate in candidates]
    return float(candidates[(torch.stack(confidences) - confidence).abs().argmin()])


def average_view_directions(latent: Tensor) -> Tensor:
    """Normalize `latent` (sketches, views, width) to unit length, then average over the views."""
    return F.normalize(latent, dim=2).mean(1)
