"""The shapes and lettering that the overlay is drawn with."""

from collections.abc import Sequence
from functools import cache, lru_cache

import cv2
import numpy as np

SMILE, INK, PAPER = "#ffe14d", "#14181f", "#f4f6f9"
FONT = cv2.FONT_HERSHEY_SIMPLEX
SUBPIXEL_BITS = 4
FINE = 2**SUBPIXEL_BITS

Spot = np.ndarray | tuple[float, float]


@cache
def _bgr(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:])[::-1])


def _fine(spot: Spot) -> tuple[int, int]:
    return round(float(spot[0]) * FINE), round(float(spot[1]) * FINE)


@lru_cache(maxsize=4096)
def _text_width(text: str, size: float) -> int:
    return cv2.getTextSize(text, FONT, size / 22, 1)[0][0]


class Canvas:
    """OpenCV's drawing calls with smooth edges, fractions of pixels and #rrggbb colours."""

    def __init__(self, image: np.ndarray) -> None:
        self.image = image

    def line(self, spots: list[Spot], colour: str, width: int) -> None:
        self._lines([spots], colour, width)

    def _lines(self, lines: Sequence[Sequence[Spot]], colour: str, width: int) -> None:
        paths = list(np.rint(np.array(lines) * FINE).astype(np.int32))
        cv2.polylines(self.image, paths, False, _bgr(colour), width, cv2.LINE_AA, SUBPIXEL_BITS)

    def arc(
        self,
        centre: Spot,
        radii: Spot,
        colour: str,
        width: int,
        tilt: float = 0,
        span: tuple[float, float] = (0, 360),
    ) -> None:
        shape = _fine(centre), _fine(radii), float(tilt), *span
        cv2.ellipse(self.image, *shape, _bgr(colour), width, cv2.LINE_AA, SUBPIXEL_BITS)

    def disc(self, centre: Spot, radius: float, colour: str) -> None:
        self.arc(centre, (radius, radius), colour, cv2.FILLED)

    def brackets(self, box: np.ndarray, colour: str, width: int) -> None:
        x, y, w, h = box.tolist()
        corners = [
            [(u + across, v), (u, v), (u, v + down)]
            for u, across in ((x, w / 6), (x + w, -w / 6))
            for v, down in ((y, w / 6), (y + h, -w / 6))
        ]
        self._lines(corners, colour, width)

    def smiley(self, centre: np.ndarray, radius: float) -> None:
        self.disc(centre, radius, SMILE)
        for side in (-1, 1):
            self.disc(centre + radius * np.array([0.35 * side, -0.25]), 0.1 * radius, INK)
        mouth = 0.55 * radius, 0.55 * radius
        self.arc(centre, mouth, INK, max(1, round(radius / 8)), span=(25, 155))

    def shade(self, corner: np.ndarray, size: np.ndarray) -> None:
        (left, top), (right, bottom) = corner.astype(int), (corner + size).astype(int)
        area = self.image[top:bottom, left:right]
        area[:] = cv2.add(area // 8, (*_bgr(INK), 0))

    def text_width(self, text: str, size: float) -> int:
        return _text_width(text, size)

    def text(self, text: str, spot: Spot, size: float, colour: str, align: float = 0) -> None:
        """`size` is a capital's height, and `align` the share of the text left of the spot."""
        origin = round(spot[0] - align * self.text_width(text, size)), round(spot[1])
        cv2.putText(self.image, text, origin, FONT, size / 22, _bgr(colour), 1, cv2.LINE_AA)

    def tag(self, text: str, spot: Spot, size: float, colour: str, ground: str) -> None:
        """Text on a plate that stands on the spot, moved into the picture where need be."""
        height, width = self.image.shape[:2]
        half, tall = self.text_width(text, size) / 2 + 0.35 * size, 1.65 * size
        x, y = max(half, min(spot[0], width - half)), max(tall, min(spot[1], height))
        plate = (round(x - half), round(y - tall)), (round(x + half), round(y))
        cv2.rectangle(self.image, *plate, _bgr(ground), cv2.FILLED)
        self.text(text, (x, y - 0.35 * size), size, colour, 0.5)
