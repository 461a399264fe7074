"""A picture's edges and their directions: what stays the same when the light changes."""

from dataclasses import dataclass

import cv2
import numpy as np

THUMBNAIL = 320, 180  # about 3 px a degree; the picture's own shape does not matter
DIRECTIONS = 16
CONTRAST = 0.2  # the weakest edge's Sobel response, as a share of the picture's brightness
NOISE_FLOOR = 12


@dataclass(frozen=True)
class Edges:
    """One entry per edge pixel of the thumbnail."""

    x: np.ndarray
    y: np.ndarray
    direction: np.ndarray  # from dark to bright, in turns times DIRECTIONS
    strength: np.ndarray
    shown: np.ndarray  # an image: zero on and beside masks, where no edge is looked for


def thumbnail(image: np.ndarray) -> np.ndarray:
    """Small, grey and smooth. Reads a ninth of a 1080p frame's pixels."""
    small = cv2.resize(image, THUMBNAIL, interpolation=cv2.INTER_LINEAR)
    if small.ndim == 3:
        small = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
    return cv2.GaussianBlur(small, (5, 5), 0)


def find_edges(small: np.ndarray, brightness: float, shown: np.ndarray) -> Edges:
    dx, dy = cv2.spatialGradient(small)
    weakest = max(CONTRAST * brightness, NOISE_FLOOR)
    ridges = cv2.Canny(dx, dy, weakest, 1.5 * weakest, L2gradient=True) & shown
    at = np.flatnonzero(ridges.ravel() != 0)
    across, down = dx.take(at).astype(np.float32), dy.take(at).astype(np.float32)
    y, x = np.divmod(at.astype(np.int32), THUMBNAIL[0])
    direction = np.arctan2(down, across) * (DIRECTIONS / (2 * np.pi))
    return Edges(x, y, direction, across * across + down * down, shown)
