"""Assembling the content of a shard from newly computed rows and existing rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edgecache.errors import EdgecacheError, format_truncated_list
from edgecache.pipelines.extract.compression import CompressedBatch, compute_histogram
from edgecache.pipelines.extract.plan import Plan, ShardTask
from edgecache.sources.photo_set import PhotoSet
from edgecache.store.footer import compute_checksum, read_stored_checksum
from edgecache.store.header import Entry
from edgecache.store.index import read_saved_index
from edgecache.store.shard import (
    FileStamp,
    ShardMetadata,
    SkippedPhoto,
    decompress_chunk,
    read_chunks,
    read_metadata,
)


class _Row(NamedTuple):
    """The stored data of one photo."""

    stamp: FileStamp
    original_size: tuple[int, int]
    size: tuple[int, int]
    chunks: dict[str, bytes]  # by entry


def assemble_shard(
    task: ShardTask,
    plan: Plan,
    photo_set: PhotoSet,
    batches: list[CompressedBatch],
    skipped: list[SkippedPhoto],
    precisions: Mapping[str, str],
) -> tuple[ShardMetadata, dict[str, list[bytes]]]:
    """Return the metadata and the chunks of `task.shard`, as `write_shard` takes them.

    `batches` and `skipped` are the results for `task.paths_to_read`; a skipped photo keeps its
    existing row. `precisions` names the numeric type in which each entry was computed.
    """
    existing, existing_rows = _read_rows(task) if task.reuses_rows else (None, {})
    new_rows = {
        photo.path: _Row(photo.stamp, photo.original_size, photo.size, batch.chunks[photo.path])
        for batch in batches
        for photo in batch.photos
    }
    rows = {
        path: row
        for path in task.paths
        if (row := _merge_rows(existing_rows.get(path), new_rows.get(path)))
        and path not in plan.deleted_paths
    }
    _require_no_data_loss(task, plan, rows, skipped)

    entries = (existing.header.entries if existing else {}) | plan.header.entries
    entries = {n: e for n, e in entries.items() if all(n in row.chunks for row in rows.values())}
    header, computed = replace(plan.header, entries=entries), plan.get_entries(task)
    histograms = {}
    for name in header.detectors:
        if existing and existing.paths == list(rows) and not (new_rows and name in computed):
            histograms[name] = existing.histograms[name]
            continue
        copied = [row for path, row in rows.items() if path not in new_rows or name not in computed]
        terms = [batch.histograms[name] for batch in batches if name in computed]
        terms += [_compute_row_histogram(row, name, entries[name]) for row in copied]
        histograms[name] = sum(terms, np.zeros(256, np.int64))

    classes = photo_set.classes
    label_by_class = {name: label for label, name in enumerate(classes)}
    skip_reasons = dict([*(existing.skipped if existing else ()), *skipped])
    metadata = ShardMetadata(
        header,
        classes,
        list(rows),
        labels=np.array([label_by_class[photo_set.photos[path]] for path in rows]),
        splits=np.array([path in plan.validation_paths for path in rows]),
        sizes=np.reshape([row.size for row in rows.values()], (-1, 2)),
        original_sizes=np.reshape([row.original_size for row in rows.values()], (-1, 2)),
        stamps=np.reshape([row.stamp for row in rows.values()], (-1, 3)),
        skipped=[SkippedPhoto(path, skip_reasons[path]) for path in task.paths if path not in rows],
        histograms=histograms,
        precisions=dict(existing.precisions) if existing else {},
    )
    has_copied_rows = existing and not rows.keys() <= new_rows.keys()
    for name in precisions.keys() & computed.keys() if new_rows else ():
        previous = (metadata.precisions.get(name) or ["unknown"]) if has_copied_rows else []
        metadata.precisions[name] = sorted({*previous, precisions[name]})
    return metadata, {name: [row.chunks[name] for row in rows.values()] for name in entries}


def _merge_rows(existing: _Row | None, new: _Row | None) -> _Row | None:
    """Prefer `new`. If the photo's content is unchanged, keep the other entries of `existing`."""
    if existing and new and existing.stamp.crc32 == new.stamp.crc32:
        return existing._replace(chunks=existing.chunks | new.chunks)
    return new or existing


def _read_rows(task: ShardTask) -> tuple[ShardMetadata, dict[str, _Row]]:
    """Return the metadata of `task.shard`, and its rows by path, without outdated entries."""
    shard = task.shard
    # Damaged rows must not be copied, since the new shard's checksum would validate them.
    if read_stored_checksum(shard) != compute_checksum(shard):
        raise EdgecacheError(f"{shard} is damaged. Run `edgecache verify --repair` first.")
    metadata = read_metadata(shard)
    names = [name for name in metadata.header.entries if name not in task.outdated_entries]
    chunks = {name: read_chunks(shard, name) for name in names}
    columns = metadata.stamps.tolist(), metadata.original_sizes.tolist(), metadata.sizes.tolist()
    rows = [
        _Row(FileStamp(*stamp), original_size, size, {name: chunks[name][i] for name in chunks})
        for i, (stamp, original_size, size) in enumerate(zip(*columns, strict=True))
    ]
    return metadata, dict(zip(metadata.paths, rows, strict=True))


def _require_no_data_loss(
    task: ShardTask, plan: Plan, rows: dict[str, _Row], skipped: list[SkippedPhoto]
) -> None:
    """Raise if a row is incomplete, or if replacing a damaged shard would drop a stored photo."""
    entry_names = plan.header.entries.keys()
    lost_paths = [path for path, row in rows.items() if not row.chunks.keys() >= entry_names]
    if task.file_version and not task.reuses_rows:  # a damaged shard is still mostly readable
        index = read_saved_index(task.shard.parent)
        never_stored = {path for path, _ in index.skipped} if index else set()
        lost_paths += [path for path, _ in skipped if path not in never_stored]
    if lost_paths:
        raise EdgecacheError(
            f"{task.shard} was not rewritten: {format_truncated_list(lost_paths, 3)} cannot be "
            "read, or changed during the extraction."
        )


def _compute_row_histogram(row: _Row, name: str, entry: Entry) -> np.ndarray:
    height, width = row.size
    return compute_histogram(decompress_chunk(row.chunks[name], entry.shape)[:height, :width])
