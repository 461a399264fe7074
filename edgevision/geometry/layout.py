"""A room as arrays, for frames of one size."""

import numpy as np

from edgevision.config.room import Room
from edgevision.errors import UserError
from edgevision.readings import FACE_METRES

ROUNDING_PX = 2  # encoders round a scaled frame's sides to even numbers,
ROUNDING_SHARE = 0.01  # or to whole blocks


class Layout:
    """Seat arrays cover every seat, excluded ones too, in the file's order."""

    def __init__(self, room: Room, frame_size: tuple[int, int] | None = None) -> None:
        self.room = room
        self.frame_size = frame_size or room.camera.image_size
        if not is_scaled(self.frame_size, room.camera.image_size):
            raise UserError(
                "the frame is {}x{}, but the room was calibrated at {}x{}, another aspect ratio; "
                "capture at that ratio or calibrate again".format(
                    *self.frame_size, *room.camera.image_size
                )
            )
        self.camera = room.camera.solved.scaled(self.frame_size)
        self.seat_ids = tuple(seat.id for seat in room.seats)
        self.excluded = np.array([seat.excluded for seat in room.seats])
        self.seat_positions = room.seat_positions()  # (n, 3)
        self.seat_pixels = self.camera.project(self.seat_positions)  # (n, 2)
        self.face_px = FACE_METRES * self.camera.pixels_per_metre(self.seat_positions)
        self.corrections = np.array([seat.correction for seat in room.seats])  # (n, 2) degrees
        self.target_ids = tuple(target.id for target in room.targets)
        self.target_corners = np.array([t.corners for t in room.targets]).reshape(-1, 2, 3)


def is_scaled(frame_size: tuple[int, int], image_size: tuple[int, int]) -> bool:
    """Whether a frame has the calibration's aspect ratio."""
    expected = frame_size[0] * image_size[1] / image_size[0]
    return abs(frame_size[1] - expected) <= max(ROUNDING_PX, ROUNDING_SHARE * expected)
