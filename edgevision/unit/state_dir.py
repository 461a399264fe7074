"""The folder in which a unit keeps its outbox and its saved room."""

import fcntl
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from edgevision.errors import UserError


def claim(folder: Path) -> Callable[[], None]:
    """Makes the folder, and keeps other units out of it until the returned function is called."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise UserError(f"cannot use {folder} as state_dir: {error.strerror}") from None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise UserError(f"another unit is already running with state_dir {folder}") from None
    return partial(os.close, descriptor)
