"""A training run's settings: typed, read from YAML, and saved with the run."""

import difflib
import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from edgecache.errors import EdgecacheError
from edgecache.models.config import COSINE_SCALE, HUB_PREFIX, MAX_LATENT_WIDTH, HeadName, Pen
from edgecache.rbte.transform import RBTE
from edgecache.sketches.views import Views
from edgecache.store.extras import MASK, get_teacher_entry_name
from edgecache.system.paths import StrPath, as_path, translate_os_errors
from edgecache.system.yaml_files import format_validation_errors
from edgecache.train.engine.settings import OptimizerName, ScheduleName, TrainingSettings
from edgecache.train.recipes.files import (
    BUILT_IN_RECIPES,
    SECTIONS,
    flatten_settings,
    read_mapping,
    read_settings,
)

log = logging.getLogger(__name__)

Separation = Literal["maximal", "half", "one-hot", "random"]


def _parse_choice(value: Any) -> Any:
    """Normalize a string that is not free text: "SGD" to "sgd", "8" to 8, "a,b" to a list."""
    if not isinstance(value, str):
        return value
    if "," in value:
        return [_parse_choice(item.strip()) for item in value.split(",")]
    return int(value) if value.isdecimal() else value.lower()


def _parse_optional(value: Any) -> Any:
    return None if isinstance(value, str) and value.lower() == "none" else value


def _parse_list(value: Any) -> Any:
    value = _parse_choice(_parse_optional(value))
    return [value] if isinstance(value, str | int | float) else value


_CHOICE, _OPTIONAL, _LIST = map(BeforeValidator, (_parse_choice, _parse_optional, _parse_list))
# The sections are dataclasses of other packages, so their parsers are listed here.
_SECTION_PARSERS: dict[str, Callable[[Any], Any]] = {
    "rbte.blur": _parse_list,
    "rbte.connectivity": _parse_choice,
    "rbte.crop_area": _parse_list,
    "rbte.crop_aspect": _parse_list,
    "rbte.estimators": _parse_list,
    "rbte.fixed_threshold": _parse_optional,
    "rbte.hysteresis": _parse_list,
    "rbte.nms": _parse_choice,
    "rbte.object_span": _parse_list,
    "rbte.pen_width": _parse_list,
    "test.picture": _parse_choice,
    "test.scales": _parse_list,
}


class Recipe(BaseModel):
    """The immutable settings of a training run.

    `Recipe.load("default", epochs=2)` starts from a built-in recipe or a file.
    `Recipe(epochs=2)` starts from the base settings, which are the defaults below.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    backbone: str = "resnet18.tv_in1k"  # a timm name, or an image-text model's `owner/name`
    pretrained: bool = True
    backbone_weights: Annotated[Path | None, _OPTIONAL] = None  # a local copy of the hub's weights
    # The output of `pretrain`, to merge into the backbone. "bundled" selects the package's LoRA
    # weights, if they were trained for this backbone.
    lora_weights: Annotated[Literal["bundled"] | Path | None, _OPTIONAL] = Field(
        default=None, union_mode="left_to_right"
    )
    # If set, the backbone is frozen, and LoRA weights of this rank are trained instead.
    lora_rank: Annotated[int | None, _OPTIONAL] = Field(default=None, ge=1, le=1024)
    start_from: Annotated[Path | None, _OPTIONAL] = None  # a run that supplies the initial weights
    keep_head: bool = True  # with `start_from`: also copy its head, for the classes in common
    freeze_batch_norm: bool = False
    head: Annotated[HeadName, _CHOICE] = "linear"
    latent_width: Annotated[int | None, _OPTIONAL] = Field(default=None, ge=1, le=MAX_LATENT_WIDTH)

    logit_scale: float = Field(default=COSINE_SCALE, gt=0)  # of the cosine head
    freeze_head: bool = False
    class_names: bool = False  # initialize the head from the text embeddings of the class names
    descriptions: dict[str, str] = {}  # by class: the text to embed instead of its name
    photo_weight: float = Field(default=0.5, ge=0)  # of a class's photos in that head; a name has 1
    edge_weight: float = Field(default=0.0, ge=0)  # of its edges, where name and photos have 1

    photos_per_class: Annotated[int | None, _OPTIONAL] = Field(default=None, ge=1)
    keep_fraction: float = Field(default=1.0, gt=0, le=1)  # of those photos: the highest-scoring
    # The saved weights are this fraction of the initial weights, plus the rest of the final ones.
    weight_averaging: float = Field(default=0.0, ge=0, lt=1)
    epochs: int = Field(default=30, ge=0)
    max_steps: Annotated[int | None, _OPTIONAL] = Field(default=None, ge=1)  # ends a run earlier
    batch_size: int = Field(default=64, ge=2)
    balance_classes: bool = False
    optimizer: Annotated[OptimizerName, _CHOICE] = "adam"
    learning_rate: float = Field(default=1e-4, gt=0)
    # In millions. For a larger model, the rate is divided by the square root of the size ratio.
    rate_is_for_parameters: Annotated[float | None, _OPTIONAL] = Field(default=None, gt=0)
    momentum: float = Field(default=0.9, ge=0, lt=1)  # for SGD only
    weight_decay: float = Field(default=0.0, ge=0)
    max_gradient_norm: Annotated[float | None, _OPTIONAL] = Field(default=None, gt=0)
    schedule: Annotated[ScheduleName, _CHOICE] = "constant"
    step_epochs: int = Field(default=10, ge=1)
    step_factor: float = Field(default=0.1, gt=0)
    drop_patches: float = Field(default=0.0, ge=0, le=0.9)
    label_smoothing: float = Field(default=0.0, ge=0, lt=1)
    mixed_precision: bool = True
    merge_tokens: bool = False  # on a CPU, in training and in the saved model
    compile: Annotated[bool | None, _OPTIONAL] = None
    seed: int = Field(default=0, ge=0, lt=2**63)

    teacher: Annotated[str | None, _OPTIONAL] = None  # a model's name, or "own" for the backbone
    teacher_weight: float = Field(default=4.0, ge=0)
    edge_ratio: float = Field(default=0.0, ge=0, le=10)  # in `distill`: photo edges per sketch
    guide: Annotated[Literal["none", "prototype", "texture"], _CHOICE] = "none"
    prototypes: Annotated[Separation, _CHOICE] = "maximal"
    matching_weight: float = Field(default=0.01, ge=0)  # alpha in the GuCNet paper
    alternate_losses: bool = True  # with prototypes: one loss in each step, instead of their sum

    detectors: Annotated[tuple[str, ...] | None, _LIST] = None  # None selects all in the cache
    spare_detectors: Annotated[tuple[str, ...], _LIST] = ()  # used only if there are no others
    rbte: RBTE = RBTE()
    pen: Pen = Pen()
    test: Views = Views()

    def __init__(self, /, **settings: Any) -> None:
        """Accept a section's settings as `rbte={"size": 128}`, or under the key "rbte.size"."""
        nested: dict[str, Any] = {}
        for key, value in flatten_settings(settings):
            section, _, name = key.partition(".") if "." in key else ("", "", key)
            if key not in _KEYS and section != "descriptions":
                raise EdgecacheError(f"no setting '{key}'. {_suggest_key(key)}")
            (nested.setdefault(section, {}) if section else nested)[name] = value
        try:
            super().__init__(**nested)
        except ValidationError as error:
            raise EdgecacheError(f"invalid setting. {format_validation_errors(error)}") from None

    @field_validator(*SECTIONS, mode="before")
    @classmethod
    def _parse_section(cls, section: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        parsed = dict(section)
        for key, value in section.items():
            if parse := _SECTION_PARSERS.get(f"{info.field_name}.{key}"):
                parsed[key] = parse(value)
        return parsed

    @field_validator("backbone", "teacher")
    @classmethod
    def _remove_hub_prefix(cls, name: str | None) -> str | None:
        return name and name.removeprefix(HUB_PREFIX)

    @classmethod
    def load(cls, recipe: "RecipeLike" = "default", /, **settings: Any) -> "Recipe":
        """Load a built-in recipe, a YAML file or a `Recipe`, and override it with `settings`."""
        if isinstance(recipe, Recipe):
            return recipe.replace(**settings)
        file = BUILT_IN_RECIPES.get(os.fspath(recipe), as_path(recipe))
        if not file.is_file():
            raise EdgecacheError(
                f"no recipe '{recipe}': name a YAML file or one of {', '.join(BUILT_IN_RECIPES)}"
            )
        with translate_os_errors():
            keys = read_mapping(file)
            is_saved_by_run = 2 * len(keys) > len(cls.model_fields)  # a run saves every key
            is_built_in = file in BUILT_IN_RECIPES.values()
            if keys and not (is_saved_by_run or is_built_in or "extends" in keys):
                log.warning(
                    "%s has no `extends`, so it starts from the base settings, which are the rBTE "
                    "paper's. To start from the default recipe, add `extends: default`.",
                    file,
                )
            return cls(**read_settings(file) | dict(flatten_settings(settings)))

    def replace(self, /, **settings: Any) -> "Recipe":
        """Return a copy in which `settings` are overridden."""
        return Recipe(**self.to_flat_dict() | dict(flatten_settings(settings)))

    def select_detectors(self, available: Sequence[str]) -> Sequence[str]:
        """Return the detectors to train on, given those that a cache has `available`."""
        preferred = [name for name in available if name not in self.spare_detectors]
        return self.detectors or preferred or available

    @property
    def has_pretrained_weights(self) -> bool:
        return bool(self.pretrained or self.backbone_weights or self.start_from)

    @property
    def teacher_model(self) -> str | None:
        """The teacher's model name. A randomly initialized backbone cannot be its own teacher."""
        if (self.teacher or "").lower() == "own":
            return self.backbone if self.has_pretrained_weights else None
        return self.teacher

    @property
    def needs_initial_weights(self) -> bool:
        """Whether a resumed run needs its initial weights as well as its checkpoint."""
        return self.weight_averaging > 0 or self.keep_fraction < 1

    @property
    def uses_self_distillation(self) -> bool:
        return self.has_pretrained_weights and self.teacher_model == self.backbone

    @property
    def mixes_names_and_photos(self) -> bool:
        """Whether the head is initialized from both class names and photo features."""
        return self.class_names and self.photo_weight > 0

    @property
    def extras(self) -> list[str]:
        """The cache entries that the recipe needs besides edge maps."""
        extras = [MASK] if self.rbte.needs_mask else []
        if self.teacher_model:
            extras.append(get_teacher_entry_name(self.teacher_model))
        return extras

    def to_training_settings(self) -> TrainingSettings:
        """Return the subset of the settings that the training engine reads."""
        names = {field.name for field in fields(TrainingSettings)}
        return TrainingSettings(**self.model_dump(include=names))

    def to_yaml(self) -> str:
        return yaml.safe_dump(
            self.model_dump(mode="json"), sort_keys=False, default_flow_style=None
        )

    def to_flat_dict(self) -> dict[str, Any]:
        """Return every setting as a JSON value, with those of a section under `section.key`."""
        return dict(flatten_settings(self.model_dump(mode="json")))


RecipeLike = Recipe | StrPath
_DEFAULTS = {name: field.default for name, field in Recipe.model_fields.items()}
_KEYS = [key for key, _ in flatten_settings(_DEFAULTS)]


def _suggest_key(unknown_key: str) -> str:
    keys_by_name = {key.rpartition(".")[2]: key for key in _KEYS} | {"lr": "learning_rate"}
    matches = difflib.get_close_matches(unknown_key.lower().rpartition(".")[2], keys_by_name, 1)
    if matches:
        return f"Did you mean '{keys_by_name[matches[0]]}'?"
    return f"The settings are: {', '.join(_KEYS)}."
