"""Merged caches, which relabel the samples of several caches without copying any map."""

import json
import os
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edgecache.errors import EdgecacheError
from edgecache.store.base import Aliases, CacheBase, SketchSource
from edgecache.store.extras import TEACHER
from edgecache.store.index import METADATA_KEY
from edgecache.store.reader import Cache
from edgecache.store.shard import (
    FORMAT_VERSION,
    find_shards,
    read_header,
    require_supported_version,
)
from edgecache.system.atomic import atomic_write
from edgecache.system.hashing import hash_json

MERGED_NAME = "view.npz"
_SAMPLE_INDICES_KEY = "picks"
_MERGE_AGAIN_HINT = "Delete the merged cache, and merge again."


class MergedCache(CacheBase):
    """A selection of the samples of `members`, with new `labels` and `classes`.

    `sample_indices` has shape (samples, 2): an index into `members`, and an index into that member.
    """

    def __init__(
        self,
        path: Path,
        members: Sequence[Cache],
        sample_indices: np.ndarray,
        labels: np.ndarray,
        classes: list[str],
        aliases: Aliases,
        sketch_sources: Sequence[SketchSource],
    ) -> None:
        self.path = path.absolute()
        self.members = list(members)
        self.sample_indices = sample_indices
        self.labels, self.classes, self.aliases = labels, classes, aliases
        self.sketch_sources = list(sketch_sources)
        self.detectors = [
            name for name in members[0].detectors if all(name in m.detectors for m in members)
        ]
        self.splits = np.concatenate([member.splits for member in members])[self.get_flat_indices()]

    def get_flat_indices(self) -> np.ndarray:
        """Return each sample's index in the concatenated samples of all members."""
        member_offsets = np.cumsum([0, *map(len, self.members)])
        return member_offsets[self.sample_indices[:, 0]] + self.sample_indices[:, 1]

    def edge_map(self, index: int, detector: str) -> np.ndarray:
        member_index, local_index = self.sample_indices[index].tolist()
        return self.members[member_index].edge_map(local_index, detector)

    def read_extra(self, index: int, entry: str) -> np.ndarray:
        member_index, local_index = self.sample_indices[index].tolist()
        return self.members[member_index].read_extra(local_index, entry)

    def require_entries(self, *entries: str) -> None:
        for member in self.members:
            member.require_entries(*entries)
        # Maps and masks from different weights are comparable, but teacher features are not.
        first = self.members[0]
        for name in (name for name in entries if name.startswith(TEACHER)):
            for other in self.members:
                if other.header.entries[name] != first.header.entries[name]:
                    raise EdgecacheError(
                        f"{first.path} and {other.path} have '{name}' from different weights. "
                        "Extract one of them again, with the weights of the other."
                    )

    def reopen(self) -> "MergedCache":
        """Return a copy that includes the entries added to the members since they were opened."""
        return self.replace_members([member.reopen() for member in self.members])

    def replace_members(self, members: Sequence[Cache]) -> "MergedCache":
        """Return a copy that reads the same samples from `members`."""
        return MergedCache(
            self.path,
            members,
            self.sample_indices,
            self.labels,
            self.classes,
            self.aliases,
            self.sketch_sources,
        )

    def hash_entries(self, entries: Sequence[str]) -> str:
        member_hashes = [member.hash_entries(entries) for member in self.members]
        selection_crc = zlib.crc32(self.sample_indices.tobytes())
        return hash_json([self.compute_fingerprint([]), self.aliases, selection_crc, member_hashes])

    def _get_fingerprint_data(self, detectors: list[str]) -> object:
        fingerprints = [member.compute_fingerprint(detectors) for member in self.members]
        return [int(self.sample_indices.sum()), *fingerprints]

    def save(self) -> None:
        """Write `view.npz`. Member paths are relative, so that the caches can be moved together."""
        directory = self.path.resolve()
        metadata = {
            "format_version": FORMAT_VERSION,
            "members": [
                [os.path.relpath(member.path.resolve(), directory), member.compute_fingerprint([])]
                for member in self.members
            ],
            "sources": [member.header.source for member in self.members],
            "classes": self.classes,
            "aliases": self.aliases,
            "sketch_sources": self.sketch_sources,
        }
        arrays: dict[str, Any] = {
            METADATA_KEY: json.dumps(metadata).encode(),
            _SAMPLE_INDICES_KEY: self.sample_indices,
            "labels": self.labels,
        }
        with atomic_write(self.path / MERGED_NAME) as file:
            np.savez(file, **arrays)


def open(path: str | os.PathLike[str]) -> Cache | MergedCache:
    """Open a cache directory, a single shard or a merged cache for reading."""
    expanded = Path(path).expanduser()
    return _load_merged_cache(expanded) if is_merged(expanded) else Cache(expanded)


def is_merged(path: Path) -> bool:
    return (path / MERGED_NAME).exists()


def is_cache(path: Path) -> bool:
    """Return True for a merged cache, a directory with shards, or any file (a possible shard)."""
    return path.is_file() or is_merged(path) or (path.is_dir() and bool(find_shards(path)))


def read_member_paths(directory: Path) -> list[Path]:
    """Return the absolute paths of the members of the merged cache in `directory`."""
    metadata, _, _ = _read_merged_file(directory)
    return [(directory / relative_path).resolve() for relative_path, _ in metadata["members"]]


def _read_merged_file(directory: Path) -> tuple[dict[str, Any], np.ndarray, np.ndarray]:
    """Return the metadata, the sample indices and the labels that `MergedCache.save` wrote."""
    try:
        with (directory / MERGED_NAME).open("rb") as file, np.load(file) as arrays:
            metadata = json.loads(arrays[METADATA_KEY].item())
            require_supported_version(directory, metadata["format_version"])
            return metadata, arrays[_SAMPLE_INDICES_KEY], arrays["labels"]
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
        raise EdgecacheError(f"{directory / MERGED_NAME} is damaged. {_MERGE_AGAIN_HINT}") from None


def _load_merged_cache(directory: Path) -> MergedCache:
    metadata, sample_indices, labels = _read_merged_file(directory)
    members = [Cache(path) for path in read_member_paths(directory)]
    for member, (_, fingerprint) in zip(members, metadata["members"], strict=True):
        member.require_entries()
        if member.compute_fingerprint([]) != fingerprint:
            raise EdgecacheError(
                f"{member.path} has changed since {directory} was made. {_MERGE_AGAIN_HINT}"
            )
    # Sketches in a member's source move with it, so map each earlier source path to the current
    # one. Files of version 0.1.0 have no "sources"; the first shard's header has the original path.
    current_sources = {read_header(m.shards[0]).source: m.header.source for m in members}
    for source, member in zip(metadata.get("sources", ()), members, strict=False):
        current_sources[source] = member.header.source
    sketch_sources = [
        SketchSource(current_sources.get(path, path), dataset)
        for path, dataset in metadata["sketch_sources"]
    ]
    classes, aliases = metadata["classes"], metadata["aliases"]
    return MergedCache(directory, members, sample_indices, labels, classes, aliases, sketch_sources)
