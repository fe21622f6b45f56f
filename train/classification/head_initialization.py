"""Initial head weights: from class names, from class means, or from an earlier run."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edgecache.models.config import ModelConfig
from edgecache.models.heads import CosineHead, Head
from edgecache.models.network import Network, create_network
from edgecache.runtime.devices import autocast
from edgecache.sources.class_sampling import SamplesByClass, limit_per_class
from edgecache.sources.classes import match_classes
from edgecache.train.classification.backbone import load_image_text_model
from edgecache.train.classification.class_names import (
    compute_name_confidence,
    embed_class_names,
    get_prompt_names,
    log_low_confidence_names,
    mix_head_weights,
)
from edgecache.train.classification.objective import ClassificationObjective
from edgecache.train.data.cache_batches import CacheBatchSource
from edgecache.train.engine.batches import make_sequential_batches
from edgecache.train.recipes.recipe import Recipe

# Each edge sample costs a forward pass on the CPU, so all class means share one budget.
_EDGE_SAMPLE_BUDGET = 1500
_MIN_EDGE_SAMPLES_PER_CLASS = 4
_BATCH_SIZE = 16
# The final head center is this fraction of the midpoint between the mean features of photo edges
# and of scribbles. Doodles lie near that midpoint, and coloured pages much nearer the origin.
_SKETCH_CENTER_SHRINKAGE = 0.7


@torch.no_grad()
def create_network_from_names(
    config: ModelConfig, recipe: Recipe, photo_means: Tensor | None, device: torch.device
) -> Network:
    """Return the image-text backbone with a head from the class names.

    `photo_means`, the (classes, width) mean features of each class's photos, are mixed in with
    `recipe.photo_weight`.
    """
    prompt_names = get_prompt_names(config.classes, recipe.descriptions)
    model = load_image_text_model(recipe, config.size)
    network = create_network(config, model.tower)
    weights = embed_class_names(model, prompt_names, device)
    if photo_means is not None and recipe.photo_weight:
        confidence = compute_name_confidence(model, prompt_names, photo_means, device)
        log_low_confidence_names(config.classes, confidence.tolist())
        weights = mix_head_weights(weights, confidence, photo_means, recipe.photo_weight)
    network.head.output.weight.copy_(weights)
    return network


def compute_class_means(
    labels: np.ndarray, get_features: Callable[[np.ndarray], Tensor], max_per_class: int
) -> Tensor:
    """Return the mean features of each class that occurs in `labels`, in class order.

    `get_features` maps positions in `labels` to (N, width) features. It is called once for each
    class, with a fixed random sample of at most `max_per_class` positions.
    """
    shuffled = np.random.default_rng(0).permutation(len(labels))
    groups = SamplesByClass.from_labels(
        labels, limit_per_class(labels, shuffled, max_per_class)
    ).to_dict()
    return torch.stack([get_features(positions).mean(0) for positions in groups.values()])


def fill_missing_classes(class_means: Tensor, labels: np.ndarray, class_count: int) -> Tensor:
    """Expand `class_means` to `class_count` rows. A class missing from `labels` gets their mean."""
    expanded = class_means.mean(0).repeat(class_count, 1)
    expanded[np.unique(labels)] = class_means
    return expanded


@torch.no_grad()
def add_edge_means(head: Head, edge_means: Tensor, labels: np.ndarray, weight: float) -> None:
    """Move the unit row of each class in `labels` by `weight` towards its row of `edge_means`."""
    rows, classes = head.output.weight, np.unique(labels)
    rows[classes] = F.normalize(
        rows[classes] + weight * F.normalize(head.compute_latent(edge_means))
    )


@torch.no_grad()
def init_head_from_class_means(head: Head, class_means: Tensor, labels: np.ndarray) -> None:
    """Make a cosine head a nearest-class-mean classifier. Other heads are left unchanged.

    From random weights, a cosine head needs a far higher learning rate than the backbone tolerates.
    """
    if isinstance(head, CosineHead):
        head.centre.copy_(class_means.mean(0))
        head.output.weight[np.unique(labels)] = F.normalize(class_means - head.centre)


@torch.no_grad()
def init_head_from_edges(objective: ClassificationObjective, source: CacheBatchSource) -> None:
    """Initialize a cosine head from the encoder's class means of the training edges, and fit the
    projection to the teacher's features, if there is one, on the same samples."""
    if not isinstance(objective.head, CosineHead):
        return
    student_batches, teacher_batches = [], []

    def encode_edges(positions: np.ndarray) -> Tensor:
        with autocast(torch.device("cpu")):
            batches = map(source.load_batch, make_sequential_batches(positions, _BATCH_SIZE))
            features = torch.cat([objective.encoder(batch.inputs) for batch in batches])
        student_batches.append(features)
        teacher_batches.append(source.read_teacher_features(positions))
        return features

    class_count = objective.head.output.out_features
    max_per_class = max(_MIN_EDGE_SAMPLES_PER_CLASS, _EDGE_SAMPLE_BUDGET // class_count)
    objective.eval()
    class_means = compute_class_means(source.labels, encode_edges, max_per_class)
    objective.train()
    init_head_from_class_means(objective.head, class_means, source.labels)
    if isinstance(projection := objective.to_teacher, nn.Linear):
        _fit_ridge_regression(projection, torch.cat(student_batches), torch.cat(teacher_batches))


def _fit_ridge_regression(layer: nn.Linear, inputs: Tensor, targets: Tensor) -> None:
    """Fit `layer` in place. The penalty is the mean diagonal entry of the centered Gram matrix."""
    centered = inputs - inputs.mean(0)
    gram = centered.T @ centered
    penalty = (gram.diagonal().mean() + 1e-6) * torch.eye(len(gram))
    layer.weight.copy_(torch.linalg.solve(gram + penalty, centered.T @ targets).T)
    layer.bias.copy_(targets.mean(0) - layer.weight @ inputs.mean(0))


@torch.no_grad()
def copy_head(
    source_config: ModelConfig, source_head: Head, config: ModelConfig, head: Head
) -> None:
    """Copy `source_head` into `head`: its output rows for the classes in common, and all its
    other tensors. Do nothing if the heads differ in type or width, or share no class."""
    source_labels = match_classes(config.classes, source_config.classes)
    is_compatible = (
        source_config.head == config.head
        and source_head.output.in_features == head.output.in_features
    )
    if not (source_labels and is_compatible):
        return
    labels, state = [config.classes.index(name) for name in source_labels], head.state_dict()
    for key, tensor in source_head.state_dict().items():
        if key.startswith("output."):
            state[key][labels] = tensor[list(source_labels.values())]
        else:
            state[key].copy_(tensor)


def center_head_on_sketches(head: Head, scribble_latent: Tensor) -> Tensor:
    """Move a cosine head's center from the mean of photo edges to an estimate for sketches.

    Return `scribble_latent`, the (N, views, width) centered features of synthetic scribbles,
    relative to the new center.
    """
    center = head.get_buffer("centre")
    features = scribble_latent + center.cpu()
    center.copy_(_SKETCH_CENTER_SHRINKAGE * (center.cpu() + features.mean((0, 1))) / 2)
    return features - center.cpu()
