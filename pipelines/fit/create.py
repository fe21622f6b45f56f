"""`edgecache create`: a classifier from class names alone, with no photos and no cache."""

from collections.abc import Sequence
from typing import Any

import torch

from edgecache.errors import EdgecacheError
from edgecache.inference.classifier import Classifier
from edgecache.models.config import is_image_text_backbone
from edgecache.pipelines.fit.inputs import hash_initial_weights
from edgecache.pipelines.report.model_card import write_model_card
from edgecache.pipelines.report.page import write_report
from edgecache.runtime.devices import Device, select_device
from edgecache.sources.formats.class_lists import resolve_class_names
from edgecache.system.hashing import hash_json
from edgecache.system.paths import StrPath, as_path, translate_os_errors
from edgecache.system.progress import console
from edgecache.train.classification.backbone import validate_backbone
from edgecache.train.classification.head_initialization import create_network_from_names
from edgecache.train.classification.model_config import create_model_config
from edgecache.train.recipes.recipe import Recipe, RecipeLike
from edgecache.train.runs.directory import RunDirectory

MAX_CLASS_COUNT = 100_000


@translate_os_errors()
def create_classifier(
    classes: StrPath | Sequence[str],
    out: StrPath,
    *,
    recipe: RecipeLike = "names-only",
    device: Device = None,
    **settings: Any,
) -> Classifier:
    """Create a classifier from class names alone, in the run directory `out`.

    Args:
        classes: The names, or a text file with one on each line.
        settings: Overrides of the recipe's settings, such as `descriptions={"ray": "a flat fish"}`.
    """
    recipe, run = Recipe.load(recipe, **settings), RunDirectory(as_path(out))
    _validate_recipe(recipe)
    names = resolve_class_names(classes, 2, MAX_CLASS_COUNT)
    with run.lock_and_initialize(recipe, [], hash_json(names), hash_initial_weights(recipe)):
        if run.model.exists():
            console.print(f"{run.path} is already created.")
            classifier = Classifier.load(run.model, device)
        else:
            config, device = create_model_config(recipe, names, {}), select_device(device)
            with torch.random.fork_rng([]):
                network = create_network_from_names(config, recipe, None, device)
            classifier = Classifier(config, network, device, run.model)
            classifier.calibrate()
            classifier.save(run.model)
        write_report(run, classifier)
        write_model_card(run)
    return classifier


def _validate_recipe(recipe: Recipe) -> None:
    if not (is_image_text_backbone(recipe.backbone) and recipe.class_names) or recipe.start_from:
        raise EdgecacheError(
            "create needs an image-text backbone (hf-hub:OWNER/NAME), class_names=true and no "
            f"start_from, got {recipe.backbone}, {recipe.class_names} and {recipe.start_from}"
        )
    validate_backbone(recipe)
