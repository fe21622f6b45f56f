"""Deriving the configuration that is saved with a model from its recipe."""

from contextlib import suppress
from dataclasses import replace

from edgecache.errors import EdgecacheError
from edgecache.models.backbones import require_backbone
from edgecache.models.config import (
    ModelConfig,
    describe_pretraining_data,
    find_model,
    is_image_text_backbone,
    is_module_backbone,
    read_config,
)
from edgecache.models.image_text import read_tower_config
from edgecache.store.base import Aliases
from edgecache.store.merged import MergedCache
from edgecache.store.reader import Cache
from edgecache.train.data.teacher import Teacher
from edgecache.train.pretraining.weights import describe_lora
from edgecache.train.recipes.recipe import Recipe


def create_model_config(recipe: Recipe, classes: list[str], aliases: Aliases) -> ModelConfig:
    tower_config = None
    if is_image_text_backbone(recipe.backbone):
        tower_config = read_tower_config(recipe.backbone, recipe.backbone_weights, recipe.rbte.size)
    return ModelConfig(
        backbone=recipe.backbone,
        classes=classes,
        size=recipe.rbte.size,
        head=recipe.head,
        latent_width=recipe.latent_width,
        pen=recipe.pen,
        views=recipe.test,
        aliases=aliases,
        pretraining=_describe_pretraining(recipe),
        vision_tower=tower_config,
        logit_scale=recipe.logit_scale,
        edge_weight=recipe.edge_weight if recipe.mixes_names_and_photos else 0,
        merge_tokens=recipe.merge_tokens,
    )


def create_model_config_for_cache(
    cache: Cache | MergedCache, recipe: Recipe, teacher: Teacher | None = None
) -> ModelConfig:
    """Return the configuration for the classes of `cache`. With self-distillation it records the
    hash of the teacher's weights, so that a run that starts from this one keeps the teacher."""
    teacher_hash = ""
    if teacher and recipe.uses_self_distillation:
        entry = cache.members[0].header.entries.get(teacher.entry)
        teacher_hash = entry.settings.get("model_sha256", "") if entry else ""
    config = create_model_config(recipe, cache.classes, cache.aliases)
    return replace(config, teacher_sha256=teacher_hash)


def _describe_pretraining(recipe: Recipe) -> str:
    """Return a phrase that names the data on which the initial weights were trained."""
    if recipe.start_from:
        with suppress(EdgecacheError):  # it may have been deleted before this run resumes
            return read_config(find_model(recipe.start_from)).pretraining
        return f"whatever {recipe.start_from.name} had seen"
    if is_image_text_backbone(recipe.backbone):
        return describe_pretraining_data(f"{recipe.backbone} clip") + describe_lora(recipe)
    if is_module_backbone(recipe.backbone):
        return f"whatever {recipe.backbone} had seen" if recipe.pretrained else "nothing"
    if recipe.backbone_weights:
        return f"whatever {recipe.backbone_weights.name} had seen"
    tag = getattr(require_backbone(recipe.backbone), "tag", None) or ""
    if not recipe.pretrained:
        return "nothing"
    return describe_pretraining_data(f"{recipe.backbone} {tag}".strip())
