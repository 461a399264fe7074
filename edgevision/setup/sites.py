"""Where the page gets its pictures and saves its room: files on a laptop, or a running unit."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import numpy as np

from edgevision.config.room import Room, load_room, parse_room
from edgevision.config.unit import Unit
from edgevision.errors import UserError
from edgevision.files import write_atomically
from edgevision.geometry.sight import Masks
from edgevision.media import Picture, frames
from edgevision.setup.hatch import ask


class Site(Protocol):
    name: str
    saves_to: str
    masks: Masks

    def picture(self) -> np.ndarray:
        """The frame of this moment. Raises UserError to say why there is none."""

    def room(self) -> Room | None:
        """The room that is saved now."""

    def save(self, payload: bytes) -> None:
        """Raises UserError if the room is refused."""


class Laptop:
    """A photo, or a video that plays round and round."""

    masks: Masks = ()

    def __init__(self, media: Path, room_file: Path) -> None:
        if media.is_dir():
            raise UserError(f"{media}: give one photo or video, not a folder")
        if not room_file.parent.is_dir():
            raise UserError(f"{room_file.parent}: no such folder to save the room in")
        self.name, self.saves_to = media.name, str(room_file)
        self._media, self._room_file = media, room_file
        self._pictures: Iterator[Picture] = frames(media)
        self._shown = next(self._pictures)
        self._asked = time.monotonic()
        self._played_seconds = 0.0
        self._has_saved = False

    def picture(self) -> np.ndarray:
        asked, self._asked = self._asked, time.monotonic()
        self._played_seconds += min(self._asked - asked, 0.2)  # a slow machine plays slowly
        while self._shown.fps and self._shown.seconds + 1 / self._shown.fps < self._played_seconds:
            if not (picture := next(self._pictures, None)):
                self._pictures, self._played_seconds = frames(self._media), 0
            self._shown = picture or next(self._pictures)
        return self._shown.image

    def room(self) -> Room | None:
        return load_room(self._room_file) if self._room_file.exists() else None

    def save(self, payload: bytes) -> None:
        """As room/set does, this checks the very bytes that it writes, and writes them whole."""
        parse_room(payload)
        file = self._room_file.resolve()
        if file.exists() and not self._has_saved:  # it may have comments, which ours lacks
            write_atomically(file.with_name(f"{file.name}.previous"), file.read_bytes(), 0o644)
        write_atomically(file, payload, 0o644)
        self._has_saved = True


class RunningUnit:
    def __init__(self, unit: Unit) -> None:
        self.name, self.saves_to = unit.id, f"unit {unit.id}"
        self.masks: Masks = unit.privacy.masks
        self._state_dir = unit.state_dir

    def picture(self) -> np.ndarray:
        answer, pixels = ask(self._state_dir, "picture")
        if not answer["shape"] or len(pixels) != np.prod(answer["shape"]):
            raise UserError(f"no picture: {answer['problem'] or 'the camera sent none'}")
        return np.frombuffer(pixels, np.uint8).reshape(answer["shape"])

    def room(self) -> Room | None:
        text = ask(self._state_dir, "room")[0]["room"]
        return parse_room(text.encode()) if text else None

    def save(self, payload: bytes) -> None:
        result = ask(self._state_dir, "save", payload)[0]
        if not result["accepted"]:
            raise UserError("; ".join(result["errors"]))
