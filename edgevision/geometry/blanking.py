"""Hides excluded seats in a picture that is about to be shown or searched."""

import numpy as np

from edgevision.config.room import Room
from edgevision.geometry.camera import Camera
from edgevision.readings import FACE_METRES

# Left, top, right and bottom from the seat's nose, in face sides: a head with room to sway.
REACH = np.array([-2.0, -2.0, 2.0, 1.8])
GREY = 96
NO_BOXES = np.empty((0, 4))


def head_boxes(camera: Camera, noses: np.ndarray) -> np.ndarray:
    """(n, 4): left, top, right and bottom, as shares of the picture."""
    sides = FACE_METRES * camera.pixels_per_metre(noses)
    boxes = np.tile(camera.project(noses), 2) + sides[:, None] * REACH
    return boxes[np.isfinite(boxes).all(1)] / np.tile(camera.lens.size, 2)


def excluded_boxes(room: Room | None) -> np.ndarray:
    if not room:
        return NO_BOXES
    camera = room.camera.solved
    noses = [seat.nose(camera, room.nose_height) for seat in room.seats if seat.excluded]
    return head_boxes(camera, np.reshape(noses, (-1, 3)))


def blanked(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """A copy of the image with the boxes filled in."""
    image = image.copy()
    for left, top, right, bottom in np.rint(boxes.clip(0, 1) * (image.shape[1::-1] * 2)).astype(
        int
    ):
        image[top:bottom, left:right] = GREY
    return image
