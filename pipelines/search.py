"""`edgecache search`: ranking a cache's photos for sketches, with an optional contact sheet."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from edgecache.inference.loading import load_classifier
from edgecache.inference.prediction import Predictor
from edgecache.inference.search import DEFAULT_TOP, Match, PhotoIndex, SearchResult
from edgecache.pipelines.report.grid import Row, require_preview_path, write_grid
from edgecache.pipelines.report.preview import MAX_PREVIEW_ROWS, render_original
from edgecache.sketches.decoding.input_formats import Sketch
from edgecache.sketches.decoding.iteration import Sketches
from edgecache.system.paths import StrPath, as_path, translate_os_errors

if TYPE_CHECKING:
    from edgecache.runtime.devices import Device

_PURPOSE = "search preview"
_MAX_PREVIEW_MATCHES = 20  # in each row
_CELL_SIZE = 160  # pixels


@translate_os_errors()
def search(
    model: Predictor | StrPath,
    cache: StrPath,
    sketches: Sketches,
    *,
    top: int = DEFAULT_TOP,
    preview: StrPath | None = None,
    device: "Device" = None,
) -> list[SearchResult]:
    """Return the `top` photos of `cache` that are nearest to each sketch, in input order.

    Each call loads the cache's features. For repeated queries, keep a `PhotoIndex`.

    Args:
        model: A classifier or an export, or its path.
        sketches: One sketch or many, as for `predict`. An empty or unreadable one gives a result
            with `error` set, and raises nothing.
        preview: An image file for a contact sheet of each sketch beside its matches.
    """
    if preview_file := as_path(preview) if preview else None:
        require_preview_path(preview_file, _PURPOSE)
    classifier = model if isinstance(model, Predictor) else load_classifier(model, device)
    index, rows = PhotoIndex(classifier, cache), list[Row]()

    def add_row(sketch: Sketch, views: np.ndarray, result: SearchResult) -> None:
        if len(rows) < MAX_PREVIEW_ROWS:
            original = render_original(classifier, sketch, views, result.file)
            matches = result.matches[:_MAX_PREVIEW_MATCHES]
            cells = [(_format_caption(m), index.read_thumbnail(m, _CELL_SIZE)) for m in matches]
            rows.append([(Path(result.file or "").name, original), *cells])

    results = list(index.search_each(sketches, top, add_row if preview_file else None))
    if preview_file and rows:
        write_grid(preview_file, _PURPOSE, rows, _CELL_SIZE)
    return results


def _format_caption(match: Match) -> str:
    return f"{match.score:.2f} {match.label or Path(match.path).name}"
