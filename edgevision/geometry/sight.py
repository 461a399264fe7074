"""Why the camera may fail to read a seat that is in its picture."""

from collections.abc import Sequence

import numpy as np

from edgevision.geometry.camera import Camera
from edgevision.readings import FACE_METRES, READABLE_FACE_PX

HIDDEN_WITHIN_FACES = 0.9  # of the nearer head, nose to nose
HALF_HEAD_FACES = 0.6

Masks = Sequence[Sequence[float]]  # x, y, w, h as shares of the picture


def sight_warnings(
    camera: Camera, ids: Sequence[str], noses: np.ndarray, masks: Masks
) -> list[list[str]]:
    """A list for each seat. The camera has the size of the frames that will be read."""
    pixels = camera.project(noses)
    sides = FACE_METRES * camera.pixels_per_metre(noses)
    result = []
    for pixel, side in zip(pixels, sides, strict=True):
        warnings = []
        if side < READABLE_FACE_PX:
            warnings.append(f"too small to read (under {READABLE_FACE_PX} px)")
        is_over = np.linalg.norm(pixels - pixel, axis=1) < HIDDEN_WITHIN_FACES * sides
        warnings += [
            f"hidden behind {ids[i]}" for i in np.flatnonzero(is_over & (sides > side))[:1].tolist()
        ]
        if not camera.lens.shows(pixel + HALF_HEAD_FACES * side * np.array([[-1], [1]])).all():
            warnings.append("cut off by the picture's edge")
        u, v = pixel / camera.lens.size
        if any(x <= u <= x + w and y <= v <= y + h for x, y, w, h in masks):
            warnings.append("hidden under a privacy mask")
        result.append(warnings)
    return result
