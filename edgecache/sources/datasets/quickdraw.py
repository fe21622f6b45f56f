"""Fetching the start of a word's file in the Quick, Draw! bucket, by HTTP range requests."""

import json
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from http import HTTPStatus
from itertools import islice
from typing import Any
from urllib.parse import quote

import requests
from requests.adapters import HTTPAdapter, Retry

from edgecache.errors import EdgecacheError
from edgecache.sources.classes import normalize_class_name

# Every other word is in lower case, with spaces.
_IRREGULAR_WORDS = {
    "t shirt": "t-shirt",
    "teddy bear": "teddy-bear",
    "eiffel tower": "The Eiffel Tower",
    "great wall of china": "The Great Wall of China",
    "mona lisa": "The Mona Lisa",
}
_WORD_PATTERN = re.compile(r"[a-z]+(?: [a-z]+){0,4}")
_MAX_WORD_LENGTH = 40
_TYPICAL_LINE_BYTES = 600
_MIN_RANGE_BYTES, _MAX_RANGE_BYTES = 16 << 10, 8 << 20
_MAX_LINE_BYTES = 1 << 20
_TIMEOUT_SECONDS = 60
_RETRY = Retry(
    total=3, backoff_factor=1, status_forcelist=(429, 500, 502, 503, 504), raise_on_status=False
)


def convert_to_word(class_name: str) -> str | None:
    """Return `class_name` as Quick, Draw! would spell it, or None if no word is spelled so."""
    key = normalize_class_name(class_name).removeprefix("the ")
    if len(key) > _MAX_WORD_LENGTH or not _WORD_PATTERN.fullmatch(key):
        return None
    return _IRREGULAR_WORDS.get(key, key)


def create_session() -> requests.Session:
    """Return a session that retries failed connections and server errors."""
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
    return session


def fetch_records(
    session: requests.Session, base_url: str, word: str, max_count: int
) -> list[dict[str, Any]] | None:
    """Return the first `max_count` records of `word`, or None if `base_url` has no such file."""
    url = f"{base_url.rstrip('/')}/{quote(word)}.ndjson"
    range_bytes = min(max(max_count * _TYPICAL_LINE_BYTES, _MIN_RANGE_BYTES), _MAX_RANGE_BYTES)
    try:
        with closing(_iter_blocks(session, url, range_bytes)) as blocks:
            records = list(map(parse_record, islice(_split_lines(blocks), max_count)))
    except requests.RequestException as error:
        status = None if error.response is None else error.response.status_code
        if status == HTTPStatus.NOT_FOUND:
            return None
        reason = f"HTTP {status}" if status else type(error).__name__
        raise EdgecacheError(
            f"could not download {url} ({reason}). The same command resumes the download."
        ) from None
    if not (records and all(records)):
        raise EdgecacheError(f"{url} sent something other than Quick, Draw! records")
    return records


def parse_record(line: bytes) -> dict[str, Any]:
    """Return the Quick, Draw! record in `line`, or an empty dictionary if it is none."""
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(line), dict) and {"word", "drawing"} <= record.keys():
            return record
    return {}


def _iter_blocks(
    session: requests.Session, url: str, range_bytes: int
) -> Generator[bytes, None, None]:
    """Yield the content of `url`, and request each range only when it is needed."""
    offset = 0
    while True:
        headers = {
            "Range": f"bytes={offset}-{offset + range_bytes - 1}",
            "Accept-Encoding": "identity",
        }
        with session.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
            if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return
            response.raise_for_status()
            if response.status_code != HTTPStatus.PARTIAL_CONTENT:  # the server ignores ranges
                for block in response.iter_content(_MIN_RANGE_BYTES):
                    yield block[offset:]
                    offset = max(offset - len(block), 0)
                return
            block = response.content
        if not block:
            return
        offset += len(block)
        yield block


def _split_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the non-blank lines in `blocks`. A line over `_MAX_LINE_BYTES` is cut, and the last."""
    remainder = b""
    for block in blocks:
        *lines, remainder = (remainder + block).split(b"\n")
        yield from filter(bytes.strip, lines)
        if len(remainder) > _MAX_LINE_BYTES:
            break
    if remainder.strip():
        yield remainder
