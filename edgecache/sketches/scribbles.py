"""Synthetic scribbles: marks that depict nothing, as users draw them to test a canvas.

Calibration contrasts them with figures: random shapes with parts, as complex as a doodle.
Coordinates have no unit, since views normalize the scale. The ranges in each generator only vary
its shape, and a model's calibration depends on the exact sequence of random numbers.
"""

from collections.abc import Callable
from itertools import cycle, islice

import numpy as np

from edgecache.sketches.decoding.strokes import Strokes


def _generate_dot(rng: np.random.Generator) -> Strokes:
    """Return 1 to 4 points, which coincide half of the time."""
    return [rng.normal(0, 1, (int(rng.integers(1, 5)), 2)) * rng.integers(2)]


def _generate_line(rng: np.random.Generator) -> Strokes:
    """Return a line of 12 points with a slight random drift."""
    return [np.column_stack([np.arange(12), rng.normal(0, 0.15 * rng.random(), 12).cumsum()])]


def _generate_dashes(rng: np.random.Generator) -> Strokes:
    """Return 2 to 6 short segments scattered over the unit square."""
    return [rng.random(2) + rng.normal(0, 0.2, (2, 2)) for _ in range(rng.integers(2, 7))]


def _generate_zigzag(rng: np.random.Generator) -> Strokes:
    """Return 5 to 19 jittered points that alternate between two heights."""
    point_count = int(rng.integers(5, 20))
    indices = np.arange(point_count)
    ys = (indices % 2 + rng.normal(0, 0.15, point_count)) * rng.uniform(0.3, 1) * point_count
    return [np.column_stack([indices + rng.normal(0, 0.5, point_count), ys])]


def _generate_polyline(rng: np.random.Generator) -> Strokes:
    """Return 6 to 39 points: a random walk, or independent positions."""
    offsets = rng.normal(0, 1, (int(rng.integers(6, 40)), 2))
    return [offsets.cumsum(0) if rng.random() < 0.5 else offsets]


def _generate_squiggle(rng: np.random.Generator) -> Strokes:
    """Return 60 to 289 unit steps with smoothed random curvature, biased to form loops."""
    curvatures = np.convolve(rng.normal(rng.uniform(0, 0.25), 0.5, 300), np.ones(9) / 9, "valid")
    headings = curvatures[: rng.integers(60, 290)].cumsum()
    return [np.column_stack([np.cos(headings), np.sin(headings)]).cumsum(0)]


def _generate_circle(rng: np.random.Generator) -> Strokes:
    """Return 1, 1.1 or 3 revolutions of an ellipse whose radius drifts."""
    angles = np.linspace(0, 2 * np.pi * rng.choice([1, 1, 1.1, 3]), 60)
    radii = 1 + rng.normal(0, 0.015 * rng.random(), 60).cumsum()
    aspect_ratio = rng.uniform(0.7, 1)
    return [radii[:, None] * np.column_stack([np.cos(angles), aspect_ratio * np.sin(angles)])]


def _generate_wave(rng: np.random.Generator) -> Strokes:
    """Return 1.5 to 7 periods of a sine or triangle wave, 0.1 to 0.9 times as high as long."""
    phases = np.linspace(0, 2 * np.pi * rng.uniform(1.5, 7), 120) + rng.uniform(0, 2 * np.pi)
    ys = np.sin(phases) if rng.random() < 0.4 else np.arcsin(np.sin(phases)) / (np.pi / 2)
    return [np.column_stack([np.linspace(0, 2, 120), rng.uniform(0.1, 0.9) * ys])]


def _generate_loops(rng: np.random.Generator) -> Strokes:
    """Return 2 to 7 revolutions about a moving center, as in a row of cursive e's."""
    angles = np.linspace(0, 2 * np.pi * rng.uniform(2, 7), 150)
    xs = np.cos(angles) + rng.uniform(0.08, 0.5) * angles
    return [np.column_stack([xs, rng.uniform(0.8, 2.2) * np.sin(angles)])]


def _generate_spiral(rng: np.random.Generator) -> Strokes:
    """Return 2 to 6 revolutions with a linearly growing radius."""
    angles = np.linspace(0, 2 * np.pi * rng.uniform(2, 6), 150)
    aspect_ratio = rng.uniform(0.75, 1) * rng.choice([-1, 1])
    return [angles[:, None] * np.column_stack([np.cos(angles), aspect_ratio * np.sin(angles)])]


def _generate_arc(rng: np.random.Generator) -> Strokes:
    """Return 0.2 to 0.7 of a circle, or the two chords that approximate it."""
    angles = np.linspace(0, 2 * np.pi * rng.uniform(0.2, 0.7), rng.choice([3, 30]))
    angles += rng.uniform(0, 2 * np.pi)
    return [np.column_stack([np.cos(angles), rng.uniform(0.5, 1) * np.sin(angles)])]


def _generate_cross(rng: np.random.Generator) -> Strokes:
    """Return two jittered segments that intersect near their midpoints."""
    segments = np.array([[[-1, 0], [1, 0]], [[0, -1], [0, 1]]])
    return list(segments + rng.normal(0, 0.15, segments.shape))


def _generate_hatching(rng: np.random.Generator) -> Strokes:
    """Return 2 to 6 nearly parallel segments."""
    spacing, slant = rng.uniform(0.1, 0.3), rng.normal(0, 0.15)
    xs = spacing * np.arange(rng.integers(2, 7))
    return [np.array([[x, 0], [x + slant, 1]]) + rng.normal(0, 0.02, (2, 2)) for x in xs]


SCRIBBLE_TYPES: dict[str, Callable[[np.random.Generator], Strokes]] = {
    "dot": _generate_dot,
    "line": _generate_line,
    "dashes": _generate_dashes,
    "zigzag": _generate_zigzag,
    "scribble": _generate_polyline,
    "squiggle": _generate_squiggle,
    "circle": _generate_circle,
    "wave": _generate_wave,
    "loops": _generate_loops,
    "spiral": _generate_spiral,
    "arc": _generate_arc,
    "cross": _generate_cross,
    "hatching": _generate_hatching,
}
SCRIBBLE_COUNT, FIGURE_COUNT = 3 * len(SCRIBBLE_TYPES), 18  # for calibration


def generate_scribbles(count: int, seed: int = 0) -> list[list[list[list[float]]]]:
    """Return `count` rotated sketches of `[xs, ys]` strokes, cycling through `SCRIBBLE_TYPES`."""
    rng, sketches = np.random.default_rng(seed), []
    for generate_strokes in islice(cycle(SCRIBBLE_TYPES.values()), count):
        angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
        cos, sin = np.cos(angle), np.sin(angle)
        rotation_matrix = np.array([[cos, sin], [-sin, cos]])
        sketches.append([(stroke @ rotation_matrix).T.tolist() for stroke in generate_strokes(rng)])
    return sketches


def _generate_outline(rng: np.random.Generator, center: np.ndarray, radius: float) -> np.ndarray:
    """Return a closed polygon or curve, whose radius varies with five harmonics."""
    angles = np.linspace(0, 2 * np.pi, rng.choice([3, 4, 5, 7, 30, 30, 30]) + 1)
    angles += rng.uniform(0, 2 * np.pi)
    frequencies = np.arange(2, 7)[:, None]
    amplitudes = 2 * rng.normal(0, 0.35 * rng.random(), (5, 1)) / frequencies
    radii = 1 + (amplitudes * np.sin(frequencies * angles + rng.uniform(0, 7, (5, 1)))).sum(0)
    points = radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    return center + radius * rng.uniform(0.4, 1, 2) * points


def _generate_figure(rng: np.random.Generator) -> Strokes:
    """Return an outline with 3 to 11 parts attached: smaller outlines, or short polylines."""
    strokes = [_generate_outline(rng, np.zeros(2), 1)]
    for _ in range(rng.integers(3, 12)):
        parent = strokes[0] if rng.random() < 0.6 else strokes[rng.integers(len(strokes))]
        start = parent[rng.integers(len(parent))] * rng.choice([0.5, 1, 1.2])
        if rng.random() < 0.65:
            strokes.append(_generate_outline(rng, start, rng.uniform(0.05, 0.6)))
        else:
            offsets = rng.normal(0, 0.3, (rng.integers(1, 4), 2))
            strokes.append(np.vstack([start, start + offsets.cumsum(0)]))
    return strokes


def generate_calibration_sketches() -> list[list[list[list[float]]]]:
    """Return `SCRIBBLE_COUNT` scribbles, then `FIGURE_COUNT` figures."""
    rng = np.random.default_rng(0)
    figures = [[stroke.T.tolist() for stroke in _generate_figure(rng)] for _ in range(FIGURE_COUNT)]
    return generate_scribbles(SCRIBBLE_COUNT) + figures
