"""Selecting a head's classes, and rows from class names and photos.

Shapes use C for classes and D for the feature width.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edgecache.models.heads import AdaptedHead, CosineHead, Head

_EDGE_STEP = 0.25  # the fraction of the way that an existing row moves towards its photos' edges
_PHOTO_MEAN_PRIOR_COUNT = 2  # the mean of the classes' photos is averaged with this many zeros
_EDGE_BIAS_PENALTY = 0.1  # the fraction of its edges' logit that a linear head's new row gives up


@torch.no_grad()
def select_rows[T: Head](head: T, indices: Sequence[int], added_count: int = 0) -> T:
    """Return a CPU copy of `head` with the classes `indices`, then `added_count` zero rows."""

    def select(rows: Tensor) -> Tensor:
        return torch.cat([rows[list(indices)], rows.new_zeros(added_count, *rows.shape[1:])])

    head = copy.deepcopy(head).cpu()
    layers = [head.output]
    if isinstance(head, AdaptedHead):
        layers.append(head.base.output)
        head.sums, head.counts = select(head.sums), select(head.counts)
    for layer in layers:
        layer.out_features = len(indices) + added_count
        for name, parameter in list(layer.named_parameters()):
            setattr(layer, name, nn.Parameter(select(parameter)))
    return head


@torch.no_grad()
def set_rows_from_edges(head: AdaptedHead, inputs: Tensor, labels: Tensor) -> None:
    """Point the base rows of `labels` (N,) at their mean of `inputs` (N, D), from photo edges.
    A class whose row is not zero moves only part of the way.

    Edges do not go into the head's sums: what they share would be taken for the style of sketches.
    """
    layer = head.base.output
    is_existing = layer.weight.any(1)
    is_cosine = isinstance(head.base, CosineHead)
    mean_row = 0 if is_cosine else layer.weight[is_existing].mean(0)
    row_norm = (layer.weight[is_existing] - mean_row).norm(dim=1).mean()
    origin_logit = 0 if is_cosine else layer(head.origin)[is_existing].mean()
    for label in labels.unique():
        offset = inputs[labels == label].mean(0) - head.origin
        row = mean_row + row_norm * F.normalize(offset, dim=0)
        fraction = _EDGE_STEP if is_existing[label] else 1.0
        layer.weight[label] = layer.weight[label].lerp(row, fraction)
        if is_cosine:
            layer.weight[label] *= row_norm / layer.weight[label].norm()
        else:
            bias = origin_logit - row @ head.origin - _EDGE_BIAS_PENALTY * row_norm * offset.norm()
            layer.bias[label] = layer.bias[label].lerp(bias, fraction)


@dataclass(frozen=True)
class RowSpace:
    """Creates rows whose logits are comparable with those of an image-text model's cosine head.

    Attributes:
        rows, embeddings: The (C, D) rows and the name embeddings of a sample of its classes.
        sketch_mean: The (D,) mean backbone feature of sketches.
        is_centered: False if the rows are the name embeddings themselves.
        photo_weight: The weight of a class's photos, where its name has at most 1.
    """

    rows: Tensor
    embeddings: Tensor
    sketch_mean: Tensor
    is_centered: bool
    photo_weight: float

    def create_name_row(self, embedding: Tensor) -> Tensor:
        return self._center_names(embedding) if self.is_centered else embedding

    def compute_photo_directions(self, photo_means: Tensor) -> Tensor:
        """Return unit vectors (C, D) for what distinguishes each of `photo_means` from any image.

        Few classes estimate the mean of all photos poorly. Most of that mean is shared with
        sketches, so the direction of `sketch_mean` is removed too.
        """
        offsets = photo_means - photo_means.sum(0) / (len(photo_means) + _PHOTO_MEAN_PRIOR_COUNT)
        return F.normalize(_remove_component(offsets, F.normalize(self.sketch_mean, dim=0)))

    def create_photo_row(
        self, embedding: Tensor, confidence: float, photo_direction: Tensor, old_row: Tensor | None
    ) -> Tensor:
        """Mix a name of that `confidence` with its photos, as training does. The part of `old_row`
        that the name does not explain, which came from earlier photos, is kept."""
        name_direction = self._center_names(embedding)
        if old_row is not None and self.is_centered:
            photo_direction = photo_direction + _remove_component(old_row, name_direction)
        row = F.normalize(confidence * name_direction + self.photo_weight * photo_direction, dim=0)
        if self.is_centered:
            return row
        mean_row = self.rows.mean(0)
        return mean_row + (self.rows - mean_row).norm(dim=1).mean() * row

    def _center_names(self, embeddings: Tensor) -> Tensor:
        return F.normalize(embeddings - self.embeddings.mean(0), dim=-1)


def _remove_component(vectors: Tensor, unit_direction: Tensor) -> Tensor:
    return vectors - (vectors @ unit_direction)[..., None] * unit_direction
