"""Which room the unit uses: the room file, or a later one that was sent and saved."""

import hashlib
import json
import logging
import threading
from pathlib import Path

from edgevision.config.room import Room, load_room, parse_room
from edgevision.config.unit import Unit
from edgevision.config.yaml_file import FileError
from edgevision.errors import UserError
from edgevision.events import Fields
from edgevision.files import write_atomically
from edgevision.geometry.layout import Layout

VERSION = 1
LARGEST_STEP = 10**10  # admits a date as a revision, yet no payload can use up the numbers

log = logging.getLogger(__name__)


class Calibration:
    """The main loop picks `room` up between frames; any thread may `offer` a new one."""

    def __init__(self, unit: Unit) -> None:
        self.frame_size: tuple[int, int] | None = None
        self.problem: str | None = None
        self._path = unit.state_dir / "room.json"
        self._lock = threading.Lock()
        saved, filed = self._load_saved(), None
        try:
            filed = load_room(unit.room) if unit.room else None
        except FileError as error:
            # A unit on a ceiling must stay reachable, so that a good room can be sent to it.
            if unit.plays_a_file and not saved:
                raise
            self._complain(str(error))
        self.room = saved if saved and (not filed or saved.revision >= filed.revision) else filed
        if self.room is None:
            log.warning("there is no calibration yet; waiting for one on room/set")
        else:
            which = "the saved room" if self.room is saved else f"the room file {unit.room}"
            log.info("using %s, revision %d", which, self.room.revision)
            if filed and filed != self.room:
                log.info("raise the revision in %s above that to use it instead", unit.room)

    def offer(self, payload: bytes) -> Fields:
        """Takes a room if it is valid and new. Returns the payload of room/result."""
        result: Fields = {"revision": None, "sha256": hashlib.sha256(payload).hexdigest()}
        with self._lock:
            try:
                room = parse_room(payload, "room/set")
                result["revision"] = room.revision
                if room != self.room:
                    self._check(room)
                    self._save(room)
                    self.room, self.problem = room, None
                    log.info("took room revision %d", room.revision)
            except UserError as error:
                log.warning("refused a room: %s", error)
                errors = error.errors if isinstance(error, FileError) else [str(error)]
                active = self.room and self.room.revision
                return result | {"accepted": False, "errors": errors, "active_revision": active}
        return result | {"accepted": True}

    def _check(self, room: Room) -> None:
        active = self.room.revision if self.room else -1
        if room.revision <= active:
            raise UserError(f"revision {room.revision} is not above the active revision, {active}")
        if room.revision > active + LARGEST_STEP:
            raise UserError(f"revision {room.revision} is more than 10^10 above the active one")
        Layout(room, self.frame_size)

    def _save(self, room: Room) -> None:
        try:
            write_atomically(
                self._path, f'{{"version":{VERSION},"room":{room.to_json()}}}'.encode()
            )
        except OSError as error:
            raise UserError(f"the unit could not save the room: {error.strerror}") from None

    def _load_saved(self) -> Room | None:
        try:
            return _read_saved(self._path)
        except FileNotFoundError:
            return None
        except (OSError, ValueError, LookupError, TypeError, UserError) as error:
            self._complain(f"the saved room {self._path} cannot be read: {error}")
            return None

    def _complain(self, problem: str) -> None:
        log.error("%s", problem)
        self.problem = problem


def _read_saved(path: Path) -> Room:
    saved = json.loads(path.read_bytes())
    if saved["version"] > VERSION:
        raise UserError("a later release wrote it")
    return Room.model_validate(saved["room"])
