"""Random access to the samples of a cache."""

import os
import weakref
import zlib
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property, lru_cache
from math import prod
from pathlib import Path

import deflate
import numpy as np

from edgecache.errors import EdgecacheError, MissingEntriesError
from edgecache.store.base import CacheBase, SketchSource
from edgecache.store.extras import RGB
from edgecache.store.footer import read_footer, read_stored_checksum
from edgecache.store.index import describe_incomplete_state, load_index
from edgecache.store.shard import decompress_chunk, locate_chunks, read_metadata
from edgecache.system.hashing import hash_json

MAX_OPEN_SHARDS = 96  # per process; macOS allows 256 file descriptors by default
_REPAIR_HINT = "Verify the cache with --repair to rebuild that shard."


class Cache(CacheBase):
    """A cache directory or a single shard. Safe to fork, to pickle and to share between threads.

    The index has the offset of every chunk, so a read is one `pread` and one inflate. It needs no
    HDF5 call, no lock and no shared file position.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self.index = index = load_index(Path(path))
        self.header = header = index.header
        self.classes, self.labels, self.splits = index.classes, index.labels, index.splits
        self.detectors, self.aliases = header.detectors, {}
        self.sketch_sources = (
            [SketchSource(header.source, header.dataset)] if header.has_sketches else []
        )
        directory = self.path if self.path.is_dir() else self.path.parent
        self.shards = [directory / name for name in index.checksums]
        # The path and the checksum of each shard: the arguments of `_open_file`.
        self._file_keys = list(zip(map(str, self.shards), index.checksums.values(), strict=True))
        self._shard_ends = np.cumsum(index.counts).tolist()

    @property
    def members(self) -> list["Cache"]:
        """A list of this cache alone, for code that also accepts a `MergedCache`."""
        return [self]

    @property
    def unfinished(self) -> str | None:
        """The reason why the cache is incomplete, or None if it is complete."""
        return describe_incomplete_state(self.path, self.header.shard_count)

    @cached_property
    def paths(self) -> list[str]:
        """The path of each sample's photo, relative to the source."""
        return [path for shard in self.shards for path in read_metadata(shard).paths]

    def reopen(self) -> "Cache":
        """Return a new reader, which includes the entries added since this one was opened."""
        return Cache(self.path)

    def edge_map(self, index: int, detector: str) -> np.ndarray:
        if detector not in self.detectors:
            raise self._make_missing_entries_error(detector)
        height, width = self.index.sizes[index].tolist()
        return self._read_array(index, detector)[:height, :width].copy()

    def read_extra(self, index: int, entry: str) -> np.ndarray:
        if entry not in self.header.entries:
            raise self._make_missing_entries_error(entry)
        return self._read_array(index, entry)

    def read_shard_rows(self, shard_index: int, entry: str) -> np.ndarray:
        """Return the stored arrays of `entry` for a whole shard, as uint8 (rows, *shape).

        A shard stores an entry's chunks consecutively, so this takes a single read.
        """
        shape, file = self.header.entries[entry].shape, self._open_shard(shard_index)
        rows = self.get_shard_slice(shard_index)
        if not len(locations := self.index.chunks[entry][rows]):
            return np.empty((0, *shape), np.uint8)
        start = int(locations["offset"].min())
        end = int((locations["offset"] + locations["length"]).max())
        content, size = memoryview(os.pread(file.descriptor, end - start, start)), prod(shape)
        try:
            arrays = [
                deflate.zlib_decompress(content[offset - start : offset - start + length], size)
                for offset, length in locations.tolist()
            ]
            return np.frombuffer(b"".join(arrays), np.uint8).reshape(len(arrays), *shape)
        except (deflate.DeflateError, ValueError):
            raise EdgecacheError(
                f"{self.shards[shard_index]} is damaged, in '{entry}'. {_REPAIR_HINT}"
            ) from None

    def get_shard_slice(self, shard_index: int) -> slice:
        """Return the range of the sample indices in a shard."""
        end = self._shard_ends[shard_index]
        return slice(end - int(self.index.counts[shard_index]), end)

    def require_entries(self, *entries: str) -> None:
        if reason := self.unfinished:
            raise EdgecacheError(f"{self.path} is not a complete cache. {reason}")
        if missing := [name for name in dict.fromkeys(entries) if name not in self.header.entries]:
            raise self._make_missing_entries_error(*missing)

    def hash_entries(self, entries: Sequence[str]) -> str:
        data: list[object] = [self.compute_fingerprint([])]
        for name in entries:
            entry, lengths_crc = self.header.entries[name], self._hash_chunk_lengths(name)
            data.append([name, entry.weights_sha256, entry.comparable_settings, lengths_crc])
        return hash_json(data)

    def _get_fingerprint_data(self, detectors: list[str]) -> object:
        # "canny" and "rgb" have no histogram. The photos' compressed sizes identify them instead.
        fallback = self._hash_chunk_lengths(RGB) if RGB in self.index.chunks else None
        return {name: self.index.histograms.get(name, fallback) for name in detectors}

    def _hash_chunk_lengths(self, entry: str) -> int:
        return zlib.crc32(self.index.chunks[entry]["length"].tobytes())

    def _make_missing_entries_error(self, *entries: str) -> MissingEntriesError:
        return MissingEntriesError(self.path, entries, list(self.header.entries))

    def _read_array(self, index: int, entry: str) -> np.ndarray:
        """Return the stored array of a sample, with its padding."""
        index = range(self._shard_ends[-1])[index]  # resolves a negative index, or raises
        shard_index = bisect_right(self._shard_ends, index)
        file = self._open_shard(shard_index)
        offset, length = self.index.chunks[entry][index].item()
        try:
            chunk = os.pread(file.descriptor, length, offset)
            return decompress_chunk(chunk, self.header.entries[entry].shape)
        except (deflate.DeflateError, ValueError):
            shard = self.shards[shard_index]
            photo_path = read_metadata(shard).paths[index - self._shard_ends[shard_index]]
            raise EdgecacheError(
                f"{shard} is damaged, in the '{entry}' of sample {index}, {photo_path}. "
                f"{_REPAIR_HINT}"
            ) from None

    def _open_shard(self, shard_index: int) -> "_OpenFile":
        while not (file := _open_file(*self._file_keys[shard_index])):
            self._reload_chunk_locations(shard_index)
        return file

    def _reload_chunk_locations(self, shard_index: int) -> None:
        """Update the chunk offsets of a shard that was rewritten to add an entry."""
        shard, rows = self.shards[shard_index], self.get_shard_slice(shard_index)
        checksum = read_stored_checksum(shard)
        for entry, locations in self.index.chunks.items():
            new_locations = locate_chunks(shard, entry)
            if not np.array_equal(new_locations["length"], locations[rows]["length"]):
                raise EdgecacheError(f"{shard} was rewritten with other photos; open it again")
            locations[rows] = new_locations
        self._file_keys[shard_index] = str(shard), checksum


class _OpenFile:
    """A file descriptor that closes when neither the LRU cache nor a read refers to it."""

    def __init__(self, path: str) -> None:
        self.descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self.descriptor)


@lru_cache(MAX_OPEN_SHARDS)
def _open_file(shard: str, checksum: str) -> _OpenFile | None:
    """Open `shard`, or return None if its footer no longer has `checksum`."""
    file = _OpenFile(shard)
    return file if read_footer(file.descriptor) == checksum else None
