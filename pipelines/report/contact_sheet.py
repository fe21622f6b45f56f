"""A contact sheet of a cache's edge maps and of the training inputs derived from them."""

from pathlib import Path

import numpy as np

from edgecache.errors import EdgecacheError
from edgecache.pipelines.report.grid import require_preview_path, write_grid
from edgecache.rbte.transform import RBTE
from edgecache.store.base import CacheBase

_PURPOSE = "contact sheet"
_MAX_ROWS = 6
_RBTE_COLUMN_COUNT = 4


def write_contact_sheet(cache: CacheBase, file: Path) -> None:
    """Write evenly spaced samples to `file`, one per row: edge maps, then random rBTE outputs."""
    if not (len(cache) and cache.detectors):
        raise EdgecacheError(f"{cache.path} has no edge maps to show")
    require_preview_path(file, _PURPOSE)
    transform, rng, rows = RBTE(), np.random.default_rng(0), []
    for index in np.linspace(0, len(cache) - 1, min(_MAX_ROWS, len(cache))).astype(int).tolist():
        maps = [(name, cache.edge_map(index, name)) for name in cache.detectors]
        label = cache.classes[cache.labels[index]] or "no label"
        transform_inputs = (maps[column % len(maps)] for column in range(_RBTE_COLUMN_COUNT))
        rows.append(
            [(f"{label}: {name}", 255 - edge_map) for name, edge_map in maps]
            + [
                (f"rBTE from {name}", 255 - transform(edge_map, rng))
                for name, edge_map in transform_inputs
            ]
        )
    write_grid(file, _PURPOSE, rows, transform.size)
