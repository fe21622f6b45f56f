"""The labelled sketches and photos of `adapt`, named as the model's classes are."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path
from statistics import median
from typing import NamedTuple

from edgecache.errors import format_truncated_list
from edgecache.inference.prediction import BATCH_SIZE
from edgecache.models.config import ModelConfig
from edgecache.pipelines.adapt.inputs import RawSketch
from edgecache.pipelines.summaries import print_summaries
from edgecache.runtime.workers import map_in_workers
from edgecache.sketches.photo_detection import PHOTO_SHADING, SKETCH_SHADING, measure_shading
from edgecache.sources.classes import apply_aliases, find_canonical_spellings, match_classes
from edgecache.sources.files import Files
from edgecache.sources.inventory import Labels
from edgecache.sources.loading import load_photos, load_sketches
from edgecache.system.plurals import format_count

MAX_PHOTOS_PER_CLASS = 64  # of each source; more would barely change a class's mean

log = logging.getLogger(__name__)


class LabelledImage(NamedTuple):
    files: Files
    path: str
    class_name: str
    is_photo: bool


class LabelledSource(NamedTuple):
    files: Files
    labels: Labels
    name: str  # of the data set, which selects the model's aliases
    is_photo: bool


def load_sources(sketch_paths: Sequence[Path], photo_paths: Sequence[Path]) -> list[LabelledSource]:
    """List the training split of each source, and print the counts."""
    sketch_sets = [load_sketches(path, split="train") for path in sketch_paths]
    photo_sets = [load_photos(path) for path in photo_paths]
    print_summaries(*sketch_sets, *photo_sets)
    return [LabelledSource(s.files, s.sketches, s.name, False) for s in sketch_sets] + [
        LabelledSource(s.files, s.subsample(MAX_PHOTOS_PER_CLASS).photos, s.name, True)
        for s in photo_sets
    ]


def resolve_class_names(
    config: ModelConfig, sources: Sequence[LabelledSource], added_names: Sequence[str]
) -> tuple[list[LabelledImage], list[str], list[str]]:
    """Return the images of `sources`, `added_names`, and the classes of both that `config` lacks.
    Each class has one spelling, which is the model's if it has that class."""
    names, aliases = list(added_names), []
    for source in sources:
        labels = {label: label for label in sorted(set(source.labels.values()))}
        aliases.append(labels | apply_aliases(labels, config.aliases.get(source.name, {})))
        names += aliases[-1].values()
    existing_labels = match_classes(names, config.classes)
    spellings = find_canonical_spellings(name for name in names if name not in existing_labels)
    new_classes = list(dict.fromkeys(spellings.values()))
    spellings |= {name: config.classes[label] for name, label in existing_labels.items()}
    images = [
        LabelledImage(source.files, path, spellings[source_aliases[label]], source.is_photo)
        for source, source_aliases in zip(sources, aliases, strict=True)
        for path, label in source.labels.items()
    ]
    return images, list(dict.fromkeys(map(spellings.__getitem__, added_names))), new_classes


def iter_contents(images: Sequence[LabelledImage]) -> Iterator[RawSketch]:
    for index, (files, path, *_) in enumerate(images):
        yield RawSketch(index, str(files.root / path), files.read(path))


def separate_photos(
    images: Sequence[LabelledImage], workers: int
) -> tuple[list[LabelledImage], list[LabelledImage]]:
    """Return the sketches and the photos, and log the images that were given as the other type.

    An image's shading is averaged with the median of its class in its source, which corrects most
    errors on single images.
    """
    tasks = batched((image.content for image in iter_contents(images)), BATCH_SIZE)
    shadings = [
        value for batch in map_in_workers(_measure_batch, tasks, workers) for value in batch
    ]
    groups = defaultdict(list)
    for image, shading in zip(images, shadings, strict=True):
        groups[id(image.files), image.class_name].append(shading)
    medians = {key: median(values) for key, values in groups.items()}
    sketches, photos, mistyped = list[LabelledImage](), list[LabelledImage](), defaultdict(list)
    for image, shading in zip(images, shadings, strict=True):
        mean_shading = (shading + medians[id(image.files), image.class_name]) / 2
        if image.is_photo:
            is_photo = mean_shading > SKETCH_SHADING
        else:
            is_photo = shading > SKETCH_SHADING and mean_shading > PHOTO_SHADING
        (photos if is_photo else sketches).append(image)
        if is_photo != image.is_photo:
            mistyped["photo" if is_photo else "drawing"].append(image.path)
    for noun, paths in mistyped.items():
        log.warning(
            "Read as %s, judging by their shading: %s",
            format_count(len(paths), noun),
            format_truncated_list(paths),
        )
    return sketches, photos


def _measure_batch(contents: Sequence[bytes]) -> tuple[float, ...]:
    return tuple(map(measure_shading, contents))
