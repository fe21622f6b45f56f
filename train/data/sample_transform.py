"""A caller's augmentation of training samples, made reproducible."""

import logging
import random
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from edgecache.errors import EdgecacheError
from edgecache.models.config import Pen
from edgecache.models.stroke_renderer import StrokeRenderer
from edgecache.rbte.transform import RBTE
from edgecache.system.hashing import hash_json

Transform = Callable[[Any], Any]

_PROBE_COUNT = 32
_PROBE_INK_FRACTION = 0.05

log = logging.getLogger(__name__)


class SampleTransform:
    """Applies `transform` to each rendered sample: float32 (3, size, size), from 0 to 1.

    The global generators of torch, NumPy and `random` are seeded for each sample, so neither the
    worker count, nor the rank, nor resuming changes the result.
    """

    def __init__(self, transform: Transform, pen: Pen) -> None:
        if not callable(transform):
            raise EdgecacheError(f"transform must be callable, got {type(transform).__name__}")
        if contains_rbte(transform):
            raise EdgecacheError(
                "transform receives finished samples, so it cannot contain an RBTE. Pass that as "
                "rbte=, and the other steps as transform=."
            )
        self._transform, self._renderer = transform, StrokeRenderer(pen)
        self.description = _describe_callable(transform)

    def __call__(self, pixels: Tensor, seeds: Sequence[int]) -> Tensor:
        """Map the uint8 batch `pixels` to float32 (N, 3, size, size), with a seed per sample."""
        images = self._renderer(pixels).contiguous()
        with _preserve_random_state(), torch.no_grad():
            for image, seed in zip(images, seeds, strict=True):
                torch.default_generator.manual_seed(seed)
                np.random.seed(seed)
                random.seed(seed)
                image.copy_(self._transform_image(image))
        return images

    def compute_hash(self, size: int) -> str:
        """Hash the description, and the outputs for fixed inputs of `size` pixels.

        Unlike source code, the outputs reflect closures, globals and command-line arguments.
        """
        outputs = self._project_probe_outputs(size)
        if outputs != self._project_probe_outputs(size):
            log.warning(
                "transform keeps state or has its own random generator, so this run is not "
                "reproducible, and each worker may repeat the others' augmentations. Draw from "
                "torch.rand, numpy.random or random, which are seeded for each sample."
            )
            outputs = []
        return hash_json([self.description, outputs])

    def _project_probe_outputs(self, size: int) -> list[float]:
        """Return one number per probe, rounded so that it is the same on every machine."""
        rng = np.random.default_rng(0)
        pixels = torch.from_numpy(rng.random((1, size, size)) < _PROBE_INK_FRACTION).byte() * 255
        direction = rng.standard_normal((1, 3, size, size)) / size
        projections = (
            (self(pixels, [seed]).numpy() * direction).sum() for seed in range(_PROBE_COUNT)
        )
        return [round(100 * projection) for projection in projections]

    def _transform_image(self, image: Tensor) -> Tensor:
        result = self._transform(image.clone())
        if isinstance(result, np.ndarray):
            result = torch.from_numpy(result.copy())
        is_tensor = isinstance(result, Tensor)
        if not (is_tensor and result.is_floating_point() and result.shape == image.shape):
            actual = f"{result.dtype} {tuple(result.shape)}" if is_tensor else type(result).__name__
            raise EdgecacheError(
                f"transform must return a float tensor of its input's shape, {tuple(image.shape)}, "
                f"got {actual}"
            )
        if not result.isfinite().all():
            raise EdgecacheError("transform must return finite values, got NaN or infinity")
        return result


def contains_rbte(transform: object) -> bool:
    """Return True if `transform` is an `RBTE`, or a `Compose` that has one at any depth."""
    children = getattr(transform, "transforms", ())
    return isinstance(transform, RBTE) or any(map(contains_rbte, children))


def _describe_callable(function: Transform) -> str:
    """Return a function's name, or an object's `repr` on one line and without memory addresses."""
    text = getattr(function, "__name__", None) or repr(function)
    return " ".join(re.sub(r" at 0x[0-9a-fA-F]+", "", text).split())


@contextmanager
def _preserve_random_state() -> Iterator[None]:
    numpy_state, python_state = np.random.get_state(), random.getstate()
    try:
        with torch.random.fork_rng([]):
            yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)
