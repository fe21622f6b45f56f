"""The photos of a source, and their division into training and validation."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from edgecache.sources.class_sampling import limit_per_class, select_class_fraction
from edgecache.sources.files import Files
from edgecache.sources.inventory import DEFAULT_VALIDATION_FRACTION, Labels
from edgecache.sources.summary import SourceSummary

UNLABELLED_CLASS = ""  # the only class of a set without labels; no reader gives this name


@dataclass(frozen=True)
class PhotoSet:
    """The training and validation photos of a source.

    Attributes:
        files: The file tree that reads the photos.
        photos: The class name of each path, in extraction order.
        validation_paths: The source's validation split, or None if it has none.
        validation_fraction: The fraction of each class to validate on, if it has none.
        has_sketches: Whether `load_sketches` finds test sketches in the same source.
        are_edge_images: Whether the RGB channels already hold BDCN, HED and SE edge maps.
        name: The data set's name.
        source: The source's absolute path.
        summary: The report of selected and excluded samples.
    """

    files: Files
    photos: Labels
    validation_paths: frozenset[str] | None = None
    validation_fraction: float = DEFAULT_VALIDATION_FRACTION
    has_sketches: bool = False
    are_edge_images: bool = False
    name: str = ""
    source: str = ""
    summary: SourceSummary = field(default_factory=SourceSummary)

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.photos.values()))

    @property
    def has_labels(self) -> bool:
        return any(self.photos.values())

    def select_validation_paths(self, was_validation: Mapping[str, bool]) -> frozenset[str]:
        """Return `validation_paths`, or else `validation_fraction` of each class, by path hash.

        `was_validation` gives the split of each path of an earlier extraction. Those paths keep it,
        so that adding photos never moves one into or out of the validation split.
        """
        if self.validation_paths is not None:
            return self.validation_paths
        paths = list(self.photos)
        retained = [path for path in paths if was_validation.get(path)]
        added = sorted((path for path in paths if path not in was_validation), key=_hash_path)
        selected = select_class_fraction(
            self._encode_labels(), self._get_indices(retained + added), self.validation_fraction
        )
        return frozenset([*retained, *(paths[index] for index in selected)])

    def subsample(self, max_per_class: int) -> "PhotoSet":
        """Return a copy with at most `max_per_class` photos of each class, chosen by path hash."""
        order = self._get_indices(sorted(self.photos, key=_hash_path))
        selected = set(limit_per_class(self._encode_labels(), order, max_per_class).tolist())
        photos = dict(item for index, item in enumerate(self.photos.items()) if index in selected)
        return replace(self, photos=photos)

    def _encode_labels(self) -> np.ndarray:
        """Return each photo's index into `classes`."""
        class_indices = {name: index for index, name in enumerate(self.classes)}
        return np.array([class_indices[name] for name in self.photos.values()], int)

    def _get_indices(self, paths: Iterable[str]) -> np.ndarray:
        """Return the index in `photos` of each of `paths`."""
        photo_indices = {path: index for index, path in enumerate(self.photos)}
        return np.array([photo_indices[path] for path in paths], int)


def _hash_path(path: str) -> bytes:
    return hashlib.sha256(os.fsencode(path)).digest()
