"""The configuration stored in a model file, and finding that file. It does not import torch."""

import json
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open

from edgecache.errors import EdgecacheError, NewerFormatError
from edgecache.images.resizing import validate_input_size
from edgecache.models.provenance import ProvenanceRecord
from edgecache.sketches.views import Views
from edgecache.system.download import download_hub_file
from edgecache.system.paths import StrPath, as_path

MODEL_FILE_NAME = "model.safetensors"
EXPORT_FILE_NAME = "model.onnx"
LORA_FILE_NAME = "lora.safetensors"
METADATA_KEY = "edgecache"  # of the configuration, in a safetensors or ONNX file's metadata
FORMAT_VERSION = 2  # version 1 lacks some fields of `ModelConfig` and `Views`: defaults apply
MAX_LATENT_WIDTH = 65536
COSINE_SCALE = 12.0  # a cosine head's logits per unit of cosine similarity, by default
HUB_PREFIX = "hf-hub:"
MODULE_PREFIX = "module:"  # of the name of a backbone that the caller supplies as an `nn.Module`
HeadName = Literal["linear", "cosine", "gucnet"]

_MIN_SOFTNESS, _MAX_SOFTNESS = 0.3, 20
# A pattern in the backbone's name -> the stored value of `ModelConfig.pretraining`.
_WEB_DATA = "pictures from the web, drawings among them"
_PRETRAINING_DATA = {
    "siglip|webli": f"WebLI: {_WEB_DATA}, with their text",
    "clip|openai|laion|datacomp|dfn": f"{_WEB_DATA}, with their text",
    "lvd": f"LVD: {_WEB_DATA}",
    "ig1b|swsl|swag|wsl|yfcc|mim|merged": _WEB_DATA,
    "in2[12]k|in12k": "ImageNet-21k, or a part of it",
    "in1k": "ImageNet-1k",
}


@dataclass(frozen=True)
class Pen:
    """How thin edges are rendered for the backbone. The default is the rBTE paper's: 1 on 0."""

    on_paper: bool = False  # dark on white, and normalized like the backbone's photos
    softness: float = 0.0  # Gaussian sigma in pixels; a stroke is about 2.5 times as wide

    def __post_init__(self) -> None:
        if not (self.softness == 0 or _MIN_SOFTNESS <= self.softness <= _MAX_SOFTNESS):
            raise ValueError(
                f"softness must be 0, or from {_MIN_SOFTNESS} to {_MAX_SOFTNESS}, "
                f"got {self.softness}"
            )


@dataclass(frozen=True)
class Calibration:
    """The scale of a head's logits, and the threshold for a known sketch."""

    temperature: float = 1.0  # divides the head's logits
    cutoff: float = 0.0  # the logit of "none of these classes", after the temperature
    # What a known sketch's top class needs, with the cutoff as one more class. This and the next
    # defaults are for older files.
    min_probability: float = 0.0
    scribble_count: int = 7  # with `anchor_count`, the rows of the `ScribbleLayer`
    anchor_count: int = 0

    def __post_init__(self) -> None:
        if not 0 < self.temperature < math.inf:
            raise ValueError(f"temperature must be positive and finite, got {self.temperature}")
        if not math.isfinite(self.cutoff):
            raise ValueError(f"cutoff must be finite, got {self.cutoff}")
        if not 0 <= self.min_probability < 1:
            raise ValueError(f"min_probability must be in [0, 1), got {self.min_probability}")
        if self.scribble_count < 1 or self.anchor_count < 0:
            raise ValueError(
                "scribble_count must be at least 1 and anchor_count at least 0, "
                f"got {self.scribble_count} and {self.anchor_count}"
            )


@dataclass(frozen=True)
class ModelConfig:
    """The settings that build a network and prepare its inputs. Field names are stored keys."""

    backbone: str
    classes: list[str]
    size: int  # the input's height and width, in pixels
    head: HeadName = "linear"
    latent_width: int | None = None  # of a GuCNet head
    pen: Pen = field(default_factory=Pen)
    views: Views = field(default_factory=Views)
    # For each merged data set: its class name -> the model's class name.
    aliases: dict[str, dict[str, str]] = field(default_factory=dict)
    pretraining: str = "not recorded"  # a description of the backbone's pretraining data
    teacher_sha256: str = ""  # the weights hash of the feature teacher that training used
    vision_tower: dict[str, Any] | None = None  # `read_tower_config` of an image-text backbone
    logit_scale: float = COSINE_SCALE
    edge_weight: float = 0.0  # of the edges' class means in the rows of a head from class names
    merge_tokens: bool = False  # whether inference on a CPU may use token merging
    calibration: Calibration | None = None
    adapted: bool = False  # whether the head is an `AdaptedHead`
    # One record for each `adapt` or `distill` step that used sketches.
    lessons: list[ProvenanceRecord] = field(default_factory=list)

    def __post_init__(self) -> None:
        validate_input_size(self.size)
        if not self.classes:
            raise ValueError("classes must not be empty")
        if self.latent_width and not 0 < self.latent_width <= MAX_LATENT_WIDTH:
            raise ValueError(
                f"latent_width must be from 1 to {MAX_LATENT_WIDTH}, got {self.latent_width}"
            )

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})


def is_image_text_backbone(backbone: str) -> bool:
    """Return True for an open_clip hub name, `owner/name`, and False for a timm model name."""
    return "/" in backbone


def is_module_backbone(backbone: str) -> bool:
    """Return True if `backbone` stands for a caller's `nn.Module`, which no name can rebuild."""
    return backbone.startswith(MODULE_PREFIX)


def describe_pretraining_data(backbone: str) -> str:
    """Describe the data that `backbone` was pretrained on, from its name: `resnet18.tv_in1k`."""
    for pattern, description in _PRETRAINING_DATA.items():
        if re.search(pattern, backbone.lower()):
            return description
    return f"see the model card of {backbone}"


def find_model(path: StrPath) -> Path:
    """Return the model file for `path`: a run directory, the file itself, or
    `hf-hub:owner/name[@revision]`, which is downloaded."""
    if (name := os.fspath(path)).startswith(HUB_PREFIX):
        repository, _, revision = name.removeprefix(HUB_PREFIX).partition("@")
        return download_hub_file(repository, MODEL_FILE_NAME, revision or None)
    if find_export(path):
        raise EdgecacheError(f"{name} is an export, which only predicts. Pass the run directory.")
    file = as_path(path) / MODEL_FILE_NAME if as_path(path).is_dir() else as_path(path)
    if not file.is_file():
        raise EdgecacheError(f"no trained model at {file}: training writes it last")
    return file


def find_export(path: StrPath) -> Path | None:
    """Return the ONNX file `path`, or the one in the `export --web` directory `path`, or None."""
    path = as_path(path)
    if path.suffix.lower() == ".onnx" and not path.is_dir():
        return path
    is_web_export = (path / EXPORT_FILE_NAME).is_file() and not (path / MODEL_FILE_NAME).exists()
    return path / EXPORT_FILE_NAME if is_web_export else None


def is_edgecache_model(path: StrPath) -> bool:
    """Return True if `path` is a run or an edgecache model, and False for other weight files."""
    try:
        with safe_open(find_model(path), "np") as reader:
            return METADATA_KEY in (reader.metadata() or {})
    except (EdgecacheError, SafetensorError, OSError):
        return False


def read_config(file: Path) -> ModelConfig:
    with translate_model_errors(file), safe_open(file, "np") as reader:
        return parse_config(reader.metadata()[METADATA_KEY], file)


def parse_config(text: str, file: Path) -> ModelConfig:
    """Parse and validate the JSON `text`. `file` is only for error messages."""
    with translate_model_errors(file):
        fields = json.loads(text)
        if (version := fields.pop("format_version")) not in (1, FORMAT_VERSION):
            raise NewerFormatError(file, version)
        return TypeAdapter(ModelConfig).validate_python(fields)


@contextmanager
def translate_model_errors(file: Path) -> Iterator[None]:
    """Convert the errors that a malformed model `file` causes to `EdgecacheError`."""
    try:
        yield
    except (
        SafetensorError,
        AttributeError,
        KeyError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        raise EdgecacheError(f"{file} is damaged, or is not an edgecache model") from error
