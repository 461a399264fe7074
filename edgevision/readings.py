"""What the pipeline reads from one frame. Every array has a row per head or per seat.

Pixels start at the image's top left; angles are degrees as the camera sees the head; room
coordinates are metres. NaN stands for "not known".
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

DESK, AWAY, UNKNOWN, ABSENT = "desk", "away", "unknown", "absent"
BUILT_IN_TARGETS = (DESK, AWAY, UNKNOWN, ABSENT)
FACE_METRES = 0.155  # the side of a square with the area of a typical face
READABLE_FACE_PX = 24


@dataclass(frozen=True)
class Heads:
    box: np.ndarray  # (n, 4): x, y, w, h
    score: np.ndarray  # probability of being a head
    ellipse: np.ndarray  # (n, 5): centre x and y, half width, half height, clockwise tilt
    nose: np.ndarray  # (n, 2)
    face_px: np.ndarray  # the face's side
    yaw: np.ndarray
    pitch: np.ndarray
    roll: np.ndarray
    smile: np.ndarray  # probability

    def __len__(self) -> int:
        return len(self.score)


@dataclass(frozen=True)
class Seats:
    """The settled state of every seat that is not excluded, in the room file's order."""

    ids: tuple[str, ...]
    target_names: tuple[str, ...]  # the room's targets, then BUILT_IN_TARGETS
    target: np.ndarray  # index into target_names
    confidence: np.ndarray  # probability of that target
    smiling: np.ndarray  # 1, 0, or -1 when the mouth cannot be read
    smile_confidence: np.ndarray  # probability of that state
    head: np.ndarray  # index into the frame's Heads, or -1
    yaw: np.ndarray  # of this frame's head
    pitch: np.ndarray
    face_px: np.ndarray
    nose_position: np.ndarray  # (n, 3) in the room
    facing: np.ndarray  # (n, 3) unit vector in the room, with the seat's correction


class Reading:
    """`heads` may be a function that makes them, since the unit publishes only the seats."""

    def __init__(self, heads: Heads | Callable[[], Heads], seats: Seats | None) -> None:
        self._heads = heads
        self.seats = seats  # None without a room

    @cached_property
    def heads(self) -> Heads:
        return self._heads() if callable(self._heads) else self._heads
