"""Random distortions of a sketch's centerline points."""

import numpy as np

from edgecache.sketches.centerlines import center_points

# Each value is drawn uniformly. Lengths are fractions of the sketch's longer side.
_MAX_ROTATION_DEGREES = 22
_MAX_STRETCH = 0.2  # the relative change in width
_MAX_SHEAR = 0.12
# The elastic warp is a sum of plane waves, each with a random direction and displacement.
_WAVE_COUNT = 4
_MAX_WAVE_NUMBER = 9  # radians per unit of length, on each axis
_MAX_WAVE_AMPLITUDE = 0.025
_ERASE_PROBABILITY = 0.3
_ERASE_RADIUS_RANGE = (0.08, 0.25)
_MIN_KEPT_FRACTION = 0.6  # of the points, after erasing
# Details are shrunken copies of a sketch's own parts. They stand for the spots, fur and windows
# that careful sketches have and doodles lack.
_DETAIL_PROBABILITY = 0.6
_MAX_DETAIL_COUNT = 12
_DETAIL_RADIUS_RANGE = (0.05, 0.25)  # of the copied part
_DETAIL_SCALE_RANGE = (0.3, 0.7)


def distort_points(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return `points` (2, count) partly erased, with added details, warped, and transformed."""
    points = center_points(points)
    if rng.random() < _ERASE_PROBABILITY:
        points = _erase_disc(points, rng)
    if rng.random() < _DETAIL_PROBABILITY:
        detail_count = rng.integers(1, _MAX_DETAIL_COUNT + 1)
        points = np.hstack([points, *(_sample_detail(points, rng) for _ in range(detail_count))])
    return _sample_linear_transform(rng) @ _warp_elastically(points, rng)


def _erase_disc(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Remove the points near a random one, unless too few would remain."""
    center = points[:, rng.integers(points.shape[1]), None]
    is_kept = np.hypot(*(points - center)) > rng.uniform(*_ERASE_RADIUS_RANGE)
    return points[:, is_kept] if is_kept.mean() >= _MIN_KEPT_FRACTION else points


def _sample_detail(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the points near a random one, shrunken and moved to between two other points."""
    center, first, second = points[:, rng.integers(points.shape[1], size=3)].T[..., None]
    offsets = points - center
    part = offsets[:, np.hypot(*offsets) < rng.uniform(*_DETAIL_RADIUS_RANGE)]
    part = _sample_linear_transform(rng) @ part[:: rng.choice([-1, 1])]  # perhaps transposed
    return first + rng.random() * (second - first) + rng.uniform(*_DETAIL_SCALE_RANGE) * part


def _warp_elastically(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    wave_vectors = rng.uniform(-_MAX_WAVE_NUMBER, _MAX_WAVE_NUMBER, (_WAVE_COUNT, 2))
    phases = rng.uniform(0, 2 * np.pi, (_WAVE_COUNT, 1))
    amplitudes = rng.uniform(-_MAX_WAVE_AMPLITUDE, _MAX_WAVE_AMPLITUDE, (2, _WAVE_COUNT))
    return points + amplitudes @ np.sin(wave_vectors @ points + phases)


def _sample_linear_transform(rng: np.random.Generator) -> np.ndarray:
    """Return a random 2 x 2 matrix that mirrors, stretches, shears and rotates."""
    angle = np.radians(rng.uniform(-_MAX_ROTATION_DEGREES, _MAX_ROTATION_DEGREES))
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    stretch = rng.choice([-1, 1]) * (1 + rng.uniform(-_MAX_STRETCH, _MAX_STRETCH))
    return rotation @ np.array([[stretch, rng.uniform(-_MAX_SHEAR, _MAX_SHEAR)], [0, 1]])
