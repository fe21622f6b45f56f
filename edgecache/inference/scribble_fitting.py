"""Fitting the layer that detects scribbles: a nearest-neighbour rule on whitened features.

A sketch is a scribble if it is nearer to a synthetic scribble than to any *anchor*: a synthetic
figure, or the mean of a class's samples. Shapes use D for the latent width.
"""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from edgecache.inference.calibration import CalibrationSamples, average_view_directions
from edgecache.models.scribble_layer import ScribbleLayer
from edgecache.sketches.scribbles import SCRIBBLE_COUNT, SCRIBBLE_TYPES
from edgecache.sources.classes import match_classes

_LOGIT_SCALE = 30  # the logit of a synthetic sketch of mean length, on its own row
_WHITENING_RIDGE = 0.5  # times the mean principal variance, added to each
# Multiplies the figures' logits if a class has no samples, since it may resemble a scribble.
_LENIENT_FIGURE_SCALE = 3.2
_DISABLED_BIAS = -1000.0
_VARIANCE_EPSILON = 1e-12  # for a backbone that gives all sketches the same features


@torch.no_grad()
def fit_scribble_layer(
    synthetic_latent: Tensor,
    classes: Sequence[str],
    samples: CalibrationSamples | None,
    base_layer: ScribbleLayer | None = None,
) -> ScribbleLayer:
    """Fit the layer to the latent (sketches, views, D) of `generate_calibration_sketches`.

    It keeps the anchors of `base_layer`, which must have been fitted in the same latent space.
    A scribble whose type is one of `classes` never matches.
    """
    synthetic = average_view_directions(synthetic_latent)
    create_rows = _create_row_factory(synthetic)
    scribbles, figures = create_rows(synthetic).tensor_split([SCRIBBLE_COUNT])
    types = list(SCRIBBLE_TYPES)
    for name in match_classes(types, classes):
        scribbles[types.index(name) :: len(types), -1] = _DISABLED_BIAS

    class_means = synthetic[:0]
    if samples:
        directions = average_view_directions(samples.latent)
        class_means = torch.stack(
            [directions[samples.labels == label].mean(0) for label in samples.labels.unique()]
        )
    if base_layer and base_layer.anchor_count:
        base_rows = torch.column_stack([base_layer.weight, base_layer.bias]).cpu()
        anchors = base_rows[-base_layer.anchor_count :]
    else:
        anchors = figures if len(class_means) == len(classes) else _LENIENT_FIGURE_SCALE * figures

    rows = torch.cat([scribbles, anchors, create_rows(class_means)])
    with torch.random.fork_rng([]):
        layer = ScribbleLayer(synthetic.shape[1], SCRIBBLE_COUNT, len(rows) - SCRIBBLE_COUNT)
    layer.weight.copy_(rows[:, :-1])
    layer.bias.copy_(rows[:, -1])
    return layer


def _create_row_factory(synthetic: Tensor) -> Callable[[Tensor], Tensor]:
    """Return a function from points (N, D) to rows (N, D + 1), each a weight and a bias.

    A row projects an input on its point's direction, with both centered and whitened for
    `synthetic`. The largest projection belongs to the point of the highest cosine similarity.
    """
    mean = synthetic.mean(0)
    _, singular_values, axes = torch.linalg.svd(synthetic - mean, full_matrices=False)
    variances = singular_values**2
    scales = (1 + variances / (_WHITENING_RIDGE * variances.mean() + _VARIANCE_EPSILON)).rsqrt()

    def whiten(offsets: Tensor) -> Tensor:
        return offsets + (offsets @ axes.T * (scales - 1)) @ axes

    mean_length = whiten(synthetic - mean).norm(dim=1).mean() + _VARIANCE_EPSILON**0.5

    def create_rows(points: Tensor) -> Tensor:
        weight = whiten(F.normalize(whiten(points - mean))) * _LOGIT_SCALE / mean_length
        return torch.column_stack([weight, -weight @ mean])

    return create_rows
