"""Hides excluded seats in a picture that is about to be shown or searched."""

import numpy as np

from edgevision.geometry.layout import Layout

# Left, top, right and bottom from the seat's nose, in face sides: a head with room to sway.
REACH = np.array([-2.0, -2.0, 2.0, 1.8])
GREY = 96


def blank_excluded(image: np.ndarray, layout: Layout) -> None:
    pixels, sides = layout.seat_pixels[layout.excluded], layout.face_px[layout.excluded]
    boxes = np.tile(pixels, 2) + sides[:, None] * REACH
    for left, top, right, bottom in boxes.clip(0).round().astype(int):
        image[top:bottom, left:right] = GREY
