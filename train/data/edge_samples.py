"""Rendering a cache's samples as thin binary edges."""

import reprlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from edgecache.detectors import CANNY, canny
from edgecache.errors import EdgecacheError
from edgecache.images.decoding import load_photo
from edgecache.images.thresholds import compute_histogram, compute_otsu_threshold
from edgecache.rbte.geometry import stretch_to_square, warp_photo
from edgecache.rbte.transform import RBTE, RBTEParams
from edgecache.store.base import CacheBase
from edgecache.store.extras import MASK, RGB

Selection = str | Sequence[int] | np.ndarray | None  # a split name, indices or a mask; None for all
_MAX_MEAN_OTSU_MAPS = 20_000  # the standard error of the mean is then far below one grey level


class EdgeSamples:
    """The samples of `cache` in `split`, rendered with `transform`.

    `detectors` defaults to all that the cache stores. With `["rgb"]`, a sample is the photo, and
    only the geometric augmentation applies. A `position` is an index into these samples, and
    `indices[position]` is the index in the cache.
    """

    def __init__(
        self, cache: CacheBase, split: Selection, detectors: Sequence[str] | None, transform: RBTE
    ) -> None:
        self.cache, self.transform = cache, transform
        self.detectors = list(detectors or cache.detectors or [CANNY])
        if RGB in self.detectors and len(self.detectors) > 1:
            raise EdgecacheError(
                "detectors cannot mix rgb, which is the photo itself, with edge detectors, "
                f"got {', '.join(self.detectors)}"
            )
        cache.require_labels()
        cache.require_entries(*list_sample_entries(self.detectors, transform))
        self.indices = _resolve_split(cache, split)
        self.classes, self.labels = cache.classes, cache.labels[self.indices]
        transform.compile_kernels()
        if transform.fixed_threshold == "mean-otsu":
            self.transform = replace(transform, fixed_threshold=self._compute_mean_otsu_threshold())

    def __len__(self) -> int:
        return len(self.indices)

    def render_sample(self, position: int, rng: np.random.Generator | None) -> np.ndarray:
        """Return uint8 (size, size) with 255 on edges, or a photo (size, size, 3).

        All augmentation is drawn from `rng`. None gives the validation form: HED if it is among
        the detectors, Otsu's threshold, and no crop.
        """
        detector, index = self.sample_detector(rng), int(self.indices[position])
        params = RBTEParams() if rng is None else self.transform.sample_params(rng)
        if detector == RGB:
            return warp_photo(self._load_photo(index), params.crop, self.transform.size)
        if detector == CANNY:
            params = params._replace(estimator="otsu")
        return self.transform.binarize(self._compute_nms_map(index, detector, params), params)

    def sample_detector(self, rng: np.random.Generator | None) -> str:
        """Return a uniformly random detector, or the validation detector if `rng` is None."""
        if rng is None:
            return "hed" if "hed" in self.detectors else self.detectors[0]
        return self.detectors[int(rng.random() * len(self.detectors))]

    def _compute_nms_map(self, index: int, detector: str, params: RBTEParams) -> np.ndarray:
        if detector == CANNY:
            sigma = float(np.interp(params.blur, (0, 1), canny.SIGMA_RANGE))
            photo = self._load_photo(index)
            return canny.compute_cropped_canny_map(photo, params.crop, self.transform.size, sigma)
        mask = self.cache.read_extra(index, MASK) if self.transform.needs_mask else None
        return self.transform.compute_nms_map(self.cache.edge_map(index, detector), params, mask)

    def _load_photo(self, index: int) -> np.ndarray:
        photo = load_photo(self.cache.read_jpeg(index)).pixels
        return photo if self.transform.pad else stretch_to_square(photo)

    def _compute_mean_otsu_threshold(self) -> float:
        """Average over the training split, so that every split gets the same threshold."""
        indices = self.cache.split("train")
        stride = 1 + len(indices) * len(self.detectors) // _MAX_MEAN_OTSU_MAPS
        nms_maps = (
            self._compute_nms_map(index, detector, RBTEParams())
            for index in indices[::stride].tolist()
            for detector in self.detectors
        )
        return float(np.mean([compute_otsu_threshold(compute_histogram(m)) for m in nms_maps]))


def list_sample_entries(detectors: Sequence[str], transform: RBTE) -> list[str]:
    """Return the cache entries that rendering reads. Canny is computed from the stored photo."""
    entries = [RGB if name == CANNY else name for name in detectors]
    return [*entries, MASK] if transform.needs_mask and set(entries) != {RGB} else entries


def _resolve_split(cache: CacheBase, split: Any) -> np.ndarray:
    """Return the cache indices that a `Selection` stands for."""
    if split is None or isinstance(split, str):
        return cache.split(split)
    selector = np.asarray(split)
    if selector.ndim == 1:
        with suppress(IndexError):
            return cache.split(None)[selector if selector.size else []]
    raise EdgecacheError(
        f"split must be 'train', 'val', integer indices below {len(cache)}, or a boolean mask of "
        f"that length, got {reprlib.repr(split)}"
    )
