"""Sketch-based photo retrieval in a cache. With an exported model, it does not import torch."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgecache.errors import EdgecacheError
from edgecache.inference.feature_space import find_feature_entry
from edgecache.inference.feature_table import FeatureTable
from edgecache.inference.prediction import Outputs, Predictor
from edgecache.inference.thumbnails import ThumbnailReader
from edgecache.sketches.decoding.input_formats import Sketch
from edgecache.sketches.decoding.iteration import Sketches
from edgecache.sketches.scribbles import generate_scribbles
from edgecache.store import merged
from edgecache.store.index import UNFINISHED_NAME
from edgecache.system.paths import StrPath, as_path, translate_os_errors
from edgecache.system.plurals import format_count

DEFAULT_TOP = 10
DEFAULT_THUMBNAIL_SIDE = 160  # pixels
# For a model that stores no mean, the sketches' mean is this fraction of that of some scribbles.
_SCRIBBLE_MEAN_SHRINKAGE = 0.7
_SCRIBBLE_COUNT = 16


class Match(NamedTuple):
    """A photo that a search found."""

    path: str  # absolute; a photo in an archive is `/photos.zip/cat/1.jpg`
    label: str | None  # None in a cache of unlabelled photos
    score: float  # the cosine similarity of the centered features, from -1 to 1
    sample_index: int  # in the cache, as it was at the time of the search

    def to_dict(self) -> dict[str, object]:
        return {"path": self.path, "label": self.label, "score": self.score}


class SearchResult(NamedTuple):
    """The photos nearest to one sketch, best first. If it is empty or unreadable, see `error`."""

    file: str | None
    matches: list[Match]
    error: str | None = None

    def to_dict(self) -> dict[str, object]:
        """Return the object that `search --json` prints."""
        fields = {"file": self.file, "matches": [match.to_dict() for match in self.matches]}
        return {**fields, "error": self.error} if self.error else {**fields}


class PhotoIndex:
    """The photo features of `cache` in memory, to search with the loaded classifier `model`.

    Every search first loads the shards that `extract` has changed since the previous one. While an
    extraction is running, searches use the cache's last complete state. Not thread-safe.
    """

    @translate_os_errors()
    def __init__(self, model: Predictor, cache: StrPath) -> None:
        self.model, self.path = model, as_path(cache).absolute()
        self._load(None)
        self._sketch_mean = np.zeros_like(self.table.mean)
        if not model.is_centered:
            views = np.stack(list(map(model.views, generate_scribbles(_SCRIBBLE_COUNT))))
            scribbles = self._normalize(_get_embeddings(model.compute_outputs(views)))
            self._sketch_mean = _SCRIBBLE_MEAN_SHRINKAGE * scribbles.mean(0)

    def __len__(self) -> int:
        return len(self.table.cache)

    def __repr__(self) -> str:
        return f"<PhotoIndex {self.path}: {format_count(len(self), 'photo')}>"

    def search(self, sketches: Sketches, top: int = DEFAULT_TOP) -> list[SearchResult]:
        """Return the `top` nearest photos for one sketch or for many, in input order.

        `sketches` is what `predict` accepts. An unusable sketch gives a result with `error` set.
        """
        return list(self.search_each(sketches, top))

    def search_each(
        self,
        sketches: Sketches,
        top: int = DEFAULT_TOP,
        on_each: Callable[[Sketch, np.ndarray, SearchResult], None] | None = None,
    ) -> Iterator[SearchResult]:
        """Yield the results of `search`, with one batch of sketches in memory at a time.

        `on_each(sketch, views, result)` is called for each usable sketch.
        """
        _validate_top(top)
        for file, sketch, views, matches in self.model.map_views(
            sketches,
            lambda batch: self.search_outputs(self.model.compute_outputs(batch), top),
            keep_sketches=bool(on_each),
        ):
            if isinstance(views, str):
                yield SearchResult(file, [], views)
                continue
            result = SearchResult(file, matches)
            if on_each:
                on_each(sketch, views, result)
            yield result

    def search_outputs(self, outputs: Outputs, top: int = DEFAULT_TOP) -> list[list[Match]]:
        """Return the matches for each sketch in `outputs`, from `model.compute_outputs`."""
        return self.search_embeddings(_get_embeddings(outputs), top)

    def search_embeddings(
        self, embeddings: np.ndarray, top: int = DEFAULT_TOP
    ) -> list[list[Match]]:
        """Return the matches for each of `embeddings` (sketches, width), from `model.embed`."""
        _validate_top(top)
        self.refresh()
        return [self._select_matches(scores, top) for scores in self.compute_scores(embeddings)]

    def compute_scores(self, embeddings: np.ndarray) -> np.ndarray:
        """Return the score (sketches, photos) of every photo for each of `embeddings`."""
        queries = self._normalize(self._normalize(embeddings) - self._sketch_mean)
        return self.table.compute_similarities(queries)

    def read_thumbnail(self, match: Match, longer_side: int = DEFAULT_THUMBNAIL_SIDE) -> np.ndarray:
        """Return the photo of `match`, from the latest search, as uint8 (height, width, 3).

        If the photo has moved, return the cache's own copy or its edge map instead.
        """
        member, index, path = self.table.locate_sample(match.sample_index)
        return self._readers[member.path].read_thumbnail(index, path, longer_side)

    @translate_os_errors()
    def refresh(self) -> None:
        """Load the shards that have changed, unless an extraction is still running."""
        if _read_file_versions(self._directories) == self._file_versions:
            return
        if not any((directory / UNFINISHED_NAME).exists() for directory in self._directories):
            self._load(self.table)

    def _load(self, previous: FeatureTable | None) -> None:
        # The versions are read first, so that a change during loading causes another load.
        members = merged.read_member_paths(self.path) if merged.is_merged(self.path) else []
        directories = [self.path, *members]
        file_versions = _read_file_versions(directories)
        cache = merged.open(self.path)
        entry = find_feature_entry(self.model.card, cache)
        if not len(cache):
            raise EdgecacheError(f"{self.path} has no photo to search")
        self.table = FeatureTable(cache, entry, previous.blocks if previous else None)
        self.entry = entry
        self._readers = {member.path: ThumbnailReader(member) for member in cache.members}
        self._directories, self._file_versions = directories, file_versions

    def _normalize(self, embeddings: np.ndarray) -> np.ndarray:
        """Return `embeddings` as float32 unit vectors. Raise unless they have the cache's width."""
        vectors = np.asarray(embeddings, np.float32)
        if vectors.shape[1:] != self.table.mean.shape:
            raise EdgecacheError(
                f"the model and {self.path} share no feature space: embeddings must have the shape "
                f"(sketches, {len(self.table.mean)}), got {vectors.shape}"
            )
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)

    def _select_matches(self, scores: np.ndarray, top: int) -> list[Match]:
        """Return the `top` highest `scores` as matches. Ties are in sample order."""
        threshold = np.partition(scores, -min(top, len(scores)))[-min(top, len(scores))]
        candidates = np.flatnonzero(scores >= threshold)
        cache, matches = self.table.cache, []
        for index in candidates[np.argsort(-scores[candidates], stable=True)[:top]].tolist():
            member, _, path = self.table.locate_sample(index)
            absolute_path = os.path.normpath(self._readers[member.path].root / path)
            label = cache.classes[cache.labels[index]] or None
            matches.append(Match(absolute_path, label, float(scores[index].clip(-1, 1)), index))
        return matches


def _get_embeddings(outputs: Outputs) -> np.ndarray:
    if outputs.embedding is None:
        raise EdgecacheError("this export has no `embedding` output. Export the model again.")
    return outputs.embedding


def _validate_top(top: int) -> None:
    if top < 1:
        raise ValueError(f"top must be at least 1, got {top}")


def _read_file_versions(paths: list[Path]) -> list[object]:
    """Return a value that changes when a file in one of the caches at `paths` is replaced."""
    versions: list[object] = []
    for path in paths:
        try:
            files = sorted(path.glob("[!.]*")) if path.is_dir() else [path]
            versions += [(f.name, (status := f.stat()).st_ino, status.st_mtime_ns) for f in files]
        except FileNotFoundError:
            versions.append(None)
    return versions
