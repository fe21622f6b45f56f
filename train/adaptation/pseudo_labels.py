"""Pseudo-labels for unlabelled sketches, by self-training with label propagation.

Shapes use N for sketches, C for classes and D for the width of `Head.compute_linear_input`.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from edgecache.models.heads import AdaptedHead
from edgecache.train.adaptation.class_means import compute_adapted_weights

_ROUND_COUNT = 3  # of alternating between predicting and adapting
_LOGIT_SHARPENING = 1.5  # multiplies the calibrated logits before the softmax
_PROBABILITY_EXPONENT = 2  # sharpens the probabilities again after propagation has smoothed them

_MAX_NEIGHBOUR_COUNT = 10
_PROPAGATION_STEP_COUNT = 8
_NEIGHBOUR_WEIGHT = 0.85  # in each step; the rest stays on the sketch's initial probabilities

# A class's pseudo-labels have a total weight of at most this many labelled sketches,
_MAX_CLASS_WEIGHT = 16.0
_HALF_WEIGHT_SKETCH_COUNT = 10  # and of half of that when this many sketches have its label.

# Neighbours are found after partial whitening, which reduces the influence of drawing style.
_WHITENING_EXPONENT = -0.25  # of each principal variance; -0.5 would whiten fully
_VARIANCE_REGULARIZATION = 2  # times the mean variance, added to each so as not to amplify noise
_VARIANCE_EPSILON = 1e-9  # for identical inputs
_QUERY_BATCH_SIZE = 1024  # rows of the (N, N) similarity matrix in memory at a time


@torch.no_grad()
def compute_pseudo_labels(head: AdaptedHead, inputs: Tensor, temperature: float) -> Tensor:
    """Return `label_weights` (N, C) for unlabelled `inputs` (N, D), for `update_class_means`.

    Each round predicts with `head` adapted to the last round's weights, and propagates the
    probabilities among similar sketches. `temperature` is that of the model's calibration.
    """
    class_count = len(head.counts)
    neighbour_count = min(round((len(inputs) / class_count) ** 0.5), _MAX_NEIGHBOUR_COUNT)
    neighbours = _find_nearest_neighbours(inputs, neighbour_count)
    label_weights = torch.zeros(len(inputs), class_count)
    initial_spread = None
    for _ in range(_ROUND_COUNT):
        sums = head.sums + label_weights.T @ inputs
        counts = head.counts + label_weights.sum(0)
        logits = F.linear(inputs, *compute_adapted_weights(head, sums, counts))
        # Adaptation changes the scale of the logits. Restore the one that `temperature` fits.
        spread = logits.std(1).mean()
        initial_spread = initial_spread or spread
        logits = _LOGIT_SHARPENING * logits * initial_spread / spread / temperature
        label_weights = _compute_label_weights(_propagate_labels(logits.softmax(1), neighbours))
    return label_weights


def _propagate_labels(initial_probabilities: Tensor, neighbours: Tensor) -> Tensor:
    """Smooth the probabilities (N, C) over the graph `neighbours`, then sharpen them."""
    probabilities = initial_probabilities
    for _ in range(_PROPAGATION_STEP_COUNT):
        neighbour_means = F.embedding_bag(neighbours, probabilities)
        probabilities = initial_probabilities.lerp(neighbour_means, _NEIGHBOUR_WEIGHT)
    return F.normalize(probabilities**_PROBABILITY_EXPONENT, p=1)


def _compute_label_weights(probabilities: Tensor) -> Tensor:
    """Scale `probabilities` (N, C) so that each class's total is below `_MAX_CLASS_WEIGHT`."""
    class_totals = probabilities.sum(0)
    # If a few classes dominate the sketches, the other classes' pseudo-labels are mainly errors on
    # those few. `balance` is 1 for a uniform class distribution and 1 / C for a single class.
    effective_class_count = torch.special.entr(class_totals / class_totals.sum()).sum().exp()
    balance = effective_class_count / len(class_totals)
    scaled_probabilities = probabilities * _MAX_CLASS_WEIGHT * balance**2
    return scaled_probabilities / (class_totals + _HALF_WEIGHT_SKETCH_COUNT)


def _find_nearest_neighbours(inputs: Tensor, neighbour_count: int) -> Tensor:
    """Return indices (N, neighbour_count + 1): each sketch and those most similar to it."""
    centred_inputs = inputs - inputs.mean(0)
    scatter = (centred_inputs.T @ centred_inputs).double()  # float32 may fail on a low rank
    variances, axes = (tensor.float() for tensor in torch.linalg.eigh(scatter))
    variances = variances + _VARIANCE_REGULARIZATION * variances.mean() + _VARIANCE_EPSILON
    points = F.normalize(centred_inputs @ axes * variances**_WHITENING_EXPONENT)
    batches = points.split(_QUERY_BATCH_SIZE)
    return torch.cat([(batch @ points.T).topk(neighbour_count + 1).indices for batch in batches])
