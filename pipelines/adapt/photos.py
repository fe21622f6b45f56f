"""Converting the photos of `adapt` to features, or to edge drawings."""

import io
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from edgecache.acceleration.frozen_network import FrozenNetwork
from edgecache.detectors.detector_set import DetectorSet
from edgecache.errors import BadImageError, get_error_reason
from edgecache.images.decoding import load_photo
from edgecache.images.resizing import resize
from edgecache.inference.classifier import Classifier
from edgecache.models.config import Pen
from edgecache.models.image_text import VisionTower
from edgecache.models.network import Encoder
from edgecache.pipelines.adapt.inputs import RawSketch
from edgecache.pipelines.adapt.labelled_images import LabelledImage, iter_contents
from edgecache.rbte.transform import RBTE, RBTEParams
from edgecache.system.progress import open_progress_bar
from edgecache.train.recipes.recipe import Recipe

_LONGER_SIDE = 256  # pixels
_BATCH_SIZE = 16
_DETECTOR = "hed"  # as for validation photos

log = logging.getLogger(__name__)


def compute_photo_means(
    tower: VisionTower, photos: Sequence[LabelledImage], device: torch.device
) -> dict[str, Tensor]:
    """Return the mean `tower` features of each class that has a readable photo."""
    encoder, features = FrozenNetwork(Encoder(tower, Pen()), device), defaultdict(list)
    size = tower.input_size
    for batch in batched(_decode_photos(photos), _BATCH_SIZE):
        squares = np.stack([resize(pixels, size, size) for _, pixels in batch])
        for (photo, _), row in zip(batch, encoder(torch.from_numpy(squares)).cpu(), strict=True):
            features[photos[photo.input_index].class_name].append(row)
    return {name: torch.stack(rows).mean(0) for name, rows in features.items()}


def convert_to_sketches(
    classifier: Classifier, recipe: Recipe | None, photos: Sequence[LabelledImage]
) -> Iterator[RawSketch]:
    """Yield the thin edges of each readable photo as a PNG line drawing. A model that takes whole
    images gets the photos themselves."""
    if classifier.card.views.whole_picture:
        yield from iter_contents(photos)
        return
    detectors = DetectorSet([_DETECTOR], device=classifier.device)
    defaults = RBTE(connectivity=8, keep_largest=True)
    rbte = recipe.rbte if recipe else defaults
    rbte = replace(defaults, blur=rbte.blur, join=rbte.join)
    for photo, pixels in _decode_photos(photos):
        edges = rbte.apply(detectors.detect(pixels)[_DETECTOR], RBTEParams())
        Image.fromarray(255 - edges).save(buffer := io.BytesIO(), "PNG")
        yield photo._replace(content=buffer.getvalue())


def _decode_photos(photos: Sequence[LabelledImage]) -> Iterator[tuple[RawSketch, np.ndarray]]:
    with open_progress_bar("Encoding the photos", len(photos), "photos") as advance:
        for photo in iter_contents(photos):
            try:
                yield photo, load_photo(io.BytesIO(photo.content), _LONGER_SIDE).pixels
            except BadImageError as error:
                log.warning("Skipped %s: %s", photo.name, get_error_reason(error))
            advance(1)
