"""Head weights from the text embeddings of class names, checked against each class's photos."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from edgecache.errors import EdgecacheError, format_truncated_list
from edgecache.models.image_text import ImageTextModel
from edgecache.sources.classes import match_classes

_SKETCH_PROMPTS = ("a sketch of a {}", "a simple doodle of a {}", "a line drawing of a {}")
_PHOTO_PROMPT = "a photo of a {}"
# Names with no visual meaning: the baseline that a class name must exceed on its photos.
_UNINFORMATIVE_NAMES = (
    *("thing", "object", "item", "picture", "class", "sample", "product", "something", "other"),
    *("3", "18", "507", "b", "x", "a2", "k47", "class 6", "id 2048", "item 73", "sku 0915", "zq"),
)
# The margin over that baseline, in logits, at which a name's confidence reaches 1. A correct name
# has a margin of about 7, and an incorrect name a negative one.
_FULL_CONFIDENCE_MARGIN = 3
_LOW_NAME_CONFIDENCE = 0.5  # a class name with a lower confidence is logged
# SigLIP's tokenizer deletes punctuation, which would turn "ice-cream-cone" into "icecreamcone".
_WORD_SEPARATOR = re.compile(r"_|(?<=\S)[-\u2010-\u2015/\\+&|:;,.(]+(?=[^\W\d])|(?<=\w)-+(?=\d)")

log = logging.getLogger(__name__)


def get_prompt_names(classes: Sequence[str], descriptions: Mapping[str, str]) -> list[str]:
    """Return each class's text for a prompt: its entry in `descriptions`, or else its name."""
    labels = match_classes(descriptions, classes)
    if unknown := [name for name in descriptions if name not in labels]:
        raise EdgecacheError(
            f"the keys of descriptions must be class names, got {format_truncated_list(unknown)}"
        )
    prompt_names = list(map(format_prompt_name, classes))
    for name, label in labels.items():
        # The prompts already have an article.
        prompt_names[label] = re.sub(r"^an? ", "", _separate_words(descriptions[name].strip()))
    return prompt_names


def format_prompt_name(name: str) -> str:
    """Return `name` as lowercase words. A WordNet ID gives its first English name."""
    if re.fullmatch(r"n\d{8}", name):
        name = _load_wordnet_names().get(name, name).partition(",")[0]
    return _separate_words(name)


def _separate_words(text: str) -> str:
    return _WORD_SEPARATOR.sub(" ", text).lower()


@cache
def _load_wordnet_names() -> dict[str, Any]:
    from timm.data import ImageNetInfo

    return ImageNetInfo("imagenet-22k").label_descriptions(as_dict=True)


def embed_class_names(
    model: ImageTextModel, prompt_names: Sequence[str], device: torch.device
) -> Tensor:
    """Return the (classes, width) weights of a zero-shot sketch classifier, with unit rows."""
    prompts = [prompt.format(name) for name in prompt_names for prompt in _SKETCH_PROMPTS]
    embeddings = model.encode_text(prompts, device).unflatten(0, (len(prompt_names), -1))
    return F.normalize(embeddings.mean(1))


def compute_name_confidence(
    model: ImageTextModel, prompt_names: Sequence[str], photo_means: Tensor, device: torch.device
) -> Tensor:
    """Return, from 0 to 1 for each class, how well its name matches its row of `photo_means`,
    the (classes, width) mean features of the photos."""
    prompts = [_PHOTO_PROMPT.format(name) for name in (*prompt_names, *_UNINFORMATIVE_NAMES)]
    text_embeddings = model.encode_text(prompts, device)
    logits = model.logit_scale * F.normalize(photo_means) @ text_embeddings.T
    margins = logits.diagonal() - logits[:, len(prompt_names) :].amax(1)
    return (margins / _FULL_CONFIDENCE_MARGIN).clamp(0, 1)


def log_low_confidence_names(names: Iterable[str], confidences: Iterable[float]) -> None:
    """Warn about each of `names` whose result of `compute_name_confidence` is low."""
    pairs = zip(names, confidences, strict=True)
    if low_names := [name for name, confidence in pairs if confidence < _LOW_NAME_CONFIDENCE]:
        log.warning(
            "These class names match their photos poorly, so the photos are used instead: %s",
            format_truncated_list(low_names),
        )


def mix_head_weights(
    name_embeddings: Tensor, confidence: Tensor, photo_means: Tensor, photo_weight: float
) -> Tensor:
    """Return unit rows that sum `name_embeddings`, weighted by `confidence`, and `photo_means`,
    weighted by `photo_weight`. Each is centered first: text and image embeddings lie far apart."""
    name_center = confidence @ name_embeddings / confidence.sum().clamp(min=1e-6)
    photo_directions = F.normalize(photo_means - photo_means.mean(0))
    name_directions = F.normalize(name_embeddings - name_center)
    return F.normalize(confidence[:, None] * name_directions + photo_weight * photo_directions)
