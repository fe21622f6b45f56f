"""The last step of an extraction: save the index, check the result, and delete temporary files."""

from dataclasses import replace
from pathlib import Path

from edgecache.errors import EdgecacheError, format_truncated_list
from edgecache.pipelines.partition import remove_claim_files
from edgecache.sources.photo_set import PhotoSet
from edgecache.store.index import (
    UNFINISHED_NAME,
    Index,
    build_index,
    is_index_current,
    read_saved_index,
    save_index,
)
from edgecache.store.shard import find_shards
from edgecache.system.atomic import remove_partial_files

# An extraction fails if its unreadable photos exceed both limits.
_MAX_SKIPPED_COUNT = 20
_MAX_SKIPPED_FRACTION = 0.05
_RETRY_HINT = "The finished shards are kept: repair or remove the files, and run this again."


def finalize_cache(directory: Path, photo_set: PhotoSet) -> None:
    """Mark the cache as complete. Every shard of `photo_set` must be in `directory`."""
    _validate_skipped_photos(_update_index(directory, photo_set), photo_set)
    remove_partial_files(directory, "shard_*")
    remove_claim_files(directory, "shard_*")
    (directory / UNFINISHED_NAME).unlink(missing_ok=True)


def _update_index(directory: Path, photo_set: PhotoSet) -> Index:
    shards, saved = list(find_shards(directory).values()), read_saved_index(directory)
    index = saved if saved and is_index_current(saved, shards) else build_index(shards)
    # The index records the current source, so that moving the photos rewrites no shard.
    header = replace(
        index.header,
        dataset=photo_set.name,
        source=photo_set.source,
        has_sketches=photo_set.has_sketches,
    )
    if index is not saved or header != index.header:
        save_index(directory, replace(index, header=header))
    return index


def _validate_skipped_photos(index: Index, photo_set: PhotoSet) -> None:
    skipped_count, photo_count = len(index.skipped), len(photo_set.photos)
    if skipped_count > max(_MAX_SKIPPED_COUNT, _MAX_SKIPPED_FRACTION * photo_count):
        examples = format_truncated_list(
            [f"{path} ({reason})" for path, reason in index.skipped], 3
        )
        raise EdgecacheError(
            f"{skipped_count:,} of {photo_count:,} photos are unreadable: {examples}. {_RETRY_HINT}"
        )
    if empty_classes := sorted(set(photo_set.classes) - set(index.classes)):
        names = format_truncated_list(empty_classes) or photo_set.source
        raise EdgecacheError(f"no readable photo is left in: {names}. {_RETRY_HINT}")
