"""Lowers the frame rate while the unit cannot keep up or runs hot, and raises it again after."""

import contextlib
import logging
from collections.abc import Callable
from pathlib import Path

REVIEW_SECONDS = 5
BUSY_SHARE = 0.8  # of the time; the rest is for capture and delivery
HOT_CELSIUS, COOL_CELSIUS = 78, 73  # a Raspberry Pi throttles itself from 80
LOWEST_HOT_FPS = 2.0

log = logging.getLogger(__name__)


def cpu_celsius() -> float | None:
    """Zone 0 is the processor on a Raspberry Pi and on a Jetson."""
    with contextlib.suppress(OSError, ValueError):
        return int(Path("/sys/class/thermal/thermal_zone0/temp").read_bytes()) / 1000
    return None


class Pace:
    def __init__(self, fps: float, thermometer: Callable[[], float | None] = cpu_celsius) -> None:
        self.wanted_fps = self.limit_fps = self._cool_fps = fps
        self.limited_by: str | None = None  # "load" or "heat"
        self.fps: float | None = None
        self.ms_per_frame: float | None = None
        self.celsius = thermometer()
        self.next_frame_at = 0.0
        self._thermometer = thermometer
        self._frames, self._busy_seconds = 0, 0.0
        self._since: float | None = None

    def count(self, started: float, ended: float) -> None:
        """Notes one frame's work."""
        self._frames += 1
        self._busy_seconds += ended - started
        if self.limited_by:
            self.next_frame_at = started + 1 / self.limit_fps

    def review(self, now: float) -> None:
        if self._since is None:
            self._since = now
        if now - self._since < REVIEW_SECONDS:
            return
        cost = self._busy_seconds / self._frames if self._frames else None
        self.fps = round(self._frames / (now - self._since), 1)
        self.ms_per_frame = cost and round(cost * 1000, 2)
        self._frames, self._busy_seconds, self._since = 0, 0.0, now
        self.celsius = self._thermometer()
        if self.celsius is None or self.celsius < COOL_CELSIUS:
            self._cool_fps = min(self.wanted_fps, self._cool_fps * 1.1)
        elif self.celsius >= HOT_CELSIUS:
            self._cool_fps = max(LOWEST_HOT_FPS, self.limit_fps * 0.75)
        able_fps = BUSY_SHARE / cost if cost else self.wanted_fps
        self.limit_fps = min(self.wanted_fps, able_fps, self._cool_fps)
        cause = "load" if able_fps < self._cool_fps else "heat"
        limited_by = cause if self.limit_fps < self.wanted_fps else None
        if limited_by and limited_by != self.limited_by:
            log.warning("lowering the frame rate to %.1f because of %s", self.limit_fps, limited_by)
        self.limited_by = limited_by
