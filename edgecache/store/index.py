"""The cache index: a summary of all shards, so that a large cache opens without parsing them."""

import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from edgecache.errors import EdgecacheError, format_truncated_list
from edgecache.store.footer import read_stored_checksum
from edgecache.store.header import Header
from edgecache.store.shard import (
    FORMAT_VERSION,
    find_shards,
    get_shard_path,
    locate_chunks,
    read_metadata,
)
from edgecache.system.atomic import atomic_write

INDEX_NAME = "index.npz"
# Exists from the start of an extraction until it succeeds, and holds the command that finishes it.
UNFINISHED_NAME = "UNFINISHED"
METADATA_KEY = "facts"  # of the JSON document in an .npz file
_ARRAY_FIELDS = ("counts", "labels", "splits", "sizes")


@dataclass(frozen=True)
class Index:
    """The content of `index.npz`. The field names are stored keys."""

    header: Header  # with only the entries that every shard has
    checksums: dict[str, str]  # by shard file name, in shard order
    classes: list[str]
    histograms: dict[str, list[int]]  # by detector: the count of each of the 256 map values
    skipped: list[list[str]]  # [path, reason] of each unreadable photo
    side_ranges: dict[str, list[int]]  # [min, max] side in pixels, of "maps" and of "photos"
    counts: np.ndarray  # (shards,): the sample count of each shard
    labels: np.ndarray  # (samples,): indices into `classes`
    splits: np.ndarray  # (samples,): indices into SPLITS
    sizes: np.ndarray  # (samples, 2): height and width of the maps
    chunks: dict[str, np.ndarray]  # by entry: (samples,) of CHUNK_LOCATION_DTYPE


def build_index(shards: Sequence[Path]) -> Index:
    """Index `shards`, matching classes by name, since each shard has a separate class list."""
    headers, counts, labels, splits, sizes = [], [], [], [], []
    skipped: list[list[str]] = []
    class_ids: dict[str, int] = {}  # in order of first appearance
    histograms: dict[str, np.ndarray] = {}
    sides: dict[str, list[int]] = {"maps": [], "photos": []}
    for shard in shards:
        metadata = read_metadata(shard)
        headers.append(metadata.header)
        counts.append(len(metadata.labels))
        shard_class_ids = [class_ids.setdefault(name, len(class_ids)) for name in metadata.classes]
        labels.append(np.array(shard_class_ids, np.int32)[metadata.labels])
        splits.append(metadata.splits)
        sizes.append(metadata.sizes.astype(np.uint16))
        skipped += map(list, metadata.skipped)
        for name, histogram in metadata.histograms.items():
            histograms[name] = histograms.get(name, 0) + histogram
        for name, shapes in (("maps", metadata.sizes), ("photos", metadata.original_sizes)):
            sides[name] += [int(shapes.min()), int(shapes.max())] if shapes.size else []

    header = merge_headers(shards, headers)
    sample_class_ids, names = np.concatenate(labels), list(class_ids)
    # In a complete cache, a class without samples is one whose photos were removed.
    is_complete = len(shards) >= header.shard_count
    classes = sorted([names[i] for i in np.unique(sample_class_ids)] if is_complete else names)
    label_by_class_id = np.zeros(len(names), np.int32)
    label_by_class_id[[class_ids[name] for name in classes]] = range(len(classes))
    return Index(
        header,
        checksums=_read_checksums(shards),
        classes=classes,
        histograms={name: histograms[name].tolist() for name in header.detectors},
        skipped=skipped,
        side_ranges={name: [min(s, default=0), max(s, default=0)] for name, s in sides.items()},
        counts=np.array(counts),
        labels=label_by_class_id[sample_class_ids],
        splits=np.concatenate(splits),
        sizes=np.concatenate(sizes),
        chunks={
            name: np.concatenate([locate_chunks(shard, name) for shard in shards])
            for name in header.entries
        },
    )


def merge_headers(shards: Sequence[Path], headers: Sequence[Header]) -> Header:
    """Return the newest of `headers`, with only the entries that all of them have.

    Raise `EdgecacheError` for a shard whose bit depth or shared entries differ. During an
    extraction, an entry that differs is being replaced, and is left out instead.
    """
    newest = max(headers, key=lambda header: header.shard_count)
    entries = dict(newest.entries)
    if (shards[0].parent / UNFINISHED_NAME).exists():
        entries = {n: e for n, e in entries.items() if all(h.entries.get(n) == e for h in headers)}
    for shard, header in zip(shards, headers, strict=True):
        entries = {name: entry for name, entry in entries.items() if name in header.entries}
        differences = ["bits"] if header.bits != newest.bits else []
        differences += [name for name in entries if header.entries[name] != entries[name]]
        if differences:
            raise EdgecacheError(
                f"{shard} was made with other weights or settings than the other shards of its "
                f"cache: it differs in {', '.join(differences)}"
            )
    return replace(newest, entries=entries)


def _read_checksums(shards: Sequence[Path]) -> dict[str, str]:
    return {shard.name: read_stored_checksum(shard) for shard in shards}


def save_index(directory: Path, index: Index) -> None:
    metadata = {k: v for k, v in vars(index).items() if k not in (*_ARRAY_FIELDS, "chunks")}
    metadata |= {"header": index.header.to_json(), "format_version": FORMAT_VERSION}
    arrays: dict[str, Any] = {METADATA_KEY: json.dumps(metadata).encode()}
    arrays |= {name: getattr(index, name) for name in _ARRAY_FIELDS}
    arrays |= {f"chunks.{name}": locations for name, locations in index.chunks.items()}
    with atomic_write(directory / INDEX_NAME) as file:
        np.savez(file, **arrays)


def read_saved_index(directory: Path) -> Index | None:
    """Return the saved index, or None if it is missing or unreadable, since it can be rebuilt."""
    try:
        with (directory / INDEX_NAME).open("rb") as file, np.load(file) as arrays:
            metadata = json.loads(arrays[METADATA_KEY].item())
            if metadata.pop("format_version") != FORMAT_VERSION:
                return None
            header = metadata["header"] = Header.from_json(metadata["header"])
            chunks = {name: arrays[f"chunks.{name}"] for name in header.entries}
            return Index(**metadata, chunks=chunks, **{k: arrays[k] for k in _ARRAY_FIELDS})
    except (OSError, AttributeError, TypeError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return None


def list_shards(path: Path) -> list[Path]:
    """Return the shards of the cache directory `path`, or `[path]` if it is a single shard."""
    if not path.exists():
        raise EdgecacheError(f"{path} does not exist")
    if not (path.is_dir() or path.suffix == ".h5" or h5py.is_hdf5(path)):
        raise EdgecacheError(
            f"{path} is not an edgecache shard: expected a cache directory or a shard_*.h5 file"
        )
    shards = list(find_shards(path).values()) if path.is_dir() else [path]
    if not shards:
        hint = describe_incomplete_state(path, 0) or "A cache is made by extraction."
        raise EdgecacheError(f"{path} holds no shard_*.h5. {hint}")
    return shards


def is_index_current(index: Index, shards: Sequence[Path]) -> bool:
    """Return True if `index` was built from shards with the names and checksums of `shards`."""
    return index.checksums == _read_checksums(shards)


def load_index(path: Path) -> Index:
    """Return the saved index of a cache or a shard if it is current, or else rebuild it."""
    shards, saved = list_shards(path), read_saved_index(path)
    if saved and is_index_current(saved, shards):
        return saved
    index = build_index(shards)
    if not (saved and saved.checksums.items() & index.checksums.items()):
        return index
    # Only the saved index records that the cache has grown or that its source has moved.
    shard_count = max(index.header.shard_count, len(saved.checksums))
    header = replace(saved.header, entries=index.header.entries, shard_count=shard_count)
    return replace(index, header=header)


def describe_incomplete_state(path: Path, shard_count: int) -> str | None:
    """Explain why the cache at `path`, expected to have `shard_count` shards, is incomplete.

    Return None if it is complete, or if `path` is a single shard.
    """
    if not path.is_dir():
        return None
    if (path / UNFINISHED_NAME).exists():
        command = (path / UNFINISHED_NAME).read_text(errors="replace").strip()
        return f"Its extraction has not finished. Finish it with: {command}"
    present = find_shards(path)
    if missing := [get_shard_path(path, i).name for i in range(shard_count) if i not in present]:
        return (
            f"It is missing {format_truncated_list(missing, 5)}. "
            "Extract again, or verify with repair, to rebuild the missing shards."
        )
    return None
