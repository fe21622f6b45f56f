"""The summary of a cache that `edgecache inspect` prints."""

from dataclasses import asdict
from typing import Any

import numpy as np

from edgecache.store.merged import MergedCache
from edgecache.store.reader import Cache
from edgecache.store.shard import FORMAT_VERSION, SPLITS


def summarize_cache(cache: Cache | MergedCache) -> dict[str, Any]:
    """Return JSON-serializable metadata of a cache, a shard or a merged cache. Reads no map."""
    class_counts = np.bincount(cache.labels, minlength=len(cache.classes)).tolist()
    classes = cache.classes if cache.has_labels else []
    summary = {
        "path": str(cache.path),
        "format_version": FORMAT_VERSION,
        "samples": len(cache),
        "splits": {name: len(cache.split(name)) for name in SPLITS},
        "classes": classes,
        "class_counts": dict(zip(classes, class_counts, strict=False)),
        "detectors": cache.detectors,
        "sketches": [source.path for source in cache.sketch_sources],
    }
    if isinstance(cache, Cache):
        return summary | _summarize_storage(cache)
    member_paths = [str(member.path) for member in cache.members]
    sample_counts = np.bincount(cache.sample_indices[:, 0], minlength=len(member_paths)).tolist()
    return summary | {"members": dict(zip(member_paths, sample_counts, strict=True))}


def _summarize_storage(cache: Cache) -> dict[str, Any]:
    header, index = cache.header, cache.index
    return {
        "dataset": header.dataset,
        "source": header.source,
        "unfinished": cache.unfinished,
        "shards": len(cache.shards),
        "bytes": sum(shard.stat().st_size for shard in cache.shards),
        "entries": {name: asdict(entry) for name, entry in header.entries.items()},
        "longer_side": header.longer_side,
        "bits": header.bits,
        "side_ranges": index.side_ranges,
        "values": {name: _compute_statistics(np.array(h)) for name, h in index.histograms.items()},
        "skipped": [{"file": file, "cause": reason} for file, reason in index.skipped],
    }


def _compute_statistics(histogram: np.ndarray) -> dict[str, float]:
    """Return statistics of the map values from their `histogram` of shape (256,)."""
    values, fractions = np.arange(256), histogram / max(histogram.sum(), 1)
    present_values, mean = values[histogram > 0].tolist(), float(fractions @ values)
    return {
        "min": min(present_values, default=0),
        "max": max(present_values, default=0),
        "mean": mean,
        "std": float(np.sqrt(fractions @ (values - mean) ** 2)),
        "zero_share": float(fractions[0]),
    }
