"""Planning which shards to write, from the photos and the existing shards.

A plan depends on nothing else, so a resumed run, or each of several processes, writes the same
shards as one uninterrupted run.
"""

import itertools
import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from edgecache.errors import EdgecacheError
from edgecache.pipelines.extract.changes import SourceChanges
from edgecache.sources.photo_set import PhotoSet
from edgecache.store.header import Entry, Header
from edgecache.store.shard import (
    VALIDATION_SPLIT,
    ShardMetadata,
    get_shard_path,
    read_header,
    read_metadata,
)

_TARGET_SHARD_COUNT = 8  # so that a killed run loses little work
_MIN_DEFAULT_SHARD_SIZE = 64
_MAX_DEFAULT_SHARD_SIZE = 2048  # about 200 MB
_DISPLAYED_HASH_DIGITS = 12

FileVersion = tuple[int, int]  # inode and modification time


@dataclass(frozen=True)
class ShardTask:
    """One shard to create or to rewrite."""

    shard: Path
    paths: list[str]  # every photo that belongs in the shard
    paths_to_read: list[str]  # the rows of the other photos are copied from the existing shard
    entry_names: list[str] | None = None  # to compute for `paths_to_read`; None for all entries
    reuses_rows: bool = False  # whether the shard exists and is undamaged
    file_version: FileVersion | None = None  # of the shard at planning time, if it existed
    outdated_entries: Collection[str] = ()  # whose existing rows must not be copied

    def is_done(self) -> bool:
        """Return True if any process has written the shard since this task was planned."""
        return _get_file_version(self.shard) != self.file_version


@dataclass(frozen=True)
class Plan:
    """The work that remains to make a cache match its source."""

    header: Header
    tasks: dict[int, ShardTask]  # by shard index
    validation_paths: frozenset[str]
    deleted_paths: Collection[str]  # listed by the source, but deleted from disk

    def get_entries(self, task: ShardTask) -> dict[str, Entry]:
        """Return the entries that `task` computes."""
        return {name: self.header.entries[name] for name in task.entry_names or self.header.entries}


def choose_shard_size(photo_count: int) -> int:
    """Return the power of two that gives four to eight shards, within the default size limits."""
    shard_size = 1 << (photo_count // _TARGET_SHARD_COUNT).bit_length()
    return min(_MAX_DEFAULT_SHARD_SIZE, max(_MIN_DEFAULT_SHARD_SIZE, shard_size))


def make_plan(
    photo_set: PhotoSet,
    directory: Path,
    requested_header: Header,
    existing_shards: dict[int, Path],
    prune: bool,
    replaced_entries: Collection[str] = (),
) -> Plan:
    """Plan the update of the cache in `directory`, or raise if it would lose or mix data.

    `requested_header` has the entries that this run can compute. `existing_shards` are the
    undamaged shards by index. Stored maps of `replaced_entries` may differ from the requested ones.
    """
    source_indices = {path: index for index, path in enumerate(photo_set.photos)}
    changes = SourceChanges(photo_set, prune)
    was_validation: dict[str, bool] = {}  # for each photo that has a row
    assigned_paths: set[str] = set()
    headers: list[Header] = []
    outdated_entries = _find_outdated_entries(existing_shards, requested_header, replaced_entries)
    tasks = {}
    for shard_index, shard in existing_shards.items():
        file_version, metadata = _get_file_version(shard), read_metadata(shard)
        _require_compatible(shard, metadata.header, requested_header, replaced_entries)
        # Outdated entries are planned as if they were missing.
        outdated = outdated_entries.get(shard_index, ())
        entries = {name: e for name, e in metadata.header.entries.items() if name not in outdated}
        headers.append(replace(metadata.header, entries=entries))
        is_validation = (metadata.splits == VALIDATION_SPLIT).tolist()
        was_validation |= zip(metadata.paths, is_validation, strict=True)
        stored_paths = [*metadata.paths, *(photo.path for photo in metadata.skipped)]
        paths = [p for p in stored_paths if p in source_indices and p not in assigned_paths]
        paths.sort(key=source_indices.__getitem__)
        assigned_paths.update(paths)
        changed = changes.find_changed_paths(metadata)
        missing_entries = [n for n in requested_header.entries if n not in entries]
        if missing_entries:
            paths_to_read = [path for path in paths if path in changed or path in was_validation]
        elif (
            changed
            or len(paths) < len(stored_paths)
            or not _are_labels_current(metadata, photo_set)
        ):
            paths_to_read = [path for path in paths if path in changed]
        else:
            continue
        tasks[shard_index] = ShardTask(
            shard,
            paths,
            paths_to_read,
            entry_names=missing_entries if missing_entries and not changed else None,
            reuses_rows=True,
            file_version=file_version,
            outdated_entries=outdated,
        )

    existing_entries = _intersect_entries(headers)
    new_paths = [path for path in photo_set.photos if path not in assigned_paths]
    adds_entries = not requested_header.entries.keys() <= existing_entries.keys()
    changes.validate_removals(directory, new_paths, adds_entries)
    shard_count = max(header.shard_count for header in [requested_header, *headers])
    for shard_index, paths in _assign_new_shards(
        new_paths, set(existing_shards), shard_count, requested_header.shard_size
    ):
        shard = get_shard_path(directory, shard_index)
        tasks[shard_index] = ShardTask(shard, paths, paths, file_version=_get_file_version(shard))
    header = replace(
        requested_header,
        # Existing entries keep their order and their description.
        entries=existing_entries | requested_header.entries | existing_entries,
        shard_count=max([shard_count, *(shard_index + 1 for shard_index in tasks)]),
    )
    validation_paths = photo_set.select_validation_paths(was_validation)
    return Plan(header, dict(sorted(tasks.items())), validation_paths, changes.deleted_paths)


def _find_outdated_entries(
    shards: dict[int, Path], requested_header: Header, replaced_entries: Collection[str]
) -> dict[int, list[str]]:
    """Return the names of the `replaced_entries` to compute again, by shard index.

    Shards that already have the requested entry are kept, so an interrupted replacement resumes. If
    all have it, a plug-in still runs again: its hash omits the functions and files that it uses.
    """
    headers = {i: read_header(shard) for i, shard in shards.items()} if replaced_entries else {}
    outdated_entries = defaultdict(list)
    for name in replaced_entries:
        entry = requested_header.entries[name]
        indices = [index for index, header in headers.items() if header.entries.get(name) != entry]
        for index in indices or (headers if "import_path" in entry.settings else ()):
            outdated_entries[index].append(name)
    return outdated_entries


def _get_file_version(shard: Path) -> FileVersion | None:
    try:
        status = os.stat(shard)
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns


def _intersect_entries(headers: list[Header]) -> dict[str, Entry]:
    """Return the entries of the first of `headers` whose names all of them have."""
    entries = headers[0].entries if headers else {}
    return {name: e for name, e in entries.items() if all(name in h.entries for h in headers)}


def _assign_new_shards(
    paths: list[str], existing_indices: set[int], shard_count: int, shard_size: int
) -> Iterator[tuple[int, list[str]]]:
    """Split `paths` among the lowest unused shard indices.

    Every gap below `shard_count` is filled, with an empty shard if no photos remain.
    """
    groups = [paths[start : start + shard_size] for start in range(0, len(paths), shard_size)]
    gap_count = len(set(range(shard_count)) - existing_indices)
    groups += [[]] * (gap_count - len(groups))
    unused_indices = (index for index in itertools.count() if index not in existing_indices)
    return zip(unused_indices, groups, strict=False)


def _require_compatible(
    shard: Path, existing: Header, requested: Header, replaced_entries: Collection[str]
) -> None:
    """Raise if `shard`, whose header is `existing`, has other settings than `requested`."""
    comparisons: list[tuple[str, object, object, str]] = [
        ("--size", existing.longer_side, requested.longer_side, ""),
        ("--shard-size", existing.shard_size, requested.shard_size, ""),
        ("--bits", existing.bits, requested.bits, ""),
    ]
    for name in _intersect_entries([existing, requested]):
        if name in replaced_entries:
            continue
        old, new = existing.entries[name], requested.entries[name]
        old_hash, new_hash = (e.weights_sha256[:_DISPLAYED_HASH_DIGITS] for e in (old, new))
        hint = f" To compute its maps again, pass --replace {name}." if old.kind == "edges" else ""
        comparisons += [
            (f"{name} weights", old_hash, new_hash, hint),
            (f"{name} settings", old.comparable_settings, new.comparable_settings, hint),
        ]
    for setting, existing_value, requested_value, hint in comparisons:
        if existing_value != requested_value:
            raise EdgecacheError(
                f"{shard} was made with {setting} {existing_value}, not {requested_value}, and a "
                f"cache cannot mix the two. Use the existing value, or choose another --out.{hint}"
            )


def _are_labels_current(metadata: ShardMetadata, photo_set: PhotoSet) -> bool:
    """Return True if the shard's classes, and any official split, match those of `photo_set`."""
    official_paths = photo_set.validation_paths
    return all(
        photo_set.photos[path] == metadata.classes[label]
        and (official_paths is None or (path in official_paths) == (split == VALIDATION_SPLIT))
        for path, label, split in zip(metadata.paths, metadata.labels, metadata.splits, strict=True)
    )
