"""Rows from the edges and the features of photos, on synthetic features."""

import pytest
import torch
import torch.nn.functional as F

from edgecache.models.heads import create_head
from edgecache.train.adaptation.class_means import compute_adapted_weights, create_adapted_head
from edgecache.train.adaptation.class_rows import RowSpace, set_rows_from_edges


@pytest.fixture
def directions():
    """Orthogonal unit vectors: one for each of 6 classes, then 2 for the style of a domain."""
    torch.manual_seed(0)
    return torch.linalg.qr(torch.randn(64, 8)).Q.T


@pytest.mark.parametrize("head_name", ["linear", "cosine"])
@torch.no_grad()
def test_class_from_edges_wins_its_sketches_despite_their_style(head_name, directions):
    base = create_head(head_name, 64, 5, None)
    base.output.weight.copy_(directions[:5])
    head = create_adapted_head(base, 1, torch.zeros(1, 64))
    edges = head.compute_linear_input(directions[5:6] + directions[6])
    set_rows_from_edges(head, edges, torch.tensor([5]))
    sketches = head.compute_linear_input(directions[:6] + 0.3 * directions[5])
    logits = F.linear(sketches, *compute_adapted_weights(head, head.sums, head.counts))
    assert logits.argmax(1).tolist() == list(range(6))


@pytest.mark.parametrize("is_centered", [True, False])
def test_class_from_photos_ignores_its_name_and_what_all_images_share(is_centered, directions):
    image_mean, text_mean = 3 * directions[6:]
    names = F.normalize(directions[:5] + text_mean)
    rows = F.normalize(names - names.mean(0)) if is_centered else names
    space = RowSpace(rows, names, image_mean, is_centered, photo_weight=0.35)
    (direction,) = space.compute_photo_directions(F.normalize(directions[5:6] + image_mean))
    rows = torch.vstack([rows, space.create_photo_row(names[0], 0, direction, None)])
    assert ((directions[:6] + image_mean) @ rows.T).argmax(1).tolist() == list(range(6))
