"""The sources that OpenCV reads: USB cameras, network streams and video files."""

import math
import os
import time

import cv2
import numpy as np

from edgevision.cameras.source import (
    SENSOR_FROZEN_SECONDS,
    TIMEOUT_SECONDS,
    CameraError,
    Size,
    default_size,
)
from edgevision.errors import UserError

SILENT = "it stopped sending frames"
BEHIND_SECONDS = 2.0
CLOCK_DRIFT = 0.001  # how much slower than ours a camera's clock may run


class Capture:
    def __init__(self, capture: cv2.VideoCapture, failure: Exception) -> None:
        if not capture.isOpened():
            raise failure
        self._capture = capture

    def wait(self) -> None:
        if not self._capture.grab():
            raise CameraError(SILENT)

    def take(self) -> np.ndarray:
        decoded, image = self._capture.retrieve()
        if not decoded:
            raise CameraError("a frame could not be decoded")
        return image

    def close(self) -> None:
        self._capture.release()

    def _stream_seconds(self) -> float:
        return self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000


class UsbCamera(Capture):
    frozen_seconds = SENSOR_FROZEN_SECONDS

    def __init__(self, device: str, size: Size | None) -> None:
        failure = CameraError(f"{device} is not plugged in, is in use, or is not a camera")
        super().__init__(cv2.VideoCapture(device, cv2.CAP_V4L2), failure)
        # Uncompressed, USB 2 carries only about five 1080p frames a second.
        self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        self._capture.set(cv2.CAP_PROP_AUTOFOCUS, 0)
        self._ask_for(size or default_size(self._ask_for((16384, 16384))))

    def _ask_for(self, size: Size) -> Size:
        """The driver answers with the nearest size that it has."""
        sides = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
        for side, pixels in zip(sides, size, strict=True):
            self._capture.set(side, pixels)
        return int(self._capture.get(sides[0])), int(self._capture.get(sides[1]))


class NetworkCamera(Capture):
    frozen_seconds = 10.0  # an encoder repeats a still scene exactly until its next key frame

    def __init__(self, url: str) -> None:
        timeout_ms = int(TIMEOUT_SECONDS * 1000)
        options = [
            *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 2 * timeout_ms),  # includes a wait for a key frame
            *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, timeout_ms),
            *(cv2.CAP_PROP_N_THREADS, 2),  # each holds frames of its own, and adds one of delay
        ]
        failure = CameraError("the stream does not answer, or refuses this path or password")
        super().__init__(cv2.VideoCapture(url, cv2.CAP_FFMPEG, options), failure)
        self._least_delay = math.inf
        self._on_time = time.monotonic()

    def wait(self) -> None:
        """Also gives up a connection in which old frames are piling up."""
        asked = time.monotonic()
        super().wait()
        now, stamp = time.monotonic(), self._stream_seconds()
        if now - asked >= TIMEOUT_SECONDS:  # the decoder then gives up the old frames that it held
            raise CameraError(SILENT)
        delay = now * (1 - CLOCK_DRIFT) - stamp
        self._least_delay = min(self._least_delay, delay)
        if stamp <= 0 or delay < self._least_delay + BEHIND_SECONDS:
            self._on_time = now
        elif now - self._on_time > 2 * TIMEOUT_SECONDS:
            raise CameraError("the stream runs behind: lower its size or frame rate on the camera")


class VideoFile(Capture):
    frozen_seconds = math.inf

    def __init__(self, path: str) -> None:
        if not os.path.isfile(path):
            raise UserError(
                f"source: {path} is not a file, nor picamera, jetson, /dev/video0 or rtsp://..."
            )
        failure = UserError(f"source: {path} is not a video that can be played")
        options = [cv2.CAP_PROP_N_THREADS, 1]
        super().__init__(cv2.VideoCapture(os.path.abspath(path), cv2.CAP_FFMPEG, options), failure)
        if not self._capture.grab():
            raise failure
        self._frame_seconds = 1 / (self._capture.get(cv2.CAP_PROP_FPS) or 25)
        self._first_stamp = self._stream_seconds()
        self.seconds = 0.0  # of the current frame; at the end, the video's length

    def advance(self) -> bool:
        """Moves to the next frame, if there is one."""
        more = self._capture.grab()
        stamp = self._stream_seconds() - self._first_stamp
        stamped = more and stamp > self.seconds  # a raw H.264 file has no time stamps
        self.seconds = stamp if stamped else self.seconds + self._frame_seconds
        return more
