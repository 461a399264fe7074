"""Reads an image, a folder of images or a video as 8-bit BGR pictures, and writes them back."""

import itertools
import logging
import re
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edgevision.errors import UserError

log = logging.getLogger(__name__)

MAX_PIXELS = 64_000_000
USUAL_FPS = 25.0  # for a stream that does not say
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".pgm", ".ppm")
VIDEO_CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}


@dataclass(frozen=True)
class Picture:
    image: np.ndarray  # (h, w, 3) uint8, BGR, upright
    source: Path
    index: int = 0  # in its source, so 0 marks a picture unrelated to the one before
    seconds: float = 0.0  # from the start of its source
    fps: float | None = None  # None for a still


def frames(path: Path | str) -> Generator[Picture, None, None]:
    """Yields at least one picture, or raises UserError."""
    path = Path(path)
    if not path.exists():
        raise UserError(f"{path}: no such file or folder")
    if path.is_dir():
        yield from _folder(path)
    elif path.suffix.lower() in IMAGE_SUFFIXES:
        yield Picture(read_image(path), path)
    else:
        yield from _video(path)


def read_image(path: Path) -> np.ndarray:
    """Grey, 16-bit and transparent images too, turned as their EXIF tag says."""
    try:
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    except cv2.error:
        image = None
    if image is None:
        raise UserError(f"{path}: not a readable image (empty, damaged or too large)")
    if image.shape[0] * image.shape[1] > MAX_PIXELS:
        raise UserError(f"{path}: larger than the limit of {MAX_PIXELS // 10**6} megapixels")
    if image.ndim == 2:
        image = cv2.merge([image] * 3)
    if image.dtype == np.uint8:
        return image
    # A 16-bit file often holds a sensor's 10 or 12 bits, and a float one runs from 0 to 1.
    white = 2 ** int(image.max()).bit_length() - 1 if image.dtype.kind in "iu" else image.max()
    return cv2.convertScaleAbs(image, alpha=255 / max(float(white), 1))


def _in_counting_order(path: Path) -> list[str | int]:
    parts = re.split(r"([0-9]+)", path.name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _folder(folder: Path) -> Generator[Picture, None, None]:
    found = False
    for path in sorted(folder.iterdir(), key=_in_counting_order):
        if path.name.startswith(".") or not path.is_file():
            continue
        try:
            if path.suffix.lower() not in IMAGE_SUFFIXES:
                raise UserError(f"{path}: not an image")
            image = read_image(path)
        except (UserError, OSError) as error:
            log.warning("skipped %s", error)
            continue
        found = True
        yield Picture(image, path)
    if not found:
        raise UserError(f"{folder}: no images in this folder")


def _video(path: Path) -> Generator[Picture, None, None]:
    # Given a name, FFmpeg would take "15:30.mp4" for a URL and play a text file as a terminal.
    with path.open("rb") as file:
        capture = cv2.VideoCapture(f"/dev/fd/{file.fileno()}", cv2.CAP_FFMPEG)
    try:
        fps = capture.get(cv2.CAP_PROP_FPS)
        fps = fps if 0 < fps < 1000 else USUAL_FPS
        promised = capture.get(cv2.CAP_PROP_FRAME_COUNT) / fps
        seconds = -1 / fps
        for index in itertools.count():
            is_read, image = capture.read()
            if not is_read:
                break
            stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000  # phones vary their frame rate
            seconds = stamp if stamp > seconds else seconds + 1 / fps
            yield Picture(image, path, index, seconds, fps)
        if index == 0:
            raise UserError(f"{path}: not a readable video or image")
        if seconds + 1 / fps < promised - 1:
            log.warning("%s: only %.1f of its %.1f seconds could be read", path, seconds, promised)
    finally:
        capture.release()


class MediaWriter:
    """Writes pictures in the form of their source: a video, an image or a folder of images."""

    def __init__(self, path: Path, source: Path) -> None:
        if path.exists() and source.exists() and path.samefile(source):
            raise UserError(f"{path}: that would overwrite the input; choose another name")
        self._path = path
        self._is_folder = source.is_dir()
        self._video: cv2.VideoWriter | None = None

    def write(self, picture: Picture, image: np.ndarray) -> None:
        if self._is_folder:
            self._path.mkdir(parents=True, exist_ok=True)
            _write_image(self._path / picture.source.name, image)
        elif picture.fps is None:
            _write_image(self._path, image)
        else:
            self._video = self._video or self._open_video(picture.fps, image)
            self._video.write(image)

    def close(self) -> None:
        if self._video:
            self._video.release()

    def _open_video(self, fps: float, image: np.ndarray) -> cv2.VideoWriter:
        codec = VIDEO_CODECS.get(self._path.suffix.lower())
        if not codec:
            raise UserError(f"{self._path}: a video's name must end in {', '.join(VIDEO_CODECS)}")
        self._path.touch()  # says why it cannot be written, which OpenCV does not
        size = image.shape[1], image.shape[0]
        name, fourcc = str(self._path.absolute()), cv2.VideoWriter.fourcc(*codec)
        video = cv2.VideoWriter(name, cv2.CAP_FFMPEG, fourcc, round(fps, 2), size)
        if not video.isOpened():
            raise UserError(f"{self._path}: cannot be written as a {size[0]}x{size[1]} video")
        return video


def _write_image(path: Path, image: np.ndarray) -> None:
    suffix = path.suffix.lower()
    if suffix not in IMAGE_SUFFIXES:
        raise UserError(f"{path}: an image's name must end in .jpg, .png or the like")
    if suffix == ".pgm":
        image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    path.write_bytes(cv2.imencode(suffix, image)[1].tobytes())
