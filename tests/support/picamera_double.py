"""Stands in for picamera2 and libcamera, with a Camera Module 2 (IMX219) or 3 (IMX708) attached.

It keeps the habits, read from picamera2's source, that can hurt: padded rows, cropped sensor modes,
a capture that waits for ever, a stop that queues behind it, and a camera with one owner at a time.
"""

import concurrent.futures
import time
from types import SimpleNamespace

import numpy as np


def _mode(size, fps, crop):
    return {"size": size, "fps": fps, "crop_limits": crop, "bit_depth": 10}


IMX219 = [
    _mode((640, 480), 206.65, (1000, 752, 1280, 960)),
    _mode((1640, 1232), 41.85, (0, 0, 3280, 2464)),
    _mode((1920, 1080), 47.57, (680, 692, 1920, 1080)),
    _mode((3280, 2464), 21.19, (0, 0, 3280, 2464)),
]
IMX708 = [
    _mode((1536, 864), 120.13, (768, 432, 3072, 1728)),
    _mode((2304, 1296), 56.03, (0, 0, 4608, 2592)),
    _mode((4608, 2592), 14.35, (0, 0, 4608, 2592)),
]
PADDING, CHROMA = 255, 128

libcamera = SimpleNamespace(
    ColorSpace=SimpleNamespace(Sycc=lambda: "sYCC"),
    controls=SimpleNamespace(AfModeEnum=SimpleNamespace(Manual=0)),
)


class Board:
    """What a test can do to the hardware. `module` is what `import picamera2` gives."""

    def __init__(self, modes):
        self.modes, self.attached, self.cable_loose, self.refuses = modes, True, False, False
        self.owner = self.configuration = None
        self.module = SimpleNamespace(Picamera2=type("Picamera2", (Picamera2,), {"board": self}))


class Picamera2:
    board: Board

    @classmethod
    def global_camera_info(cls):
        return [{"Num": 0}] if cls.board.attached else []

    def __init__(self, camera_num=0):
        self.global_camera_info()[camera_num]
        if self.board.owner:
            raise RuntimeError("Camera __init__ sequence did not complete.")
        self.board.owner, self.sensor_modes = self, self.board.modes
        self.camera_controls = {"FrameDurationLimits": ()}
        if self.board.modes is IMX708:
            self.camera_controls |= {"AfMode": (), "LensPosition": ()}
        self._started, self._jobs, self._frames = False, 0, 0

    def create_video_configuration(self, main, colour_space, buffer_count, controls, sensor):
        even = tuple(side - side % 2 for side in main["size"])
        return {"main": main | {"size": even}, "controls": controls, "sensor": sensor}

    def configure(self, configuration):
        if unknown := configuration["controls"].keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {unknown} is not advertised by libcamera")
        if self.board.refuses:
            raise RuntimeError("Configuration failed")
        assert configuration["main"]["format"] == "YUV420"
        self.board.configuration = configuration

    def camera_configuration(self):
        return self.board.configuration

    def start(self):
        self._started = True

    def capture_array(self, name="main", wait=None):
        assert self._started
        if self.board.cable_loose:
            assert wait not in (None, True), "this would wait for ever"
            self._jobs += 1
            time.sleep(wait)
            raise concurrent.futures.TimeoutError
        time.sleep(self.board.configuration["controls"]["FrameDurationLimits"][0] / 1e6)
        width, height = self.board.configuration[name]["size"]
        planes = np.full((height * 3 // 2, -(-width // 64) * 64), CHROMA, np.uint8)
        self._frames += 1
        planes[:height] = PADDING
        planes[:height, :width] = 40 + self._frames % 50
        return planes

    def cancel_all_and_flush(self):
        self._jobs = 0

    def close(self):
        assert not self._jobs, "stopping would wait for ever behind the capture"
        self.board.owner = None
