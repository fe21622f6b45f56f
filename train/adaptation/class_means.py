"""Closed-form adaptation of a head to the mean features of each class's sketches.

Each class's weight row moves towards that class's mean, after the shift that all sketches share
(from photo edges to sketches) is removed. The head stores only per-class sums and counts.

Shapes use N for sketches, C for classes and D for the width of `Head.compute_linear_input`.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from edgecache.models.heads import AdaptedHead, CosineHead, Head
from edgecache.train.adaptation.class_rows import select_rows

# The length of a row's update, in units of the mean length of the base head's rows.
_EXISTING_CLASS_STEP = 1.1  # the limit for many sketches
_NEW_CLASS_STEP = 0.9  # for a row that starts at zero
_HALF_STEP_SKETCH_COUNT = 6  # an existing class with this many sketches takes half of its step

# An update raises the logit of that class's mean. The bias takes back this fraction of the gain, so
# that classes without sketches are still predicted. A new class has no other row, and keeps more.
_EXISTING_CLASS_PENALTY, _NEW_CLASS_PENALTY = 0.42, 0.16

# The domain shift is averaged with this many zero vectors, since few classes estimate it poorly.
_DOMAIN_SHIFT_PRIOR_CLASS_COUNT = 2
_MIN_COUNT = 1e-6  # avoids 0 / 0 for a class without sketches
_FOLD_COUNT = 5


@torch.no_grad()
def create_adapted_head(head: Head, new_class_count: int, scribble_inputs: Tensor) -> AdaptedHead:
    """Return a CPU copy of `head` as an `AdaptedHead`, with a zero row for each new class.

    The mean of `scribble_inputs` (scribbles, D) becomes the origin of the class means, except for a
    cosine head, whose inputs are already centred.
    """
    class_indices = range(head.output.out_features)
    if not isinstance(head, AdaptedHead):
        with torch.random.fork_rng([]):
            head = AdaptedHead(select_rows(head, class_indices))
        if isinstance(head.base, CosineHead):
            head.base.output.weight.copy_(F.normalize(head.base.output.weight))
        else:
            head.origin.copy_(scribble_inputs.mean(0))
    return select_rows(head, class_indices, new_class_count)


@torch.no_grad()
def update_class_means(head: AdaptedHead, inputs: Tensor, label_weights: Tensor) -> None:
    """Add `inputs` (N, D) to the class sums of `head`, and recompute its output layer.

    `label_weights` (N, C) is each sketch's weight in each class: one-hot for true labels.
    """
    head.sums += label_weights.T @ inputs
    head.counts += label_weights.sum(0)
    weight, bias = compute_adapted_weights(head, head.sums, head.counts)
    head.output.weight.copy_(weight)
    head.output.bias.copy_(bias)


@torch.no_grad()
def compute_cross_validated_logits(
    head: AdaptedHead, inputs: Tensor, label_weights: Tensor
) -> Tensor:
    """Return logits (N, C) for `inputs` that `update_class_means` has already added to `head`.

    Each stratified fold is scored by a head from whose sums that fold is subtracted.
    """
    logits = torch.empty(label_weights.shape)
    indices_by_class = label_weights.argmax(1).argsort(stable=True)
    for start in range(_FOLD_COUNT):
        fold = indices_by_class[start::_FOLD_COUNT]
        sums = head.sums - label_weights[fold].T @ inputs[fold]
        counts = (head.counts - label_weights[fold].sum(0)).clamp(min=0)
        logits[fold] = F.linear(inputs[fold], *compute_adapted_weights(head, sums, counts))
    return logits


def compute_adapted_weights(
    head: AdaptedHead, sums: Tensor, counts: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the weight (C, D) and bias (C,) of `head.base`, adapted to the class `sums` (C, D) and
    `counts` (C,), which may be fractional."""
    weight, bias = head.base.get_linear_parameters()
    is_new = ~weight.any(1)
    # Centre the existing rows: a term common to all changes no probability, but adds to the norms.
    weight = (weight - weight[~is_new].mean(0)) * ~is_new[:, None]
    bias = (bias - bias[~is_new].mean()) * ~is_new
    mean_row_norm = weight[~is_new].norm(dim=1).mean()

    class_presence = counts.clamp(max=1)  # 0 without sketches, 1 with at least one
    class_means = sums / counts.clamp(min=_MIN_COUNT)[:, None] - head.origin
    domain_shift = _estimate_domain_shift(class_means, F.normalize(weight), class_presence)
    class_offsets = class_means - domain_shift

    shrinkage = counts / (counts + _HALF_STEP_SKETCH_COUNT)  # from 0 to 1, rising with the count
    steps = torch.where(is_new, _NEW_CLASS_STEP * class_presence, _EXISTING_CLASS_STEP * shrinkage)
    bias_penalty = torch.where(is_new, _NEW_CLASS_PENALTY, _EXISTING_CLASS_PENALTY)
    weight_update = mean_row_norm * steps[:, None] * F.normalize(class_offsets)
    logit_gain = (weight_update * class_offsets).sum(1)

    # The update adds nothing to the logits of a sketch of no class, at origin + domain_shift.
    bias = bias - weight_update @ (head.origin + domain_shift) - bias_penalty * logit_gain
    if isinstance(head.base, CosineHead):  # its rows assume centred inputs: remove the shift too
        bias = bias - weight @ domain_shift
    return weight + weight_update, bias


def _estimate_domain_shift(
    class_means: Tensor, unit_rows: Tensor, class_presence: Tensor
) -> Tensor:
    """Return the offset (D,) that the sketches of all classes share, which identifies no class: the
    mean over classes of the part of each class mean that is orthogonal to that class's row."""
    projections = (class_means * unit_rows).sum(1, keepdim=True) * unit_rows
    residuals = class_means - projections
    return class_presence @ residuals / (class_presence.sum() + _DOMAIN_SHIFT_PRIOR_CLASS_COUNT)
