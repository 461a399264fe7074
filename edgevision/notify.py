"""Tells systemd how the service is doing, as in sd_notify(3). Does nothing outside systemd."""

import contextlib
import os
import socket


def ready() -> None:
    _send(b"READY=1")


def watchdog() -> None:
    """Call this from the main loop, idle or not: a service that falls silent is restarted."""
    _send(b"WATCHDOG=1")


def stopping() -> None:
    _send(b"STOPPING=1")


def _send(message: bytes) -> None:
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    if address.startswith("@"):  # Linux's abstract namespace
        address = "\0" + address[1:]
    # A manager too busy to listen must not hold up the frames.
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.sendto(message, socket.MSG_DONTWAIT, address)
