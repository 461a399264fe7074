"""A unit's seats as they are now, from its messages."""

import time
from dataclasses import dataclass

from edgevision.config.room import Room
from edgevision.delivery import topics
from edgevision.events import SUMMARY
from edgevision.monitoring.payloads import Health
from edgevision.recorder.rows import PAYLOADS, Attention, Payload, Smile, Summary

HEARD = (topics.ROOM_ACTIVE, topics.HEALTH, topics.STATUS, SUMMARY, "seat/+/+")
CURRENT_SECONDS = 25  # two summaries missed
REMEMBERED_BOOTS = 16


@dataclass
class SeatNow:
    target: str | None = None
    smiling: bool | None = None


class LiveUnit:
    def __init__(self) -> None:
        self.status: str | None = None
        self.health: Health | None = None
        self.room: Room | None = None
        self.seats: dict[str, SeatNow] = {}
        self.totals: Summary | None = None  # the latest summary, at privacy level `room`
        self.late_seconds = 0.0  # how old the latest message was on arrival
        self._heard_at: float | None = None
        self._room_payload = b""
        self._last_seq: dict[str, int] = {}  # by boot

    @property
    def is_current(self) -> bool:
        """Whether `seats` and `totals` still hold."""
        return self._heard_at is not None and time.monotonic() - self._heard_at < CURRENT_SECONDS

    def hear(self, name: str, payload: bytes) -> bool:
        """False for a message that has come before. Raises ValueError for a malformed one."""
        if name == topics.STATUS:
            self.status = payload.decode()
            if self.status != topics.ONLINE:
                self._heard_at = None
        elif name == topics.HEALTH:
            self.health = Health.model_validate_json(payload)
        elif name == topics.ROOM_ACTIVE:
            if payload != self._room_payload:
                self.room, self._room_payload = Room.model_validate_json(payload), payload
        elif model := PAYLOADS.get(name.rpartition("/")[2]):
            message = model.model_validate_json(payload)
            if message.seq <= self._last_seq.get(message.boot, 0):
                return False
            self._take(message)
        else:
            raise ValueError(f"{name} is not one of a unit's topics")
        return True

    def _take(self, message: Payload) -> None:
        if message.boot not in self._last_seq or not self.is_current:
            self.seats, self.totals = {}, None
        self._last_seq[message.boot], self._heard_at = message.seq, time.monotonic()
        if len(self._last_seq) > REMEMBERED_BOOTS:
            del self._last_seq[next(iter(self._last_seq))]
        self.late_seconds = time.time() - message.time.timestamp() if message.time else 0
        if isinstance(message, Summary):
            self.totals = message if message.seats is None else None
            self.seats = {
                seat: SeatNow(state.get("target"), state.get("smiling"))
                for seat, state in (message.seats or {}).items()
            }
        elif isinstance(message, Smile):
            self.seats.setdefault(message.seat, SeatNow()).smiling = message.smiling
        elif isinstance(message, Attention) and message.closed:
            self.seats.pop(message.seat, None)
        elif isinstance(message, Attention):
            self.seats.setdefault(message.seat, SeatNow()).target = message.target
