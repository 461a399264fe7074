"""Every kind of camera behind one interface: `open_camera` gives a `Camera` to read frames from."""

from collections.abc import Iterable, Sequence
from functools import partial

from edgevision.cameras.camera import Camera, Frame
from edgevision.cameras.framing import Framing
from edgevision.cameras.jetson import JetsonCamera
from edgevision.cameras.opencv import NetworkCamera, UsbCamera, VideoFile
from edgevision.cameras.picamera import PiCamera
from edgevision.cameras.source import Size

__all__ = ["Camera", "Frame", "open_camera"]


def open_camera(
    source: str, size: Size | None, fps: float, rotation: int, masks: Iterable[Sequence[float]]
) -> Camera:
    """Starts capturing, and returns at once. A camera that is not there yet is waited for.

    `size` is before the rotation, which is clockwise. Masks are x, y, w, h as shares of the
    rotated picture. A video file that cannot be played is a UserError.
    """
    framing = Framing(size, rotation, masks)
    if source == "picamera":
        return Camera(partial(PiCamera, size, fps), fps, framing)
    if source == "jetson":
        return Camera(partial(JetsonCamera, size, fps), fps, framing)
    device = f"/dev/video{source}" if source.isdigit() else source
    if device.startswith(("/dev/video", "/dev/v4l/")):
        return Camera(partial(UsbCamera, device, size), fps, framing)
    if "://" in source:
        return Camera(partial(NetworkCamera, source), fps, framing)
    return Camera(VideoFile(source), fps, framing)
