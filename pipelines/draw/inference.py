"""Predictions and photo matches for a batch of queries, from one pass of the network."""

import base64
import io
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from edgecache.errors import EdgecacheError
from edgecache.inference.prediction import Outputs, Predictor
from edgecache.inference.search import Match, PhotoIndex
from edgecache.pipelines.report.inline import encode_data_uri

_MAX_CACHED_THUMBNAILS = 1024  # about 8 KB each
_THUMBNAIL_JPEG_QUALITY = 85


class Query(NamedTuple):
    """One sketch file, and the fields that its response needs."""

    content: bytes
    class_count: int = 0
    include_input: bool = False
    match_count: int = 0
    include_thumbnails: bool = False


class QueryProcessor:
    """Computes response bodies. Not thread-safe."""

    def __init__(self, classifier: Predictor, photo_index: PhotoIndex | None) -> None:
        self._classifier, self._photo_index = classifier, photo_index
        # Successive strokes match mostly the same photos, which are slow to decode.
        self._get_thumbnail = lru_cache(_MAX_CACHED_THUMBNAILS)(self._encode_thumbnail)

    def process_batch(self, queries: list[Query]) -> list[dict[str, Any] | Exception]:
        """Return a response body for each query, or the error that affects only that query."""
        results: dict[int, dict[str, Any] | Exception] = {}
        views_by_index = {}
        for index, query in enumerate(queries):
            try:
                views_by_index[index] = self._classifier.views(query.content)
            except Exception as error:
                results[index] = error
        if views_by_index:
            views = np.stack(list(views_by_index.values()))
            bodies = self._process_views([queries[index] for index in views_by_index], views)
            results.update(zip(views_by_index, bodies, strict=True))
        return [results[index] for index in range(len(queries))]

    def _process_views(
        self, queries: list[Query], views: np.ndarray
    ) -> list[dict[str, Any] | Exception]:
        outputs = self._classifier.compute_outputs(views)
        bodies: list[Any] = [{"file": None} for _ in queries]
        if class_count := max(query.class_count for query in queries):
            predictions = self._classifier.predict_outputs(outputs, class_count)
            for body, query, prediction in zip(bodies, queries, predictions, strict=True):
                if query.class_count:
                    body |= prediction._replace(top=prediction.top[: query.class_count]).to_dict()
        if indices := [index for index, query in enumerate(queries) if query.include_input]:
            images = self._classifier.render_inputs(views[indices, 0])
            for index, image in zip(indices, images, strict=True):
                bodies[index]["seen"] = encode_data_uri(image)
        if indices := [index for index, query in enumerate(queries) if query.match_count]:
            try:
                matches = self._search(outputs, max(query.match_count for query in queries))
                for index in indices:
                    bodies[index]["matches"] = self._format_matches(queries[index], matches[index])
            except EdgecacheError as error:  # the cache has been deleted or damaged
                for index in indices:
                    bodies[index] = error
        return bodies

    def _search(self, outputs: Outputs, match_count: int) -> list[list[Match]]:
        assert self._photo_index is not None
        previous_table = self._photo_index.table
        matches = self._photo_index.search_outputs(outputs, match_count)
        if self._photo_index.table is not previous_table:  # `extract` has changed the cache
            self._get_thumbnail.cache_clear()
        return matches

    def _format_matches(self, query: Query, matches: list[Match]) -> list[dict[str, object]]:
        assert self._photo_index is not None
        records = []
        for match in matches[: query.match_count]:
            # An absolute path would disclose the server's directories.
            *_, relative_path = self._photo_index.table.locate_sample(match.sample_index)
            records.append(match._replace(path=relative_path).to_dict())
            if query.include_thumbnails:
                records[-1]["thumbnail"] = self._get_thumbnail(match._replace(score=0))
        return records

    def _encode_thumbnail(self, match: Match) -> str:
        assert self._photo_index is not None
        image, buffer = Image.fromarray(self._photo_index.read_thumbnail(match)), io.BytesIO()
        image.save(buffer, "JPEG", quality=_THUMBNAIL_JPEG_QUALITY)
        return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()
