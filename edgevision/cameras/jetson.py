"""Jetson CSI cameras, as raw frames from a GStreamer process: PyPI's OpenCV has no GStreamer."""

import os
import re
import socket
import subprocess

import numpy as np

from edgevision.cameras.source import (
    SENSOR_FROZEN_SECONDS,
    TIMEOUT_SECONDS,
    CameraError,
    Size,
    default_size,
)

LAUNCH = ["gst-launch-1.0", "-q", "nvarguscamerasrc"]
SENSOR_MODE = re.compile(rb"GST_ARGUS: (\d+) x (\d+) FR = (\d+)")


class JetsonCamera:
    frozen_seconds = SENSOR_FROZEN_SECONDS

    def __init__(self, size: Size | None, fps: float) -> None:
        mode, sensor, top_fps = largest_mode()
        # Argus stretches the sensor's picture to any size, so we keep its shape ourselves.
        # I420 rows have no padding when the width is a multiple of 8.
        widest, tallest = size or default_size(sensor)
        width = round(min(widest, tallest * sensor[0] / sensor[1])) // 8 * 8
        height = width * sensor[1] // sensor[0] // 2 * 2
        self._shape = height, width
        self._planes = np.empty(width * height * 3 // 2, np.uint8)
        rate = max(2, min(round(fps), top_fps))
        self._frames, sink = socket.socketpair()  # not standard output, where Argus chatters
        self._frames.settimeout(2 * TIMEOUT_SECONDS)  # Argus takes seconds to start
        pipeline = (
            f"sensor-mode={mode} "
            f"! video/x-raw(memory:NVMM),width={width},height={height},framerate={rate}/1 "
            "! nvvidconv ! video/x-raw,format=I420 ! queue leaky=downstream max-size-buffers=1 "
            f"! fdsink fd={sink.fileno()} sync=false"
        )
        with sink:
            self._process = subprocess.Popen(
                LAUNCH + pipeline.split(), stdout=subprocess.DEVNULL, pass_fds=[sink.fileno()]
            )

    def wait(self) -> None:
        rest = self._planes.data
        while rest:
            count = self._frames.recv_into(rest)
            if not count:
                raise CameraError("GStreamer stopped")
            rest = rest[count:]

    def take(self) -> np.ndarray:
        height, width = self._shape
        return self._planes[: height * width].reshape(height, width).copy()

    def close(self) -> None:
        self._frames.close()  # GStreamer winds up when it cannot write, which frees the sensor
        try:
            self._process.wait(2)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def largest_mode() -> tuple[int, Size, int]:
    """The number, size and frame rate of the mode that sees most. The default one is cropped."""
    listing = subprocess.run(
        [*LAUNCH, "num-buffers=1", "!", "fakesink"],
        capture_output=True,
        timeout=2 * TIMEOUT_SECONDS,
        env=os.environ | {"LC_ALL": "C"},
    )
    modes = [
        (number, (int(width), int(height)), int(fps))
        for number, (width, height, fps) in enumerate(SENSOR_MODE.findall(listing.stdout))
    ]
    if not modes:
        raise CameraError("Argus found no camera: check the ribbon cable and nvargus-daemon")
    return max(modes, key=lambda mode: mode[1][0] * mode[1][1])
