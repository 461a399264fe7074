"""Measures how far each seat's facing is off while everyone looks at one target."""

from typing import Any

import numpy as np

from edgevision.config.room import Room, Target
from edgevision.geometry.camera import direction_angles
from edgevision.readings import Seats

SECONDS = 3.0
MIN_READ_SHARE = 0.5
MAX_WANDER_DEGREES = 6.0
MAX_BIAS_DEGREES = 20.0  # more is a student who is not looking, and must not become a correction


class AimCheck:
    def __init__(self, room: Room, target: Target) -> None:
        self.room = room
        self._middle = np.mean(target.corners, 0)
        self._corrections = {seat.id: seat.correction for seat in room.seats}
        self._ids: tuple[str, ...] = ()
        self._errors: list[np.ndarray] = []  # a frame's degrees of azimuth and elevation, by seat
        self._first_seconds: float | None = None
        self.is_done = False

    def add(self, seats: Seats, seconds: float) -> None:
        if self._first_seconds is None:
            self._first_seconds = seconds
        wanted = direction_angles(self._middle - seats.nose_position)
        self._errors.append((direction_angles(seats.facing) - wanted + 180) % 360 - 180)
        self._ids = seats.ids
        self.is_done = seconds - self._first_seconds >= SECONDS

    def results(self) -> list[dict[str, Any]]:
        """For each seat, its error and the correction that cancels it, or why there is none."""
        by_seat = np.swapaxes(self._errors, 0, 1)
        return [
            {"id": id} | self._judge(id, rows) for id, rows in zip(self._ids, by_seat, strict=True)
        ]

    def _judge(self, seat: str, errors: np.ndarray) -> dict[str, Any]:
        read = errors[np.isfinite(errors).all(1)]
        if len(read) < MIN_READ_SHARE * len(errors):
            return {"doubt": "no face was read"}
        error = np.median(read, 0)
        result = {"degrees": np.hypot(*error)}
        correction = self._corrections[seat] - error  # the facing had the old correction in it
        if np.median(np.linalg.norm(read - error, axis=1)) > MAX_WANDER_DEGREES:
            return result | {"doubt": "did not hold still"}
        if np.hypot(*correction) > MAX_BIAS_DEGREES:
            return result | {"doubt": "looked elsewhere"}
        return result | {"correction": correction.round(1)}
