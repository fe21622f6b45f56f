"""Finding and decoding the photos that a cache was extracted from."""

import io
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from edgecache.errors import EdgecacheError
from edgecache.images.decoding import load_photo
from edgecache.images.resizing import resize_longer_side
from edgecache.sources.files import Files
from edgecache.sources.loading import load_photos_to_extract
from edgecache.sources.location import get_source_root
from edgecache.store.extras import RGB
from edgecache.store.reader import Cache

_PLACEHOLDER_GREY = 200


class ThumbnailReader:
    """A reader of small copies of the photos in `cache`. `root` is the base of their paths."""

    def __init__(self, cache: Cache) -> None:
        self.cache, self.root = cache, get_source_root(Path(cache.header.source))

    def read_thumbnail(self, index: int, path: str, longer_side: int) -> np.ndarray:
        """Return sample `index`, whose relative path is `path`, as uint8 (height, width, 3).

        If the photo is no longer in the source, the result is the cache's `rgb` entry, or else an
        edge map, or else a grey square.
        """
        with suppress(EdgecacheError, OSError):
            return load_photo(io.BytesIO(self._read_file(path)), longer_side).pixels
        with suppress(EdgecacheError, OSError):  # an extraction may be rewriting the shard
            if RGB in self.cache.header.entries:
                return load_photo(self.cache.read_jpeg(index), longer_side).pixels
            if self.cache.detectors:
                edge_map = self.cache.edge_map(index, self.cache.detectors[-1])
                pixels = np.dstack([255 - edge_map] * 3)
                return resize_longer_side(pixels, longer_side)
        return np.full((longer_side, longer_side, 3), _PLACEHOLDER_GREY, np.uint8)

    def _read_file(self, path: str) -> bytes:
        if (self.root / path).is_file():
            return Files(self.root).read(path)
        if not self._source_files:
            raise FileNotFoundError(path)
        return self._source_files.read(path)

    @cached_property
    def _source_files(self) -> Files | None:
        """The file tree with the source's archives and tables mounted. Listing it is slow."""
        source = Path(self.cache.header.source)
        with suppress(EdgecacheError, OSError):
            if source.is_file() or any(source.iterdir()):  # an empty one would be downloaded
                return load_photos_to_extract(source, self.cache.header.dataset).files
        return None
