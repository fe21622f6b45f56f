"""The Python objects with which a caller extends `fit`, and how a run records them."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import nn

from edgecache.errors import EdgecacheError
from edgecache.models.module_backbone import ModuleBackbone, get_module_name
from edgecache.pipelines.fit.monitor import EpochMonitor
from edgecache.rbte.transform import RBTE
from edgecache.runtime.weights_hash import compute_weights_hash
from edgecache.system.hashing import hash_json
from edgecache.train.data.sample_transform import SampleTransform, Transform
from edgecache.train.recipes.recipe import Recipe, RecipeLike
from edgecache.train.runs.directory import RunDirectory

_DEFAULT_MODULE_RECIPE = "edges-only"  # the default recipe needs a text tower


@dataclass(frozen=True)
class Extensions:
    transform: SampleTransform | None = None
    backbone: ModuleBackbone | None = None
    monitor: EpochMonitor = field(default_factory=EpochMonitor)

    def hash_inputs(self, recipe: Recipe, run: RunDirectory) -> dict[str, str]:
        """Return the hashes that identify `run`, for `RunDirectory.lock_and_initialize`."""
        hashes = {}
        if self.transform:
            hashes["transform"] = self.transform.compute_hash(recipe.rbte.size)
        if self.backbone:
            parameters = self.backbone.named_parameters()
            layout = [(name, list(p.shape), p.requires_grad) for name, p in parameters]
            layers = [(type(m).__name__, m.extra_repr()) for m in self.backbone.modules()]
            hashes["backbone"] = hash_json([layout, layers])
            # A checkpoint replaces the weights, so a script that is not seeded can resume.
            if recipe.needs_initial_weights or not run.checkpoint.exists():
                hashes["initial weights of backbone"] = compute_weights_hash(self.backbone)
        return hashes

    def describe(self) -> dict[str, str]:
        """Return the entries of `data.json` for what `recipe.yaml` cannot show."""
        return {"transform": self.transform.description} if self.transform else {}


def resolve_extensions(
    recipe: RecipeLike,
    settings: dict[str, Any],
    backbone: str | nn.Module | None,
    transform: Transform | None,
    monitor: EpochMonitor,
) -> tuple[Recipe, Extensions]:
    """Return the recipe with `settings` and the objects' own settings, and the wrapped objects."""
    module = backbone if isinstance(backbone, nn.Module) else None
    if module is not None:
        recipe = _DEFAULT_MODULE_RECIPE if recipe == "default" else recipe
        settings = settings | {"backbone": get_module_name(module)}
    elif backbone is not None:
        settings = settings | {"backbone": backbone}
    recipe = Recipe.load(recipe, **settings)
    if isinstance(transform, RBTE):  # as in `RBTEDataset`
        recipe, transform = recipe.replace(rbte=transform), None
    sample_transform = None if transform is None else SampleTransform(transform, recipe.pen)
    if module is None:
        return recipe, Extensions(sample_transform, None, monitor)
    _validate_module_recipe(recipe)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(recipe.seed)  # for lazy layers
        wrapped_module = ModuleBackbone(module, recipe.rbte.size)
    return recipe, Extensions(sample_transform, wrapped_module, monitor)


def _validate_module_recipe(recipe: Recipe) -> None:
    conflicts = {
        "class_names": recipe.class_names,
        "teacher": recipe.uses_self_distillation,
        "backbone_weights": recipe.backbone_weights,
        "lora_weights": recipe.lora_weights,
    }
    if settings := [f"{key}={getattr(recipe, key)}" for key in conflicts if conflicts[key]]:
        raise EdgecacheError(
            f"a backbone module cannot be combined with {', '.join(settings)}. Use the recipe "
            f"{_DEFAULT_MODULE_RECIPE}; its teacher may be the name of any model."
        )
