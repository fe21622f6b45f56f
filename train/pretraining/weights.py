"""Resolving the LoRA weights that a recipe starts from."""

from pathlib import Path

from edgecache.errors import EdgecacheError
from edgecache.models.lora_file import BUNDLED_LORA_PATH, find_lora_file, read_lora_metadata
from edgecache.system.plurals import format_count
from edgecache.train.recipes.recipe import Recipe


def resolve_lora_file(recipe: Recipe) -> Path | None:
    """Return the file of `recipe.lora_weights`, or None if `start_from` supplies all the weights
    or if the bundled ones are for another backbone."""
    if recipe.lora_weights is None or recipe.start_from:
        return None
    if recipe.lora_weights == "bundled":
        is_compatible = read_lora_metadata(BUNDLED_LORA_PATH).backbone == recipe.backbone
        return BUNDLED_LORA_PATH if is_compatible else None
    file = find_lora_file(recipe.lora_weights)
    if (backbone := read_lora_metadata(file).backbone) != recipe.backbone:
        raise EdgecacheError(f"{file} needs backbone={backbone}, got {recipe.backbone}")
    return file


def describe_lora(recipe: Recipe) -> str:
    """Return the clause that a model's `pretraining` gains from the recipe's LoRA weights."""
    if not (file := resolve_lora_file(recipe)):
        return ""
    metadata = read_lora_metadata(file)
    noun = "Quick, Draw! doodle" if file == BUNDLED_LORA_PATH else "labelled sketch"
    sketches = format_count(metadata.sketch_count, noun)
    return f"; then {sketches} of {format_count(len(metadata.classes), 'class')}"
