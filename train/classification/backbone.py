"""Validating a recipe's backbone, and loading its initial weights."""

from pathlib import Path

import torch
from torch import nn

from edgecache.errors import EdgecacheError
from edgecache.models.backbones import create_backbone, make_input_size_error, require_backbone
from edgecache.models.config import ModelConfig, is_image_text_backbone, is_module_backbone
from edgecache.models.heads import Head
from edgecache.models.image_text import ImageTextModel
from edgecache.models.lora import attach_lora
from edgecache.models.lora_file import load_lora
from edgecache.models.module_backbone import unwrap_module
from edgecache.models.network import Network
from edgecache.models.serialization import load_model
from edgecache.train.pretraining.weights import resolve_lora_file
from edgecache.train.recipes.recipe import Recipe


def validate_backbone(recipe: Recipe) -> None:
    """Raise if `recipe.backbone` does not exist, or conflicts with another setting."""
    if is_module_backbone(recipe.backbone):
        raise EdgecacheError(
            f"backbone={recipe.backbone} stands for an nn.Module, which only Python can supply: "
            "edgecache.fit(..., backbone=module)"
        )
    if not is_image_text_backbone(recipe.backbone):
        require_backbone(recipe.backbone)
        if recipe.class_names:
            raise EdgecacheError(
                f"class_names=true needs an image-text backbone, and {recipe.backbone} has no text "
                "tower. Use the recipe sketch-free with it, or set backbone=hf-hub:OWNER/NAME."
            )
    elif not recipe.has_pretrained_weights:
        raise EdgecacheError(f"the image-text backbone {recipe.backbone} needs pretrained=true")
    resolve_lora_file(recipe)
    if recipe.class_names and recipe.head != "cosine":
        raise EdgecacheError(f"class_names needs head=cosine, got head={recipe.head}")
    if recipe.mixes_names_and_photos and not recipe.uses_self_distillation:
        raise EdgecacheError(
            "class_names needs teacher=own or photo_weight=0, "
            f"got teacher={recipe.teacher} and photo_weight={recipe.photo_weight:g}"
        )


@torch.no_grad()
def validate_input_size(config: ModelConfig, network: Network) -> None:
    """Raise if a forward pass fails on inputs of `config.size`. Leaves `network` in eval mode."""
    try:
        network.eval()(torch.zeros(1, config.size, config.size, dtype=torch.uint8))
    except (RuntimeError, AssertionError):
        raise make_input_size_error(config.backbone, config.size) from None


def load_image_text_model(recipe: Recipe, size: int) -> ImageTextModel:
    """Load the recipe's image-text model, with its LoRA weights merged into the vision tower."""
    model = ImageTextModel(recipe.backbone, recipe.backbone_weights, size)
    if lora_file := resolve_lora_file(recipe):
        load_lora(model.tower, lora_file)
    return model


def load_initial_backbone(recipe: Recipe) -> nn.Module:
    """Return the backbone with its pretrained or random weights. `start_from` is not applied."""
    if is_image_text_backbone(recipe.backbone):
        return load_image_text_model(recipe, recipe.rbte.size).tower
    weights = recipe.backbone_weights or recipe.pretrained
    return create_backbone(recipe.backbone, weights, recipe.rbte.size, num_classes=0)


def attach_trainable_lora(network: Network, recipe: Recipe) -> None:
    """If the recipe has a `lora_rank`, freeze the backbone and give it LoRA weights to train."""
    if recipe.lora_rank is None:
        return
    backbone = network.encoder.backbone
    if not any(isinstance(layer, nn.Linear) for layer in backbone.modules()):
        raise EdgecacheError(
            f"lora_rank={recipe.lora_rank} needs linear layers, and {recipe.backbone} has none. "
            "Set lora_rank=none."
        )
    torch.manual_seed(recipe.seed)
    attach_lora(backbone, recipe.lora_rank)


def load_encoder_from_run(run_path: Path, network: Network) -> tuple[ModelConfig, Head]:
    """Copy the encoder of the model in `run_path` into `network`. Return its config and head."""
    source_config, source_network = load_model(run_path, unwrap_module(network.encoder.backbone))
    if source_config.lessons or source_config.adapted:
        raise EdgecacheError(
            f"start_from={run_path} comes from `adapt` or `distill`, and training takes nothing "
            "from drawings. Start from the run that it was made from."
        )
    try:
        network.encoder.load_state_dict(source_network.encoder.state_dict())
    except RuntimeError:
        raise EdgecacheError(
            f"start_from={run_path} needs backbone={source_config.backbone} and "
            f"rbte.size={source_config.size}"
        ) from None
    return source_config, source_network.head
