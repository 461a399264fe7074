"""The figures in `health` that are not another part's plain state."""

import platform
from collections import deque
from functools import cache
from importlib.metadata import version

import numpy as np

from edgevision.events import Fields, number, readable_seconds
from edgevision.readings import Seats

SUMMARIES = 6  # the readable share looks back about a minute


@cache
def versions() -> Fields:
    return {
        "edgevision": version("edgevision"),
        "python": platform.python_version(),
        "kernel": platform.release(),
    }


class SeatHealth:
    """Each seat's face size and readable share. `report` may be read from any thread."""

    def __init__(self) -> None:
        self.report: Fields = {}
        self._ids: tuple[str, ...] = ()
        self._face_px = np.empty(0)
        self._summaries: deque[dict[str, Fields]] = deque(maxlen=SUMMARIES)

    def sample(self, seats: Seats, summary: dict[str, Fields]) -> None:
        """Call about once a second, with the latest summary's seats."""
        if seats.ids != self._ids:
            self._ids, self._face_px = seats.ids, np.full(len(seats.ids), np.nan)
        self._face_px = np.where(np.isnan(seats.face_px), self._face_px, seats.face_px)
        if not self._summaries or summary is not self._summaries[-1]:
            self._summaries.append(summary)
            self.report = {
                seat: {"face_px": number(size, 0), "readable": self._readable(seat)}
                for seat, size in zip(self._ids, self._face_px, strict=True)
            }

    def _readable(self, seat: str) -> float | None:
        periods = [summary[seat]["seat_seconds"] for summary in self._summaries if seat in summary]
        total = sum(sum(period.values()) for period in periods)
        return round(sum(map(readable_seconds, periods)) / total, 2) if total else None
