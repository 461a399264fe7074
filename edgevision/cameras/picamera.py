"""Raspberry Pi camera modules, through picamera2."""

import concurrent.futures
from typing import Any

import numpy as np

from edgevision.cameras.source import (
    SENSOR_FROZEN_SECONDS,
    TIMEOUT_SECONDS,
    CameraError,
    Size,
    default_size,
)

NARROWEST_DEFAULT_PX = 1600
FOCUS_METRES = 4.0  # the middle of a class


class PiCamera:
    frozen_seconds = SENSOR_FROZEN_SECONDS

    def __init__(self, size: Size | None, fps: float) -> None:
        try:
            import libcamera
            import picamera2
        except ImportError as error:
            raise CameraError(f"{error}: install python3-picamera2 with apt") from error
        if not picamera2.Picamera2.global_camera_info():
            raise CameraError("no camera module was found: check its ribbon cable")
        self._camera = picamera2.Picamera2()
        try:
            self._start(libcamera, size, fps)
        except BaseException:
            self.close()  # or it stays acquired, and can never be opened again
            raise

    def _start(self, libcamera: Any, size: Size | None, fps: float) -> None:
        mode = whole_view_mode(self._camera.sensor_modes, size[0] if size else NARROWEST_DEFAULT_PX)
        frame_us = round(1e6 / min(fps, mode["fps"]))
        controls: dict[str, Any] = {"FrameDurationLimits": (frame_us, frame_us)}
        if "AfMode" in self._camera.camera_controls:  # refocusing changes the field of view
            controls["AfMode"] = libcamera.controls.AfModeEnum.Manual
            controls["LensPosition"] = 1 / FOCUS_METRES
        configuration = self._camera.create_video_configuration(
            main={"format": "YUV420", "size": size or default_size(mode["size"])},
            sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
            colour_space=libcamera.ColorSpace.Sycc(),  # grey from 0 to 255, not 16 to 235
            buffer_count=3,
            controls=controls,
        )
        self._camera.configure(configuration)
        self._size = self._camera.camera_configuration()["main"]["size"]
        self._camera.start()

    def wait(self) -> None:
        try:
            self._planes = self._camera.capture_array("main", wait=TIMEOUT_SECONDS)
        except concurrent.futures.TimeoutError:
            raise CameraError("it stopped sending frames: check its ribbon cable") from None

    def take(self) -> np.ndarray:
        """The first plane without its rows' padding. A copy, so no masked colour is kept."""
        width, height = self._size
        return self._planes[:height, :width].copy()

    def close(self) -> None:
        self._camera.cancel_all_and_flush()  # or stopping queues behind a capture that timed out
        self._camera.close()


def whole_view_mode(modes: list[dict[str, Any]], width: int) -> dict[str, Any]:
    """The smallest mode that is `width` wide and uncropped. Left alone, libcamera may crop."""
    areas = [mode["crop_limits"][2] * mode["crop_limits"][3] for mode in modes]
    whole = [mode for mode, area in zip(modes, areas, strict=True) if area > 0.95 * max(areas)]
    return min(whole, key=lambda mode: (max(width - mode["size"][0], 0), mode["size"][0]))
