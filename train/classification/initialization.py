"""Assembling the initial network, the objective and the training samples of a run."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from edgecache.acceleration.frozen_network import FrozenNetwork
from edgecache.errors import EdgecacheError
from edgecache.models.backbones import get_feature_width
from edgecache.models.config import ModelConfig
from edgecache.models.network import Network, create_network
from edgecache.train.classification.backbone import (
    attach_trainable_lora,
    load_encoder_from_run,
    load_initial_backbone,
    validate_input_size,
)
from edgecache.train.classification.guides import create_objective
from edgecache.train.classification.head_initialization import (
    add_edge_means,
    compute_class_means,
    copy_head,
    create_network_from_names,
    fill_missing_classes,
    init_head_from_class_means,
    init_head_from_edges,
)
from edgecache.train.classification.objective import ClassificationObjective
from edgecache.train.classification.selection import encode_samples, select_highest_scoring
from edgecache.train.data.cache_batches import CacheBatchSource
from edgecache.train.recipes.recipe import Recipe

# Takes a total count, and returns a context whose value is called with each completed amount.
ProgressFactory = Callable[[int], AbstractContextManager[Callable[[int], None]]]

_MAX_PHOTOS_PER_CLASS_MEAN = 256


class InitialState(NamedTuple):
    network: Network
    objective: ClassificationObjective  # shares its encoder and head with `network`
    source: CacheBatchSource  # the samples that `photos_per_class` and `keep_fraction` select


def initialize_training(
    config: ModelConfig,
    recipe: Recipe,
    source: CacheBatchSource,
    device: torch.device,
    with_weights: bool = True,
    open_progress: ProgressFactory = lambda _: nullcontext(lambda _: None),
    backbone: nn.Module | None = None,
) -> InitialState:
    """Create the network and its objective on the CPU, and select the samples to train on.

    Args:
        device: Where the text tower and the pass over the training edges run.
        with_weights: False if the weights will come from a checkpoint or from rank 0. The
            weights are then random, and `recipe.keep_fraction` is not applied.
        open_progress: Reports the pass over the training edges, if the recipe needs one.
        backbone: The caller's own backbone, with its initial weights. It is trained in place.
    """
    if recipe.guide == "texture" and not recipe.teacher_model:
        raise EdgecacheError(
            "guide=texture uses a teacher's features of the photos: set teacher, "
            f"got teacher={recipe.teacher}"
        )
    source = source.limit_per_class(recipe.photos_per_class)
    if not with_weights:
        torch.manual_seed(recipe.seed)
        network = create_network(config, backbone)
        objective = _create_objective(config, recipe, network, source)
        attach_trainable_lora(network, recipe)
        return InitialState(network, objective, source)

    teacher_means = None
    if source.teacher:
        teacher_means = compute_class_means(
            source.labels, source.read_teacher_features, _MAX_PHOTOS_PER_CLASS_MEAN
        )
    torch.manual_seed(recipe.seed)
    if backbone is None:
        network = _load_network(config, recipe, teacher_means, source.labels, device)
    else:
        network = create_network(config, backbone)
    objective = _create_objective(config, recipe, network, source)
    previous = load_encoder_from_run(recipe.start_from, network) if recipe.start_from else None
    if teacher_means is not None:
        objective.guide_centre.copy_(teacher_means.mean(0))
    if not recipe.class_names:
        if teacher_means is not None and source.teacher and source.teacher.matches_initial_weights:
            init_head_from_class_means(network.head, teacher_means, source.labels)
        elif recipe.has_pretrained_weights:
            init_head_from_edges(objective, source)
    if recipe.keep_fraction < 1 or recipe.mixes_names_and_photos:
        encoder = FrozenNetwork(network.encoder, device, recipe.merge_tokens)
        with open_progress(len(source.labels)) as on_progress:
            features = encode_samples(encoder, source, on_progress)
        if recipe.class_names:
            edge_means = compute_class_means(source.labels, features.__getitem__, len(features))
            # The features of edges lie far from those of both text and photos.
            network.head.get_buffer("centre").copy_(edge_means.mean(0))
        kept = select_highest_scoring(network.head, features, source.labels, recipe.keep_fraction)
        if recipe.mixes_names_and_photos:
            add_edge_means(network.head, edge_means, source.labels, recipe.edge_weight)
        source = source.select(kept)
    if previous and recipe.keep_head:
        copy_head(*previous, config, network.head)
    attach_trainable_lora(network, recipe)
    return InitialState(network, objective.train(), source)


def _load_network(
    config: ModelConfig,
    recipe: Recipe,
    teacher_means: Tensor | None,
    labels: np.ndarray,
    device: torch.device,
) -> Network:
    if not recipe.class_names:
        return create_network(config, None if recipe.start_from else load_initial_backbone(recipe))
    if teacher_means is not None:
        teacher_means = fill_missing_classes(teacher_means, labels, len(config.classes))
    return create_network_from_names(config, recipe, teacher_means, device)


def _create_objective(
    config: ModelConfig, recipe: Recipe, network: Network, source: CacheBatchSource
) -> ClassificationObjective:
    validate_input_size(config, network)
    feature_width = get_feature_width(network.encoder.backbone)
    teacher_width = source.read_teacher_features(np.arange(1)).numel()
    return create_objective(network.encoder, network.head, recipe, feature_width, teacher_width)
