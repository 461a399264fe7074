"""What each kind of camera provides, and how a sensor's picture size is chosen."""

from typing import Protocol

import numpy as np

Size = tuple[int, int]  # width, height

TIMEOUT_SECONDS = 5.0  # for a source to open, or to give its next frame
SENSOR_FROZEN_SECONDS = 2.0  # a sensor's noise makes every frame differ
WIDEST_DEFAULT_PX = 2304


class CameraError(Exception):
    """The source gives no frames. The message is logged, so it never holds an address."""


class Source(Protocol):
    """An open camera, used by one thread. Any exception leads to it being opened afresh."""

    frozen_seconds: float  # the same picture for this long is a fault

    def wait(self) -> None:
        """Blocks until the next frame has arrived, or raises after a time-out."""

    def take(self) -> np.ndarray:
        """That frame, grey or BGR, for the caller to keep. Unwanted frames are not taken."""

    def close(self) -> None: ...


def default_size(sensor: Size) -> Size:
    """The sensor's shape, scaled down if it has more pixels than a classroom needs."""
    width = min(sensor[0], WIDEST_DEFAULT_PX)
    return width, round(sensor[1] * width / sensor[0] / 2) * 2
