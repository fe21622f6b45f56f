"""Classifying from class names alone, with a trained model's image-text backbone."""

from dataclasses import replace
from typing import Any

import torch

from edgecache.errors import EdgecacheError
from edgecache.inference.classifier import Classifier
from edgecache.models.config import ModelConfig
from edgecache.sources.classes import match_classes
from edgecache.train.classification.head_initialization import create_network_from_names
from edgecache.train.recipes.recipe import Recipe


def create_zero_shot_classifier(
    config: ModelConfig, recipe: Recipe | None, device: torch.device
) -> Classifier:
    """Return the zero-shot baseline for the backbone and classes of `config`."""
    if not config.vision_tower:
        raise EdgecacheError(f"{config.backbone} has no text tower, and so no zero-shot baseline")
    baseline = load_zero_shot_recipe(config, recipe)
    config = replace(
        config,
        head="cosine",
        pen=baseline.pen,
        views=baseline.test,
        logit_scale=baseline.logit_scale,
        edge_weight=baseline.edge_weight,
        merge_tokens=baseline.merge_tokens,
        calibration=None,
        adapted=False,
        lessons=[],
    )
    return Classifier(config, create_network_from_names(config, baseline, None, device), device)


def load_zero_shot_recipe(config: ModelConfig, recipe: Recipe | None) -> Recipe:
    """Return the recipe of the untuned backbone of `config`, with the `backbone_weights` of the
    model's `recipe` and its `descriptions` of the classes that have not been removed."""
    inherited: dict[str, Any] = {}
    if recipe:
        kept_names = match_classes(recipe.descriptions, config.classes)
        inherited["descriptions"] = {name: recipe.descriptions[name] for name in kept_names}
        inherited["backbone_weights"] = recipe.backbone_weights
    return Recipe.load("zero-shot", backbone=config.backbone, **inherited)
