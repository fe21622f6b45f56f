"""Writing a synthetic cache of any size from a few edge maps."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edgecache.detectors import BUILT_IN_DETECTORS
from edgecache.pipelines.extract.plan import choose_shard_size
from edgecache.store.header import Entry, Header
from edgecache.store.index import load_index, save_index
from edgecache.store.shard import ShardMetadata, compress_chunk, get_shard_path, write_shard

_CLASS_COUNT = 1000


def write_synthetic_cache(directory: Path, maps: Sequence[np.ndarray], sample_count: int) -> Path:
    """Write `sample_count` samples that cycle through the square `maps`, for each detector."""
    side = len(maps[0])
    chunks = [compress_chunk(edge_map, (side, side)) for edge_map in maps]
    entries = {name: Entry("edges", [side, side]) for name in BUILT_IN_DETECTORS}
    return write_synthetic_entries(directory, entries, chunks, sample_count, side)


def write_synthetic_entries(
    directory: Path,
    entries: dict[str, Entry],
    chunks: Sequence[bytes],
    sample_count: int,
    side: int = 256,
) -> Path:
    """Write `sample_count` samples that cycle through the compressed `chunks`, for each entry."""
    directory.mkdir()
    shard_size = choose_shard_size(sample_count)
    header = Header(
        "synthetic", "", False, side, 8, shard_size, -(-sample_count // shard_size), entries
    )
    for shard_index in range(header.shard_count):
        rows = np.arange(
            shard_index * shard_size, min(sample_count, (shard_index + 1) * shard_size)
        )
        sizes = np.full((len(rows), 2), side)
        metadata = ShardMetadata(
            header,
            classes=[f"n{label:08d}" for label in range(_CLASS_COUNT)],
            paths=[f"{row}.JPEG" for row in rows],
            labels=rows * _CLASS_COUNT // sample_count,
            splits=rows % 26 == 0,
            sizes=sizes,
            original_sizes=sizes,
            stamps=np.zeros((len(rows), 3)),
            skipped=[],
            histograms={name: np.ones(256, np.int64) for name in header.detectors},
        )
        shard_chunks = [chunks[row % len(chunks)] for row in rows.tolist()]
        write_shard(
            get_shard_path(directory, shard_index), metadata, dict.fromkeys(entries, shard_chunks)
        )
    save_index(directory, load_index(directory))
    return directory
