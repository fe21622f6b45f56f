"""Comparing a cache with its source, and rejecting updates that would lose stored maps."""

import logging
import os
import zlib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from edgecache.errors import EdgecacheError, format_truncated_list
from edgecache.pipelines.extract.photos import DecodedPhoto, decode_photo
from edgecache.sources.formats.unlabelled import UNLABELLED_HINT
from edgecache.sources.inventory import NO_LABEL
from edgecache.sources.photo_set import UNLABELLED_CLASS, PhotoSet
from edgecache.store.shard import FileStamp, ShardMetadata, SkippedPhoto
from edgecache.system.locking import OUTPUT_EXISTS_HINT
from edgecache.system.plurals import format_count

# More removed or unreadable photos than this usually indicate an accident.
MAX_REMOVED_WITHOUT_PRUNE = 5

log = logging.getLogger(__name__)


class SourceChanges:
    """The differences between `photo_set` and the existing shards.

    Call `find_changed_paths` for every shard, then `validate_removals` before writing anything.
    """

    def __init__(self, photo_set: PhotoSet, prune: bool) -> None:
        self.photo_set, self.prune = photo_set, prune
        self.deleted_paths: set[str] = set()  # listed by the source, but deleted from disk
        self._unlisted: dict[str, tuple[str, FileStamp]] = {}  # by path: class name and stamp
        self._unreadable: list[SkippedPhoto] = []
        self._retained_classes: set[str] = set()
        self._previous_source: str | None = None  # only if it differs from the current source
        self._has_unchanged_photo = False
        self._stored_classes: set[str] = set()

    def find_changed_paths(self, metadata: ShardMetadata) -> set[str]:
        """Return the paths of a shard's listed photos whose rows must be computed or dropped."""
        longer_side, changed_paths = metadata.header.longer_side, set()
        if metadata.header.source != self.photo_set.source:
            self._previous_source = metadata.header.source
        self._stored_classes.update(metadata.classes[label] for label in set(metadata.labels))
        stamps = map(FileStamp._make, metadata.stamps.tolist())
        for path, label, stamp in zip(metadata.paths, metadata.labels, stamps, strict=True):
            if path not in self.photo_set.photos:
                self._unlisted[path] = metadata.classes[label], stamp
                continue
            self._retained_classes.add(metadata.classes[label])
            if self._is_unchanged(path, stamp):
                self._has_unchanged_photo = True
            elif isinstance(photo := decode_photo(self.photo_set, path, longer_side), DecodedPhoto):
                changed_paths.add(path)
            elif self.prune and self._is_deleted(path):
                changed_paths.add(path)
                self.deleted_paths.add(path)
            else:
                self._unreadable.append(photo)
        skipped_paths = (path for path, _ in metadata.skipped if path in self.photo_set.photos)
        retries = (decode_photo(self.photo_set, path, longer_side) for path in skipped_paths)
        return changed_paths | {photo.path for photo in retries if isinstance(photo, DecodedPhoto)}

    def validate_removals(
        self, cache_directory: Path, new_paths: Iterable[str], adds_entries: bool
    ) -> None:
        """Raise `EdgecacheError` if the update would probably lose maps by accident.

        A photo whose content is at one of `new_paths` counts as moved, not as removed.
        """
        sizes = {stamp.size for _, stamp in self._unlisted.values()}
        new_contents = self._compute_content_keys(new_paths, sizes)
        removed = {
            path: class_name
            for path, (class_name, stamp) in self._unlisted.items()
            if (stamp.size, stamp.crc32) not in new_contents
        }
        self._require_same_source(cache_directory, len(removed))
        self._require_mounted_symlinks(cache_directory, removed)
        self._validate_labelling(cache_directory, removed)
        self._validate_unreadable(cache_directory, adds_entries)
        self._validate_removed(cache_directory, removed)

    def _require_same_source(self, cache_directory: Path, removed_count: int) -> None:
        """Accept a source at a new path only if it shares photos with the previous one."""
        is_majority_moved = 2 * removed_count < len(self._unlisted)
        shares_photos = self._has_unchanged_photo or self._unreadable or is_majority_moved
        if self._previous_source and not shares_photos:
            raise EdgecacheError(
                f"{cache_directory} was made from other photos, those in {self._previous_source}. "
                f"{OUTPUT_EXISTS_HINT}"
            )

    def _require_mounted_symlinks(self, cache_directory: Path, paths: Iterable[str]) -> None:
        """Raise if a parent of `paths` is a symlink to a missing or empty directory.

        The source lists no photo behind an unmounted symlink, although none was deleted.
        """
        parents = {parent for path in paths for parent in Path(path).parents[:-1]}
        for link in sorted(self.photo_set.files.root / parent for parent in parents):
            if link.is_symlink() and not (link.is_dir() and any(link.iterdir())):
                raise EdgecacheError(
                    f"{link} is a symlink whose target {os.readlink(link)} is missing or empty, as "
                    f"on an unmounted disk, and {cache_directory} has photos from there. Nothing "
                    "was changed. Mount the disk; or, to drop those photos, delete the symlink."
                )

    def _validate_labelling(self, cache_directory: Path, removed: Collection[str]) -> None:
        """Raise if the cache would lose its labels, or the photos that a new label file omits."""
        source = self.photo_set.source
        if any(self._stored_classes) and not (self.photo_set.has_labels or self.prune):
            raise EdgecacheError(
                f"{cache_directory} has labels, and none were read from {source}. Nothing was "
                "changed. Restore the label file or the class directories; or, to drop the labels, "
                "pass --prune."
            )
        left_out = set(self.photo_set.summary.excluded_paths.get(NO_LABEL, ())) & set(removed)
        if left_out and UNLABELLED_CLASS in self._stored_classes and not self.prune:
            classes = format_truncated_list(self.photo_set.classes, 3)
            raise EdgecacheError(
                f"{cache_directory} has unlabelled photos, and {source} now has classes "
                f"({classes}) that leave out {format_count(len(left_out), 'photo')}. Nothing was "
                f"changed. To keep every photo, {UNLABELLED_HINT}; to drop those, pass --prune."
            )

    def _validate_unreadable(self, cache_directory: Path, adds_entries: bool) -> None:
        """Warn of unreadable photos. Raise if there are many, or if a new entry needs them."""
        if not self._unreadable:
            return
        examples = format_truncated_list([f"{p} ({reason})" for p, reason in self._unreadable], 3)
        count = format_count(len(self._unreadable), "photo")
        message = f"{cache_directory} has {count} that can no longer be read: {examples}."
        if adds_entries or (len(self._unreadable) > MAX_REMOVED_WITHOUT_PRUNE and not self.prune):
            raise EdgecacheError(
                f"{message} Nothing was changed. Restore them; or remove them from "
                f"{self.photo_set.source}, and pass --prune."
            )
        log.warning("%s Their stored maps are kept.", message)

    def _validate_removed(self, cache_directory: Path, removed: Mapping[str, str]) -> None:
        """Require `prune` if `removed` (class names by path) has many photos or an entire class."""
        moved_classes = {name for path, (name, _) in self._unlisted.items() if path not in removed}
        remaining_classes = self._retained_classes | moved_classes | set(self.photo_set.classes)
        removed_classes = sorted(set(removed.values()) - remaining_classes - {UNLABELLED_CLASS})
        if not self.prune and (removed_classes or len(removed) > MAX_REMOVED_WITHOUT_PRUNE):
            names = format_truncated_list(removed_classes)
            detail = f", including all of {names}" if removed_classes else ""
            raise EdgecacheError(
                f"{cache_directory} has {format_count(len(removed), 'photo')} no longer in "
                f"{self.photo_set.source}{detail}: {format_truncated_list(list(removed), 3)}. "
                "Nothing was changed. To drop them, pass --prune."
            )
        if removed:
            examples = format_truncated_list(list(removed), MAX_REMOVED_WITHOUT_PRUNE)
            log.warning("Dropping %s, no longer in the source.", examples)

    def _is_unchanged(self, path: str, stamp: FileStamp) -> bool:
        try:
            size, version = self.photo_set.files.get_size_and_version(path)
            # Copying a data set changes every modification time, so also compare the content.
            return size == stamp.size and (
                version == stamp.version
                or zlib.crc32(self.photo_set.files.read(path)) == stamp.crc32
            )
        except OSError:
            return False

    def _is_deleted(self, path: str) -> bool:
        """Return True if only the file is missing.

        A dangling symlink or a missing parent directory may instead be an unmounted disk.
        """
        file = self.photo_set.files.root / path
        return file.parent.is_dir() and not os.path.lexists(file)

    def _compute_content_keys(self, paths: Iterable[str], sizes: set[int]) -> set[tuple[int, int]]:
        """Return (size, CRC-32) for each of `paths` whose size in bytes is among `sizes`."""
        keys, files = set(), self.photo_set.files
        for path in paths if sizes else ():
            with suppress(OSError):
                if (size := files.get_size_and_version(path)[0]) in sizes:
                    keys.add((size, zlib.crc32(files.read(path))))
        return keys
