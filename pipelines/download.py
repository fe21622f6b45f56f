"""`edgecache download quickdraw`: the first doodles of each word in a list."""

import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edgecache.errors import EdgecacheError, format_truncated_list
from edgecache.sources.classes import is_same_class
from edgecache.sources.datasets import quickdraw
from edgecache.sources.formats.class_lists import resolve_class_names
from edgecache.system.atomic import write_bytes
from edgecache.system.locking import lock_directory
from edgecache.system.outputs import OutputExistsError
from edgecache.system.paths import StrPath, as_path, translate_os_errors
from edgecache.system.progress import open_progress_bar

QUICKDRAW_URL = "https://storage.googleapis.com/quickdraw_dataset/full/simplified"
_WORD_LIST_URL = "https://github.com/googlecreativelab/quickdraw-dataset/blob/master/categories.txt"
_MAX_NAME_COUNT = 10_000  # each may cost a request
_PURPOSE = "word's doodles"

log = logging.getLogger(__name__)


@translate_os_errors()
def download_quickdraw(
    classes: StrPath | Sequence[str], out: StrPath, *, per_class: int = 500, url: str | None = None
) -> dict[str, int]:
    """Save the first `per_class` doodles of each of `classes` as `WORD.ndjson` in directory `out`.

    A repeated call fetches only the words that have too few doodles, and deletes none.

    Args:
        classes: The names, or a text file with one on each line.
        url: A mirror of the bucket's directory of simplified drawings.

    Returns:
        The number of doodles in `out` for each name, which is 0 if Quick, Draw! lacks it.
    """
    if per_class < 1:
        raise EdgecacheError(f"per_class must be at least 1, got {per_class}")
    names, output_directory = resolve_class_names(classes, 1, _MAX_NAME_COUNT), as_path(out)
    counts = dict.fromkeys(names, 0)
    with (
        lock_directory(output_directory),
        quickdraw.create_session() as session,
        open_progress_bar("Downloading from Quick, Draw!", len(names), "words") as advance,
    ):
        for name in names:
            if word := quickdraw.convert_to_word(name):
                file = output_directory / f"{word}.ndjson"
                counts[name] = _count_existing_records(file, name)
                if counts[name] < per_class and (
                    records := quickdraw.fetch_records(
                        session, url or QUICKDRAW_URL, word, per_class
                    )
                ):
                    _save_records(file, name, records)
                    counts[name] = len(records)
            advance(1)
    if missing_names := [name for name in names if not counts[name]]:
        listed_names = format_truncated_list(missing_names, len(missing_names))
        message = f"Quick, Draw! lacks {listed_names}. Its words are listed at {_WORD_LIST_URL}"
        if missing_names == names:
            raise EdgecacheError(message)
        log.warning("%s", message)
    return counts


def _count_existing_records(file: Path, name: str) -> int:
    """Return the number of records in `file`. Raise if it holds anything but doodles of `name`."""
    if not os.path.lexists(file):
        return 0
    record_count = 0
    with file.open("rb") as stream:
        for record_count, line in enumerate(stream, 1):  # noqa: B007
            if not is_same_class(str(quickdraw.parse_record(line).get("word")), name):
                raise OutputExistsError(file, _PURPOSE)
    return record_count


def _save_records(file: Path, name: str, records: list[dict[str, Any]]) -> None:
    """Write `records` with the label `name`. An existing `file` may only be extended."""
    if not is_same_class(str(records[0]["word"]), name):  # "The Mona Lisa" for "mona lisa"
        records = [record | {"word": name} for record in records]
    content = "".join(f"{json.dumps(r, separators=(',', ':'))}\n" for r in records).encode()
    if file.exists() and not content.startswith(file.read_bytes()):
        raise OutputExistsError(file, _PURPOSE)
    write_bytes(file, content)
