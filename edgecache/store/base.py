"""The interface that `Cache` and `MergedCache` share."""

import hashlib
import io
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgecache.errors import EdgecacheError
from edgecache.store.extras import RGB, get_teacher_entry_name
from edgecache.store.shard import SPLITS
from edgecache.system.plurals import format_count

# aliases[dataset][original class name] is the merged class name.
Aliases = dict[str, dict[str, str]]


class SketchSource(NamedTuple):
    """A set of test sketches that belongs to a cache."""

    path: str
    dataset: str


class CacheBase(ABC):
    """A read-only sequence of samples, each with edge maps and optional extras."""

    path: Path
    classes: list[str]
    labels: np.ndarray  # (samples,): indices into `classes`
    splits: np.ndarray  # (samples,): indices into SPLITS
    detectors: list[str]
    sketch_sources: list[SketchSource]
    aliases: Aliases

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        classes = format_count(len(self.classes), "class") if self.has_labels else "no labels"
        counts = format_count(len(self), "sample"), classes
        return f"<{type(self).__name__} {self.path}: {', '.join(counts)}>"

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def has_labels(self) -> bool:
        """False for a cache of unlabelled photos, whose only class has the empty name."""
        return all(self.classes)

    def require_labels(self) -> None:
        if not self.has_labels:
            raise EdgecacheError(
                f"{self.path} holds unlabelled photos, which can be searched, but not trained on "
                "or merged. Add a labels.csv of path,label to the photos, or sort them into a "
                "directory for each class, and extract again."
            )

    def split(self, name: str | None) -> np.ndarray:
        """Return the indices of the samples in split "train" or "val", or of all for None."""
        if name is None:
            return np.arange(len(self))
        if name not in SPLITS:
            raise EdgecacheError(f"no split '{name}': choose from {', '.join(SPLITS)}")
        return np.flatnonzero(self.splits == SPLITS.index(name))

    def compute_fingerprint(self, detectors: list[str]) -> str:
        """Hash the classes, the labels, the splits and the histograms of `detectors`.

        The result does not change when the cache is moved or gains an entry.
        """
        data = [self.classes, self._get_fingerprint_data(detectors)]
        digest = hashlib.sha256(json.dumps(data).encode())
        digest.update(self.labels.tobytes() + self.splits.tobytes())
        return digest.hexdigest()

    def read_jpeg(self, index: int) -> io.BytesIO:
        """Return the photo of sample `index` as a JPEG file, at the size of its maps."""
        return io.BytesIO(self.read_extra(index, RGB).data)

    def read_teacher_features(self, index: int, teacher: str) -> np.ndarray:
        """Return the features of sample `index` from the model `teacher`, as float16 (width,)."""
        return self.read_extra(index, get_teacher_entry_name(teacher)).view("<f2")

    @abstractmethod
    def edge_map(self, index: int, detector: str) -> np.ndarray:
        """Return the soft edge map of sample `index`, as uint8 (height, width) without padding."""

    @abstractmethod
    def read_extra(self, index: int, entry: str) -> np.ndarray:
        """Return the stored uint8 array of the extra `entry` for sample `index`."""

    @abstractmethod
    def require_entries(self, *entries: str) -> None:
        """Raise `EdgecacheError` unless the cache is complete and has all of `entries`."""

    @abstractmethod
    def hash_entries(self, entries: Sequence[str]) -> str:
        """Hash the labels, and the weights, settings and each sample's stored size of `entries`.

        Unlike `compute_fingerprint`, this detects reordered photos and different extras.
        """

    @abstractmethod
    def _get_fingerprint_data(self, detectors: list[str]) -> object:
        """Return JSON-serializable data that changes when the maps of `detectors` change."""
