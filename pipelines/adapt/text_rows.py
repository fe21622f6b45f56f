"""Head rows for the classes that `adapt` adds to an image-text model by name or from photos."""

from collections.abc import Sequence

import torch
from torch import Tensor

from edgecache.errors import EdgecacheError
from edgecache.models.config import ModelConfig
from edgecache.pipelines.adapt.head_adapter import HeadAdapter
from edgecache.pipelines.adapt.labelled_images import LabelledImage
from edgecache.pipelines.adapt.photos import compute_photo_means
from edgecache.pipelines.evaluate.zero_shot import load_zero_shot_recipe
from edgecache.train.adaptation.class_rows import RowSpace
from edgecache.train.classification.backbone import load_image_text_model
from edgecache.train.classification.class_names import (
    compute_name_confidence,
    embed_class_names,
    get_prompt_names,
    log_low_confidence_names,
)
from edgecache.train.recipes.recipe import Recipe

_MAX_REFERENCE_CLASSES = 24  # the existing classes whose names are embedded, to describe the head


def has_text_rows(config: ModelConfig) -> bool:
    """Return True if the head's rows are in the space of the backbone's text and photo features."""
    return bool(config.vision_tower) and config.head == "cosine"


def require_text_rows(config: ModelConfig) -> None:
    if not has_text_rows(config):
        raise EdgecacheError(
            f"{config.backbone} has no text tower, so a new class needs drawings or photos: "
            "put them in a directory with its name"
        )


@torch.no_grad()
def compute_rows(
    adapter: HeadAdapter,
    recipe: Recipe | None,
    names: Sequence[str],
    photos: Sequence[LabelledImage] = (),
) -> dict[str, Tensor]:
    """Return the row of each of the new `names`, and of each class that has a readable photo.

    Photos pass through the backbone's original weights, as those in a cache do: tuning is only on
    drawings.
    """
    classifier = adapter.classifier
    config, device, classes = classifier.card, classifier.device, classifier.classes
    photo_weight = (recipe and recipe.photo_weight) or Recipe.load("default").photo_weight
    recipe = load_zero_shot_recipe(config, recipe)
    model = load_image_text_model(recipe, config.size)
    photo_means = compute_photo_means(model.tower, photos, device) if photos else {}
    prompt_names = dict(zip(classes, get_prompt_names(classes, recipe.descriptions), strict=True))
    targets = list(dict.fromkeys([*photo_means, *names]))
    if not targets:
        return {}
    prompt_names = dict(zip(targets, get_prompt_names(targets, {}), strict=True)) | prompt_names

    reference_classes = classes[:: 1 + len(classes) // _MAX_REFERENCE_CLASSES]
    texts = dict.fromkeys([*reference_classes, *targets])
    vectors = embed_class_names(model, [prompt_names[name] for name in texts], device)
    embeddings = dict(zip(texts, vectors, strict=True))
    head = getattr(classifier.head, "base", classifier.head)
    old_rows = dict(zip(classes, head.output.weight.cpu(), strict=True))
    center = head.get_buffer("centre").cpu()
    space = RowSpace(
        torch.stack([old_rows[name] for name in reference_classes]),
        torch.stack([embeddings[name] for name in reference_classes]),
        center + adapter.scribble_latent.mean((0, 1)),
        is_centered=bool(center.any()),
        photo_weight=photo_weight,
    )
    rows = {name: space.create_name_row(embeddings[name]) for name in names}
    if photo_means:
        means = torch.stack(list(photo_means.values()))
        photo_names = [prompt_names[name] for name in photo_means]
        confidences = compute_name_confidence(model, photo_names, means, device).tolist()
        directions = space.compute_photo_directions(means)
        for name, confidence, direction in zip(photo_means, confidences, directions, strict=True):
            rows[name] = space.create_photo_row(
                embeddings[name], confidence, direction, old_rows.get(name)
            )
        log_low_confidence_names(photo_means, confidences)
    if not space.is_centered:
        return rows
    # Edges raise a class's logits on its sketches by about their weight. Without a longer row, a
    # class that is added without them would be 10 points less accurate than the others.
    return {
        name: row * (old_rows[name].norm() if name in old_rows else 1 + config.edge_weight)
        for name, row in rows.items()
    }
