"""Parsing of lists of image paths, labels and splits: delimited text, JSON and Parquet."""

import csv
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from edgecache.errors import EdgecacheError
from edgecache.sources.domains import (
    PHOTO_NAMES,
    SKETCH_NAMES,
    Query,
    is_sketch_name,
    select_domain_values,
)
from edgecache.sources.files import Files
from edgecache.sources.formats.list_columns import Columns, find_columns
from edgecache.sources.formats.list_text import (
    IdPredicate,
    Row,
    Table,
    is_image_cell,
    split_json,
    split_text,
    tabulate_records,
)
from edgecache.sources.formats.parquet import is_table, read_metadata_rows
from edgecache.sources.inventory import Sample
from edgecache.sources.labels import (
    AmbiguousLabelError,
    clear_placeholder_labels,
    parse_label,
)

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")


class ParsedList(NamedTuple):
    samples: list[Sample]  # with paths as they are written
    inferred_heading: str | None  # of a label column that was chosen by elimination
    label_error: str | None  # why no label could be read
    has_ids: bool  # whether the paths lack their extensions
    other_domain_paths: list[str]


def read_list(files: Files, list_path: str) -> list[Sample]:
    """Return the rows of a labelled list, with paths relative to `files.root`."""
    with translate_list_errors(files, list_path):
        rows = parse_list(files.read_text(list_path))
    directory = posixpath.dirname(list_path)
    return [row._replace(path=posixpath.join(directory, row.path)) for row in rows]


def parse_list(text: str) -> list[Sample]:
    """Return the rows of a list of paths and labels. Raises ValueError, naming the line."""
    parsed = _parse_table(split_text(text, lambda _: False), Query("photo"), filter_domain=False)
    if parsed.label_error:
        raise AmbiguousLabelError(parsed.label_error)
    return parsed.samples


def parse_list_file(
    files: Files, list_path: str, query: Query, is_image_id: IdPredicate
) -> ParsedList:
    """Parse a list in any format. Call it inside `translate_list_errors`."""
    if is_table(list_path):
        records = enumerate(read_metadata_rows(files.root / list_path), 1)
        table = tabulate_records(records, is_image_id)
    else:
        is_json = list_path.lower().endswith((".json", ".jsonl", ".ndjson"))
        table = (split_json if is_json else split_text)(files.read_text(list_path), is_image_id)
    is_one_hot = posixpath.basename(list_path).lower() == "_classes.csv"  # Roboflow's
    return _parse_table(table, query, filter_domain=True, is_one_hot=is_one_hot)


@contextmanager
def translate_list_errors(files: Files, list_path: str) -> Iterator[None]:
    """Convert parse errors to an `EdgecacheError` that names the list."""
    try:
        yield
    except (ValueError, RecursionError, csv.Error) as error:
        raise EdgecacheError(f"{files.root / list_path}: {error}") from None


def _parse_table(
    table: Table, query: Query, filter_domain: bool, is_one_hot: bool = False
) -> ParsedList:
    rows = [
        row
        for row in table.rows
        if row.cells != table.header
        and (not row.cells[0].startswith("#") or _has_path_and_label(row))
    ]
    columns = find_columns(table._replace(rows=rows or table.rows), query, is_one_hot)
    if not rows:
        raise ValueError("the list must have an entry, got only headings and # comments")
    column_count, has_ids = table.count_columns(), table.id_column is not None
    samples: dict[str, Sample] = {}
    domain_by_path = {}
    for row in rows:
        sample = _parse_row(row, columns, column_count, has_ids)
        if samples.setdefault(sample.path, sample) != sample:
            raise ValueError(
                f"line {row.line_number} lists {sample.path} again, with another label or split"
            )
        if filter_domain:
            domain_by_path[sample.path] = row.get_cell(columns.domain) or _get_path_domain(sample)
    domains = set(domain_by_path.values())
    # A path such as `drawings/1.png` indicates a domain only if the list also has another domain.
    if columns.domain is not None or (len(domains) > 1 and any(map(is_sketch_name, domains))):
        domains = select_domain_values(domains, query.domain, "the list")
    other_domain_paths = [path for path, domain in domain_by_path.items() if domain not in domains]
    for path in other_domain_paths:
        del samples[path]
    return ParsedList(
        clear_placeholder_labels(list(samples.values())),
        columns.inferred_heading,
        columns.label_error,
        has_ids,
        other_domain_paths,
    )


def _has_path_and_label(row: Row) -> bool:
    """Return whether a row that starts with `#` is an entry such as `#1.jpg,cat`."""
    return len(row.cells) > 1 and is_image_cell(row.cells[0]) and not row.cells[0].startswith("# ")


def _get_path_domain(sample: Sample) -> str:
    """Return "photo", "sketch" or "", from the directory names in the sample's path."""
    names = (name for name in sample.path.split("/")[:-1] if name != sample.label)
    matches = [name.lower() for name in names if name.lower() in PHOTO_NAMES + SKETCH_NAMES]
    return ("sketch" if any(map(is_sketch_name, matches)) else "photo") if matches else ""


def _parse_row(row: Row, columns: Columns, column_count: int, has_ids: bool) -> Sample:
    line, path = f"line {row.line_number}", row.get_cell(columns.path)
    is_truncated = len(row.cells) == 1 and column_count > 1 and not row.has_trailing_cell
    if is_truncated and is_image_cell(path):
        raise ValueError(f"{line} has no label: {row.cells}")
    if is_truncated or not (path if has_ids else is_image_cell(path)):
        raise ValueError(f"{line} must have an image path and a label, got {row.cells}")
    if len(row.cells) > column_count:
        raise ValueError(f"{line} has more cells than the list's {column_count}: {row.cells}")
    try:
        label, split = parse_label(columns.get_label(row)), columns.get_split(row)
    except ValueError as error:
        raise ValueError(f"{line}: {error}") from None
    if _CONTROL_CHARACTER.search(path + (label or "")):
        raise ValueError(f"{line} has a control character: {row.cells}")
    return Sample(posixpath.normpath(path.replace("\\", "/")), label, split)
