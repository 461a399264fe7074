"""The way from a running unit to its setup page: a Unix socket that only its own user can open.

The page is another process, started by somebody who is logged in to the unit. So the service
never listens on the network, and nothing that arrives over MQTT can open the page.

A request is a word on a line, then its payload. An answer is a line of JSON, then any pixels.
"""

import contextlib
import json
import logging
import socket
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from edgevision.config.room import Room
from edgevision.config.yaml_file import MAX_BYTES
from edgevision.errors import UserError

log = logging.getLogger(__name__)

SOCKET_NAME = "setup.sock"
TIMEOUT_SECONDS = 20


class Hatch:
    """The unit's side. `set_room` is the handler of room/set, and returns room/result."""

    def __init__(
        self,
        state_dir: Path,
        active_room: Callable[[], Room | None],
        set_room: Callable[[bytes], Mapping[str, Any]],
    ) -> None:
        self._path = state_dir / SOCKET_NAME
        self._active_room = active_room
        self._set_room = set_room
        self._view: tuple[np.ndarray | None, str | None] = None, "the camera is starting"
        self._listener = socket.socket(socket.AF_UNIX)
        try:
            self._path.unlink(missing_ok=True)
            self._listener.bind(str(self._path))
            self._path.chmod(0o600)
            self._listener.listen()
        except OSError as error:
            log.warning("the setup page cannot be used: %s: %s", self._path, error)
            return
        threading.Thread(target=self._serve, name="hatch", daemon=True).start()

    def show(self, image: np.ndarray | None, problem: str | None = None) -> None:
        """The newest frame, with masks already blanked, or why there is none."""
        self._view = image, problem

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # wakes accept()
            self._path.unlink()
        self._listener.close()

    def _serve(self) -> None:
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError:
                return
            with connection, contextlib.suppress(OSError):
                connection.settimeout(TIMEOUT_SECONDS)
                self._answer(connection)

    def _answer(self, connection: socket.socket) -> None:
        with connection.makefile("rb") as request:
            word, payload = request.readline(16).strip(), request.read(MAX_BYTES + 1)
        image = None
        answer: Mapping[str, Any] = {}
        if word == b"picture":
            image, problem = self._view
            answer = {"shape": None if image is None else image.shape, "problem": problem}
        elif word == b"room":
            room = self._active_room()
            answer = {"room": room.to_json() if room else None}
        elif word == b"save":
            answer = self._set_room(payload)
        connection.sendall(json.dumps(answer).encode() + b"\n")
        if image is not None:
            connection.sendall(image.tobytes())


def ask(state_dir: Path, word: str, payload: bytes = b"") -> tuple[dict[str, Any], bytes]:
    """The page's side. Each request connects afresh, so the unit may restart meanwhile."""
    path = state_dir / SOCKET_NAME
    try:
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as answer:
            connection.settimeout(TIMEOUT_SECONDS)
            connection.connect(str(path))
            connection.sendall(f"{word}\n".encode() + payload)
            connection.shutdown(socket.SHUT_WR)
            return json.loads(answer.readline()), answer.read()
    except PermissionError:
        raise UserError(f"{path}: only the unit's own user may open this; use sudo") from None
    except (OSError, ValueError):
        raise UserError(f"the unit is not running: nothing answers at {path}") from None
