"""`edgecache merge`: combine several caches into one."""

import os
from collections.abc import Sequence
from pathlib import Path

from edgecache.errors import EdgecacheError
from edgecache.pipelines.merge.class_map import ClassMap, load_class_map
from edgecache.pipelines.merge.select import merge_caches
from edgecache.pipelines.summaries import print_summaries
from edgecache.sources.loading import load_sketches
from edgecache.store import merged
from edgecache.store.base import SketchSource
from edgecache.store.merged import MergedCache
from edgecache.store.reader import Cache
from edgecache.system.locking import OUTPUT_EXISTS_HINT, lock_directory, require_empty_output
from edgecache.system.paths import StrPath, as_path, as_paths, translate_os_errors

CachePaths = StrPath | Sequence[StrPath]  # an open cache is also path-like


@translate_os_errors()
def merge(
    caches: CachePaths,
    out: StrPath,
    *,
    map: StrPath | None = None,
    cap: int | None = None,
    sketches: StrPath | Sequence[StrPath] | None = None,
) -> MergedCache:
    """Combine `caches` into the merged cache `out`, without copying any edge map.

    Classes are joined by name, or by the class `map`: "im4sketch" or a YAML file. Each class keeps
    at most `cap` training photos. `sketches` are additional test sets. A second call with the same
    inputs returns the same merged cache.
    """
    output_directory = as_path(out)
    if not merged.is_merged(output_directory):
        require_empty_output(output_directory)
    if cap is not None and cap < 1:
        raise EdgecacheError(f"cap must be at least 1, got {cap}")
    class_map = load_class_map(os.fspath(map)) if map else ClassMap()
    sketch_sets = {path: load_sketches(path, split="test") for path in as_paths(sketches)}
    print_summaries(*sketch_sets.values())
    sketch_sources = [
        SketchSource(str(path.resolve()), sketch_set.name)
        for path, sketch_set in sketch_sets.items()
    ]
    members = _open_members(as_paths(caches))
    cache = merge_caches(members, output_directory, class_map, cap or class_map.cap, sketch_sources)
    with lock_directory(output_directory):
        if not merged.is_merged(output_directory):
            cache.save()
        elif _get_identity(merged.open(output_directory)) != _get_identity(cache):
            raise EdgecacheError(
                f"{output_directory} exists, and merges other inputs. {OUTPUT_EXISTS_HINT}"
            )
    return cache


def open_caches(caches: CachePaths) -> Cache | MergedCache:
    """Open one cache, or merge several in memory by class name. They must have labels."""
    if len(paths := as_paths(caches)) == 1:
        (cache := merged.open(paths[0])).require_labels()
        return cache
    return merge_caches(_open_members(paths), paths[0].parent, ClassMap())


def get_cache_paths(cache: Cache | MergedCache) -> list[Path]:
    """Return the paths from which `open_caches` opens `cache` again."""
    return [cache.path] if merged.is_merged(cache.path) else [m.path for m in cache.members]


def _get_identity(cache: Cache | MergedCache) -> object:
    """Return a value that is equal for merges of the same inputs."""
    return [m.path.resolve() for m in cache.members], cache.hash_entries([]), cache.sketch_sources


def _open_members(paths: Sequence[Path]) -> list[Cache]:
    if not paths:
        raise EdgecacheError("caches must name at least one cache, got none")
    for path in filter(merged.is_merged, paths):
        raise EdgecacheError(f"{path} is itself merged. Name its member caches instead.")
    return [Cache(path) for path in paths]
