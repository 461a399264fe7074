"""Turns a captured image into the picture that everything else sees: sized, upright and masked."""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from edgevision.cameras.source import Size

TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class Framing:
    def __init__(self, size: Size | None, rotation: int, masks: Iterable[Sequence[float]]) -> None:
        self._size = size
        self._turn = TURNS[rotation] if rotation else None
        self._masks = [tuple(mask) for mask in masks]

    def apply(self, image: np.ndarray) -> np.ndarray:
        """May change `image` in place."""
        if self._size:
            # Streams and files come in a size of their own. Stretching would bend every angle.
            scale = min(self._size[0] / image.shape[1], self._size[1] / image.shape[0])
            if scale < 1:
                image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        if self._turn is not None:
            image = cv2.rotate(image, self._turn)
        return self.blank(image)

    def blank(self, image: np.ndarray) -> np.ndarray:
        """Blacks out, in place, every pixel that a mask touches."""
        height, width = image.shape[:2]
        for x, y, w, h in self._masks:
            image[_span(y, h, height), _span(x, w, width)] = 0
        return image


def _span(start: float, length: float, pixels: int) -> slice:
    first, last = round(start * pixels, 6), round((start + length) * pixels, 6)
    return slice(max(math.floor(first), 0), math.ceil(last))
