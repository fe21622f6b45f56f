"""Saving the sketches that users label on the page, as input for `edgecache adapt`."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from edgecache.errors import BadImageError, EdgecacheError
from edgecache.pipelines.report.inline import encode_data_uri
from edgecache.sketches.decoding.input_formats import decode_sketch
from edgecache.sketches.views import Views
from edgecache.system.atomic import atomic_write
from edgecache.system.locking import try_lock

MAX_COLLECTION_BYTES = 256 << 20
_MAX_RECORD_BYTES = 2 << 20
_CANVAS_SIZE = 768  # pixels, as in index.html
_IMAGE_VIEW = Views(scales=(), picture="cleaned")
_ID_DIGITS = 32
_LOCK_TIMEOUT_SECONDS = 5


def render_image(content: bytes) -> np.ndarray:
    """Render the sketch file `content` dark on white, as uint8 RGB of the page's canvas size."""
    return _IMAGE_VIEW.render(content, _CANVAS_SIZE)[0]


def _encode_sketch_fields(content: bytes) -> dict[str, object]:
    """Return the strokes of `content`, or its image re-rendered, which removes its metadata."""
    image, decoded = render_image(content), decode_sketch(content, _CANVAS_SIZE)
    if isinstance(decoded, list):
        return {"drawing": [stroke.T.tolist() for stroke in decoded]}
    return {"image": encode_data_uri(image)}


class Collection:
    """A file of Quick, Draw! records, in which each sketch appears at most once.

    A record's `key_id` is a hash of its sketch. The file is the only state, so several processes
    can share it, and it is created again if it is moved.
    """

    def __init__(self, directory: Path) -> None:
        self.file = directory / "drawings.ndjson"
        with self._lock_file():  # an unwritable directory fails at startup
            pass

    def add(self, content: bytes, label: str) -> str:
        """Save the sketch file `content`, or replace its label, and return its ID.

        Raises `BadImageError` if the sketch is empty or unreadable.
        """
        fields = _encode_sketch_fields(content)
        sketch_id = hashlib.sha256(json.dumps(fields).encode()).hexdigest()[:_ID_DIGITS]
        record = json.dumps({"word": label, **fields, "key_id": sketch_id}).encode()
        if len(record) > _MAX_RECORD_BYTES:
            raise BadImageError("the drawing", f"its record is over {_MAX_RECORD_BYTES >> 20} MiB")
        with self._lock_file():
            if (existing_record := self._find_record(sketch_id)) is None:
                self._append_record(record)
            elif existing_record != record:
                self._replace_record(existing_record, record)
        return sketch_id

    def remove(self, sketch_id: str) -> bool:
        """Delete the sketch with this ID, and return whether it was in the file."""
        with self._lock_file():
            if record := self._find_record(sketch_id):
                self._replace_record(record, b"")
        return record is not None

    @contextmanager
    def _lock_file(self) -> Iterator[None]:
        """Create the file if it is missing, and exclude other processes' writes."""
        self.file.parent.mkdir(parents=True, exist_ok=True)
        lock_file = self.file.with_name(f".{self.file.name}.lock")
        with try_lock(lock_file, _LOCK_TIMEOUT_SECONDS) as acquired:
            if not acquired:
                raise EdgecacheError("another process has locked the collection")
            self.file.open("ab").close()
            yield

    def _iter_records(self) -> Iterator[bytes]:
        with self.file.open("rb") as file:
            yield from filter(None, map(bytes.strip, file))

    def _find_record(self, sketch_id: str) -> bytes | None:
        # The ID is the last field, so a record that a full disk has truncated does not match.
        suffix = json.dumps({"key_id": sketch_id}).encode().removeprefix(b"{")
        return next((record for record in self._iter_records() if record.endswith(suffix)), None)

    def _append_record(self, record: bytes) -> None:
        with self.file.open("ab") as file:
            if file.tell() + len(record) >= MAX_COLLECTION_BYTES:
                raise EdgecacheError(f"the collection is full, at {MAX_COLLECTION_BYTES >> 20} MiB")
            # The newline comes first, in case a full disk has truncated the previous record.
            file.write(b"\n" + record)

    def _replace_record(self, old_record: bytes, new_record: bytes) -> None:
        """Rewrite the file atomically, with its permissions. An empty `new_record` is omitted."""
        records = (new_record if item == old_record else item for item in self._iter_records())
        with atomic_write(self.file.resolve()) as file:
            shutil.copymode(self.file, file.name)
            file.writelines(b"\n" + record for record in records if record)
