"""The time of day, and whether to believe it. Durations always come from the monotonic clock."""

import ctypes
import logging
import time
from pathlib import Path

EARLIEST_MS = 1_735_689_600_000  # 2025 began; a clock that is earlier has never been set
JUMP_MS = 500
TIME_ERROR = 5  # adjtimex(2): the clock is not synchronised
BOARD = Path("/proc/device-tree/model")
SYNCHRONISED = Path("/run/systemd/timesync/synchronized")

log = logging.getLogger(__name__)


class Clock:
    """A board has no clock battery, so it boots with a stale time that looks plausible."""

    def __init__(self, mode: str = "auto") -> None:
        self.offset_ms: int | None = None  # Unix time less monotonic time, once it is trusted
        self._needs_ntp = mode == "ntp" or (mode == "auto" and BOARD.exists())

    def monotonic(self) -> float:
        return time.monotonic()

    def wall(self) -> float:
        return time.time()

    def synchronised(self) -> bool:
        timex = ctypes.create_string_buffer(512)  # all zeros: it only reads
        return SYNCHRONISED.exists() or 0 <= ctypes.CDLL(None).adjtimex(timex) < TIME_ERROR

    def now_ms(self) -> int | None:
        return None if self.offset_ms is None else round(self.monotonic() * 1000) + self.offset_ms

    def check(self) -> bool:
        """True if the clock has just been set, or has jumped."""
        if self.offset_ms is None and self._needs_ntp and not self.synchronised():
            return False
        before, wall, after = self.monotonic(), self.wall(), self.monotonic()
        offset_ms = round((wall - after) * 1000)
        if wall * 1000 < EARLIEST_MS or after - before > 0.05:  # or the readings are not a pair
            return False
        if self.offset_ms is not None:
            if abs(offset_ms - self.offset_ms) < JUMP_MS:
                return False
            log.info("the clock jumped by %.1f s", (offset_ms - self.offset_ms) / 1000)
        self.offset_ms = offset_ms
        return True
