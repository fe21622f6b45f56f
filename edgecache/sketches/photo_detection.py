"""Telling a photo of a scene from a sketch, which may itself be a photo of paper."""

import cv2
import numpy as np

from edgecache.errors import BadImageError
from edgecache.images.conversion import composite_alpha
from edgecache.images.resizing import resize_longer_side
from edgecache.sketches.decoding.input_formats import Sketch, decode_sketch

# A `measure_shading` above the first indicates a photo, and one below the second a line drawing.
PHOTO_SHADING, SKETCH_SHADING = 0.17, 0.02
_SIDE = 128  # pixels
_STROKE_KERNEL = np.ones((7, 7), np.uint8)  # wider than a stroke at `_SIDE`
_GRADIENT_KERNEL = np.ones((3, 3), np.uint8)
_MIN_GRADIENT, _MAX_GRADIENT = 7, 160  # levels of 255: above paper grain, below a filled outline


def measure_shading(sketch: Sketch) -> float:
    """Return the fraction of pixels at which brightness still varies once dark strokes, or light
    ones, are removed. It is 0 for strokes and for an unreadable `sketch`."""
    try:
        pixels = decode_sketch(sketch, _SIDE)
    except BadImageError:
        return 0.0
    if isinstance(pixels, list):
        return 0.0
    if pixels.shape[2] == 4:
        pixels = composite_alpha(pixels, 255)
    brightness = resize_longer_side(pixels, _SIDE).max(2)  # coloured fills are as bright as paper
    fractions = []
    for operation in (cv2.MORPH_CLOSE, cv2.MORPH_OPEN):
        background = cv2.morphologyEx(brightness, operation, _STROKE_KERNEL)
        gradient = cv2.morphologyEx(background, cv2.MORPH_GRADIENT, _GRADIENT_KERNEL)
        fractions.append(np.mean((gradient >= _MIN_GRADIENT) & (gradient <= _MAX_GRADIENT)))
    return float(min(fractions))
