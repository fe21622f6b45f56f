"""A reader of class name lists, as a text editor or a spreadsheet saves them."""

import csv
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from edgecache.errors import EdgecacheError
from edgecache.sources.classes import find_canonical_spellings, normalize_class_name
from edgecache.sources.files import Files
from edgecache.system.paths import StrPath, as_path

MAX_FILE_BYTES = 4 << 20
_SEPARATORS = "\t;,"  # in order of precedence
_IGNORED_LINE_PREFIXES = ("#", "sep=", "```")  # a comment, Excel's hint, a Markdown fence
_CLASS_HEADING = re.compile(r"class(?:es| names?)?|categor(?:y|ies)")
_GENERIC_HEADING = re.compile(r"(?:label|word|name)s?")  # these are also plausible class names
_MAX_TITLE_LINES = 10
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")
_QUOTED_TEXT = re.compile(r'"[^"]*"')


class _Line(NamedTuple):
    line_number: int
    text: str
    follows_blank_line: bool


def resolve_class_names(
    classes: StrPath | Sequence[str], min_count: int, max_count: int
) -> list[str]:
    """Return the names `classes`, or those in that file, in order and with one spelling each."""
    if isinstance(classes, str | os.PathLike):
        classes = read_class_names(as_path(classes))
    spellings = find_canonical_spellings(name.strip() for name in classes if name.strip())
    names = list(dict.fromkeys(spellings.values()))
    if not min_count <= len(names) <= max_count:
        raise EdgecacheError(
            f"classes must have {min_count} to {max_count:,} names, got {len(names)}"
        )
    return names


def read_class_names(path: Path) -> list[str]:
    """Return the class names in the text file `path`, in order.

    The file has one name on each line, one line of separated names, or a table with a heading such
    as "class". Blank lines, `#` comments, and a title above the heading are skipped.
    """
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise EdgecacheError(f"{path} must be at most {MAX_FILE_BYTES:,} bytes, got {size:,}")
    text = Files(path.parent).read_text(path.name).removeprefix("\ufeff")
    try:
        return _parse_lines(_list_content_lines(text))
    except ValueError as error:
        raise EdgecacheError(f"{path}: {error}") from None


def _list_content_lines(text: str) -> list[_Line]:
    lines, follows_blank_line = [], False
    for line_number, line in enumerate(text.splitlines(), 1):
        if match := _CONTROL_CHARACTER.search(line):
            raise ValueError(
                f"line {line_number} must be text, got the control character {match[0]!r}"
            )
        is_blank = not line.strip().strip(f'{_SEPARATORS} "')
        if not (is_blank or line.lstrip().startswith(_IGNORED_LINE_PREFIXES)):
            lines.append(_Line(line_number, line.strip(" "), follows_blank_line))
        follows_blank_line = is_blank
    return lines


def _parse_lines(lines: list[_Line]) -> list[str]:
    if len(lines) == 1 and len(names := _split_names(lines[0])) > 1:
        return names
    header_index = _find_header(lines)
    if header_index is None:
        return list(map(_parse_single_name, lines))
    header, *rows = lines[header_index:]
    if separator := _find_separator(header):
        return _read_column(header, rows, separator)
    # A one-column CSV with semicolons as separators does not quote "crane, bird".
    if any(_find_separator(row) is None for row in rows):
        return [_parse_single_name(row, separators="\t;") for row in rows]
    return list(map(_parse_single_name, rows))


def _find_header(lines: list[_Line]) -> int | None:
    """Return the index of the header: the first line, or a class heading after a blank line."""
    for index, line in enumerate(lines[: _MAX_TITLE_LINES + 1]):
        headings = list(filter(_is_heading, _split_names(line)))
        if not headings:
            continue
        is_class_heading = bool(_CLASS_HEADING.fullmatch(normalize_class_name(headings[0])))
        if index == 0 or (is_class_heading and line.follows_blank_line):
            return index
        if is_class_heading or line.follows_blank_line:
            raise ValueError(
                f"{headings[0]!r} on line {line.line_number} may be a heading or a class. Delete "
                "the title above it; or, if it is a class, add 'class' as the first line."
            )
    return None


def _is_heading(cell: str) -> bool:
    key = normalize_class_name(cell)
    return bool(_CLASS_HEADING.fullmatch(key) or _GENERIC_HEADING.fullmatch(key))


def _read_column(header: _Line, rows: list[_Line], separator: str) -> list[str]:
    """Return the non-empty cells of `rows` in the column that `header` marks as class names."""
    headings = _split_cells(header, separator)
    columns = [index for index, heading in enumerate(headings) if _is_heading(heading)]
    if len(columns) != 1:
        raise ValueError(
            f"line {header.line_number} must have one heading of class names, got "
            f"{header.text[:80]!r}"
        )
    names: list[str] = []
    for row in rows:
        cells = _split_cells(row, separator)
        if any(cells[len(headings) :]):
            raise ValueError(
                f"line {row.line_number} must have at most {len(headings)} cells, got {len(cells)}"
            )
        names += filter(None, cells[columns[0] : columns[0] + 1])
    return names


def _parse_single_name(line: _Line, separators: str = _SEPARATORS) -> str:
    names = _split_names(line, separators)
    if len(names) != 1:
        raise ValueError(
            f"expected one class name on each line, got {len(names)} on line {line.line_number}: "
            f"{line.text[:80]!r}. Quote a name that contains a separator, or head the column of "
            "names 'class'."
        )
    return names[0]


def _split_names(line: _Line, separators: str = _SEPARATORS) -> list[str]:
    """Return the non-empty cells of `line`, split at the first of `separators` that it contains."""
    separator = _find_separator(line, separators) or separators[0]
    line = line._replace(text=line.text.rstrip(f"{_SEPARATORS} "))
    return list(filter(None, _split_cells(line, separator)))


def _find_separator(line: _Line, separators: str = _SEPARATORS) -> str | None:
    unquoted_text = _QUOTED_TEXT.sub("", line.text)
    return next((separator for separator in separators if separator in unquoted_text), None)


def _split_cells(line: _Line, separator: str) -> list[str]:
    try:
        (cells,) = csv.reader([line.text], delimiter=separator, skipinitialspace=True, strict=True)
    except csv.Error as error:
        raise ValueError(
            f"line {line.line_number} is not valid CSV ({error}); a quoted name must end on its "
            f"line, got {line.text[:80]!r}"
        ) from None
    return [" ".join(cell.split()) for cell in cells]
