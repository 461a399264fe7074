"""Everything in a drawn classroom that holds still: walls, furniture and the students' bodies."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from edgevision.demo.head import NECK_SHADE
from edgevision.geometry.camera import Camera

Colour = Sequence[float] | np.ndarray  # BGR
DESK_BELOW_NOSE = 0.42
DESK = np.array([[-0.31, -0.66], [0.31, -0.66], [0.31, -0.2], [-0.31, -0.2]])  # from the nose
FLOOR, WALL, WAINSCOT = (168, 176, 178), (214, 230, 236), (158, 170, 138)
WOOD, STEEL, CHAIR, PAPER = (136, 184, 218), (92, 88, 84), (128, 96, 52), (244, 247, 248)
SHIRTS = (
    *((150, 98, 52), (72, 78, 188), (104, 140, 70), (80, 182, 228), (146, 92, 122)),
    *((206, 204, 200), (166, 150, 58), (84, 130, 222), (96, 70, 58)),
)
NOTICES = ((150, 222, 246), PAPER, (226, 204, 160), (176, 216, 176), PAPER, (190, 186, 240))
SUBPIXEL_BITS = 4
_CIRCLE = np.exp(2j * np.pi * np.arange(20) / 20).view(float).reshape(-1, 2)


class Painter:
    """Paints shapes that are given in the room, the furthest first."""

    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        self.image = np.full((*camera.lens.size[::-1], 3), WALL, np.uint8)

    def polygon(self, corners: ArrayLike, colour: Colour) -> None:
        """Edges are cut into steps, since a lens bends them and part may be behind it."""
        start = np.asarray(corners, float)[:, None]
        steps = np.linspace(0, 1, 24, endpoint=False)[:, None]
        pixels = self.camera.project(
            (start + steps * (np.roll(start, -1, 0) - start)).reshape(-1, 3)
        )
        pixels = pixels[np.isfinite(pixels).all(1)]
        if len(pixels):
            fixed = (np.clip(pixels, -3e4, 3e4) * 2**SUBPIXEL_BITS).astype(np.int32)
            cv2.fillPoly(self.image, [fixed], tuple(map(float, colour)), cv2.LINE_AA, SUBPIXEL_BITS)

    def panel(self, first: ArrayLike, second: ArrayLike, colour: Colour) -> None:
        """A rectangle from opposite corners: level if they are, and upright otherwise."""
        (x0, y0, z0), (x1, y1, z1) = np.asarray(first), np.asarray(second)
        others = [(x1, y0, z0), (x0, y1, z0)] if z0 == z1 else [(x1, y1, z0), (x0, y0, z1)]
        self.polygon([(x0, y0, z0), others[0], (x1, y1, z1), others[1]], colour)

    def rounded(self, balls: np.ndarray, colour: Colour, steps: int = 5) -> None:
        """The hull of balls, each x, y, z and radius, lit from above."""
        centres = self.camera.project(balls[:, :3])
        radii = balls[:, 3] * self.camera.pixels_per_metre(balls[:, :3])
        if not np.isfinite(centres).all():
            return
        for step in range(steps):
            inward = step / steps
            rims = (_CIRCLE * (1 - inward**1.5) - [0.15 * inward, 0.3 * inward]) * radii[
                :, None, None
            ]
            outline = ((centres[:, None] + rims).reshape(-1, 2) * 2**SUBPIXEL_BITS).astype(np.int32)
            shade = tuple(
                np.multiply(colour, 1 - 0.3 * ((steps - 1 - step) / steps) ** 1.5).tolist()
            )
            cv2.fillConvexPoly(
                self.image, cv2.convexHull(outline), shade, cv2.LINE_AA, SUBPIXEL_BITS
            )


def desk_corners(nose: np.ndarray) -> np.ndarray:
    return nose + np.c_[DESK, np.full(4, -DESK_BELOW_NOSE)]


def paint_room(painter: Painter, noses: np.ndarray) -> None:
    left, right = min(noses[:, 0].min() - 1.3, 0), noses[:, 0].max() + 1.3
    right = max(right, 2 * painter.camera.position[0] - left)
    back = noses[:, 1].max() + 1.4
    xs, ys = (
        np.linspace(a, b, round((b - a) / 0.6) + 1).tolist() for a, b in ((left, right), (0, back))
    )
    for column, row in np.ndindex(len(xs) - 1, len(ys) - 1):
        colour = np.multiply(FLOOR, 1 - 0.04 * ((column + row) % 2))
        painter.panel((xs[column], ys[row], 0), (xs[column + 1], ys[row + 1], 0), colour)
    corners = [(left, 0), (left, back), (right, back), (right, 0)]
    for start, end, light in zip(corners, corners[1:], (0.92, 1.0, 0.95), strict=False):
        for low, high, colour in (
            (0, 4, WALL),
            (0, 0.85, WAINSCOT),
            (0.85, 0.9, PAPER),
            (0, 0.1, STEEL),
        ):
            painter.panel((*start, low), (*end, high), np.multiply(colour, light))
    for y in np.arange(back - 0.5, 2, -1.7):  # windows
        painter.panel((left, y, 1.0), (left, y - 1.3, 2.5), PAPER)
        for pane in (y - 0.06, y - 0.68):
            painter.panel((left, pane, 1.06), (left, pane - 0.56, 2.44), (246, 224, 190))
    for x in np.arange(left + 0.45, right - 1.9, 2.2):  # notice boards
        painter.panel((x, back, 1.05), (x + 1.7, back, 2.0), np.multiply(WOOD, 0.7))
        painter.panel((x + 0.03, back, 1.08), (x + 1.67, back, 1.97), (128, 166, 198))
        for index in range(10):
            at = np.array([x + 0.11 + index % 5 * 0.315, back, 1.16 + index // 5 * 0.4])
            at[2] += 0.02 * (index * 7 % 3)
            painter.panel(
                at, np.add(at, (0.21, 0, 0.29)), NOTICES[(index * 5 + int(x)) % len(NOTICES)]
            )
    for nose in noses:  # shadows
        x, y, _ = nose
        painter.panel((x - 0.33, y - 0.62, 0), (x + 0.33, y + 0.42, 0), np.multiply(FLOOR, 0.84))


def paint_seat(painter: Painter, nose: np.ndarray, number: int, skin: Colour | None) -> None:
    """A chair and a desk, and the student's body unless `skin` is None."""

    def part(colour: Colour, *balls: tuple[float, float, float, float], steps: int = 5) -> None:
        painter.rounded(np.r_[nose, 0] + np.array(balls), colour, steps)

    floor, top, shirt = -nose[2], -DESK_BELOW_NOSE, SHIRTS[number * 4 % len(SHIRTS)]
    for x in (-0.18, 0.18):
        part(STEEL, (x, 0.34, floor, 0.013), (x, 0.34, -0.4, 0.013), steps=1)
    painter.panel(np.add(nose, (-0.2, -0.05, -0.76)), np.add(nose, (0.2, 0.34, -0.76)), CHAIR)
    part(CHAIR, *((x, 0.33, z, 0.04) for x in (-0.18, 0.18) for z in (-0.5, -0.33)))
    if skin is not None:
        for x in (-0.09, 0.09):
            part((84, 62, 50), (x, -0.28, floor + 0.08, 0.05), (x, -0.28, -0.7, 0.062))
            part((84, 62, 50), (x, 0.1, -0.68, 0.08), (x, -0.28, -0.68, 0.062))
            part((48, 46, 46), (x, -0.28, floor + 0.05, 0.048), (x, -0.4, floor + 0.04, 0.042))
        chest = ((x, 0.13, z, 0.075) for x, z in ((-0.095, -0.19), (0.095, -0.19), (0, -0.155)))
        part(shirt, *chest, (-0.04, 0.14, -0.6, 0.1), (0.04, 0.14, -0.6, 0.1), steps=8)
        part(np.multiply(shirt, 0.8), (-0.008, 0.08, -0.122, 0.05), (0.008, 0.08, -0.122, 0.05))
        part(
            np.multiply(skin, NECK_SHADE),
            (0, 0.08, -0.06, 0.036),
            (0, 0.08, -0.115, 0.043),
            steps=1,
        )
    corners = desk_corners(nose)
    for x, y in DESK * (0.92, 1):
        part(STEEL, (x, y, floor, 0.014), (x, y, top - 0.03, 0.014), steps=1)
    painter.panel(corners[0], corners[1] - (0, 0, 0.03), np.multiply(WOOD, 0.72))
    painter.polygon(corners, WOOD)
    if skin is None:
        return
    book = np.add(corners[0], (0.15 + 0.02 * (number % 3), 0.07, 0))
    painter.panel(
        book - (0.008, 0.012, 0),
        np.add(book, (0.288, 0.205, 0)),
        SHIRTS[(number + 2) % len(SHIRTS)],
    )
    for page in (0, 0.142):
        painter.panel(np.add(book, (page, 0, 0)), np.add(book, (page + 0.138, 0.2, 0)), PAPER)
    for side in (-1, 1):
        elbow, wrist = (side * 0.19, -0.1, top + 0.04, 0.04), (side * 0.13, -0.3, top + 0.03, 0.03)
        part(shirt, (side * 0.128, 0.12, -0.195, 0.048), elbow)
        part(shirt, elbow, wrist)
        part(
            skin,
            (side * 0.115, -0.33, top + 0.025, 0.027),
            (side * 0.075, -0.38, top + 0.02, 0.029),
        )
