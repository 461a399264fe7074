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
        _check_shape(self.frame_size, room.camera.image_size)
        self.camera = room.camera.solved.scaled(self.frame_size)
        self.seat_ids = tuple(seat.id for seat in room.seats)
        self.excluded = np.array([seat.excluded for seat in room.seats])
        self.seat_positions = room.seat_positions()  # (n, 3)
        self.seat_pixels = self.camera.project(self.seat_positions)  # (n, 2)
        self.face_px = FACE_METRES * self.camera.pixels_per_metre(self.seat_positions)
        self.corrections = np.array([seat.correction for seat in room.seats])  # (n, 2) degrees
        self.target_ids = tuple(target.id for target in room.targets)
        self.target_corners = np.array([t.corners for t in room.targets]).reshape(-1, 2, 3)


def _check_shape(frame_size: tuple[int, int], image_size: tuple[int, int]) -> None:
    (width, height), (calibrated_width, calibrated_height) = frame_size, image_size
    expected = width * calibrated_height / calibrated_width
    if abs(height - expected) > max(ROUNDING_PX, ROUNDING_SHARE * expected):
        raise UserError(
            f"the frame is {width}x{height}, but the room was calibrated at "
            f"{calibrated_width}x{calibrated_height}, another aspect ratio; "
            "capture at that ratio or calibrate again"
        )
