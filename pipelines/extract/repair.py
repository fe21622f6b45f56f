"""Extracting again from a cache's recorded source, to rebuild shards or to add entries."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from edgecache.detectors import BUILT_IN_DETECTORS
from edgecache.errors import EdgecacheError, format_truncated_list
from edgecache.pipelines.extract.config import ExtractionConfig
from edgecache.pipelines.extract.runner import run_extraction
from edgecache.pipelines.partition import Partition
from edgecache.sources.loading import load_photos_to_extract
from edgecache.sources.photo_set import PhotoSet
from edgecache.store.extras import is_extra
from edgecache.store.index import read_saved_index
from edgecache.store.reader import Cache
from edgecache.store.shard import find_shards, read_header
from edgecache.system.progress import console

if TYPE_CHECKING:
    from edgecache.runtime.devices import Device


def repair_cache(
    directory: Path, damaged_shards: Collection[Path], weights: Mapping[str, str]
) -> None:
    """Rebuild `damaged_shards` and any missing shards. Each is replaced atomically."""
    if not directory.is_dir():
        raise EdgecacheError(f"--repair takes a cache directory, got the single shard {directory}")
    valid_shards = (s for s in find_shards(directory).values() if s not in damaged_shards)
    index = read_saved_index(directory)
    header = index.header if index else next(map(read_header, valid_shards), None)
    if not header:
        raise EdgecacheError(
            f"{directory} has no valid shard or index that records its settings. Extract it again."
        )
    if not Path(header.source).exists():
        raise EdgecacheError(
            f"the photos are no longer at {header.source}. Delete the damaged shards, and run "
            "`edgecache extract` with the current path of the photos."
        )
    if plugins := [name for name in header.detectors if name not in BUILT_IN_DETECTORS]:
        raise EdgecacheError(
            f"'{plugins[0]}' is a custom detector, and code that a cache names is never run. "
            "Delete the damaged shards, and run the cache's `edgecache extract` command again."
        )
    run_extraction(
        ExtractionConfig(
            source=Path(header.source),
            out=directory,
            dataset=header.dataset,
            detectors=header.detectors,
            extras=list(filter(is_extra, header.entries)),
            weights=weights,
            size=header.longer_side,
            bits=header.bits,
            shard_size=header.shard_size,
            damaged_shards=damaged_shards,
        )
    )


def add_entries(
    cache: Cache,
    entry_names: Sequence[str],
    weights: Mapping[str, str],
    device: "Device",
    partition: Partition,
) -> None:
    """Compute `entry_names` for the samples of `cache`, without adding or removing any sample.

    If that fails, the error names the command that adds the entries.
    """
    header, names = cache.header, ", ".join(entry_names)
    message = f"{cache.path} has no '{names}', only {', '.join(header.entries)}"
    if header.has_imported_maps:
        raise EdgecacheError(
            f"{message}. Precomputed edge images hold no photo: use --recipe edges-only."
        )
    extras = list(filter(is_extra, entry_names))
    config = ExtractionConfig(
        source=Path(header.source),
        out=cache.path,
        dataset=header.dataset,
        detectors=[name for name in entry_names if name not in extras],
        extras=extras,
        weights={name: weights[name] for name in extras if name in weights},
        device=device,
        partition=partition,
    )
    try:
        if not cache.path.is_dir() or set(config.detectors) - set(BUILT_IN_DETECTORS):
            raise EdgecacheError(
                "Only built-in entries are added automatically, and only to a cache directory."
            )
        if not config.source.exists():
            raise EdgecacheError(f"Its photos are no longer at {config.source}.")
        console.print(f"Adding {names} to {cache.path}")
        run_extraction(config, _load_cached_photos(cache))
    except (EdgecacheError, OSError) as error:
        command = config.format_command()
        raise EdgecacheError(f"{message}. {error} Add it with: {command}") from error


def _load_cached_photos(cache: Cache) -> PhotoSet:
    """Return the source of `cache`, restricted to the cache's photos, labels and split."""
    photo_set = load_photos_to_extract(Path(cache.header.source), cache.header.dataset)
    skipped_paths = {path for path, _ in cache.index.skipped}
    class_by_path = dict(zip(cache.paths, (cache.classes[c] for c in cache.labels), strict=True))
    if missing_paths := [path for path in class_by_path if path not in photo_set.photos]:
        examples = format_truncated_list(missing_paths, 3)
        raise EdgecacheError(f"{cache.header.source} no longer has {examples}.")
    photos = {
        path: class_by_path.get(path, class_name)
        for path, class_name in photo_set.photos.items()
        if path in class_by_path or path in skipped_paths
    }
    validation_paths = frozenset(cache.paths[index] for index in cache.split("val"))
    return replace(photo_set, photos=photos, validation_paths=validation_paths)
