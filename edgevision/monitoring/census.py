"""Listens for each unit's latest word.

A retained `online` can outlive its unit, as when the broker was down at the time. So only a
recent `health` shows that a unit is alive.
"""

import hashlib
import time
from collections import defaultdict
from dataclasses import dataclass

from edgevision.config.broker import Broker
from edgevision.config.room import parse_room
from edgevision.delivery import topics
from edgevision.delivery.link import Link, Received
from edgevision.errors import UserError
from edgevision.monitoring.payloads import Health, RoomResult

HEARD = (topics.ROOM_SET, topics.ROOM_RESULT, topics.STATUS, topics.HEALTH)
QUIET_SECONDS = 1  # after which the retained messages are taken to have all come
STALE_SECONDS = 90  # three reports missed
SKEW_SECONDS = 30
STALE, SILENT = "stale", "silent"


@dataclass
class Word:
    """What has been heard of one unit."""

    status: str | None = None
    health: Health | None = None
    heard_at: float | None = None  # when `health` came, unless it was a retained one
    room_set: bytes = b""
    room_result: RoomResult | None = None
    garbled: str | None = None  # a topic whose payload could not be read

    def hear(self, name: str, message: Received) -> None:
        payload = message.payload
        try:
            if name == topics.STATUS:
                self.status = payload.decode(errors="replace") or None
            elif name == topics.ROOM_SET:
                self.room_set = payload
            elif payload and name == topics.ROOM_RESULT:
                self.room_result = RoomResult.model_validate_json(payload)
            elif payload:
                self.health = Health.model_validate_json(payload)
                self.heard_at = None if message.retained else time.time()
        except ValueError:
            self.garbled = name

    @property
    def age_seconds(self) -> float | None:
        """Of `health`. None if the unit's clock cannot tell."""
        stamp = self.health and self.health.time
        sent = self.heard_at or (stamp.timestamp() if stamp else None)
        return time.time() - sent if sent and sent < time.time() + SKEW_SECONDS else None

    @property
    def skew_seconds(self) -> float:
        """How far the unit's clock is ahead of ours, where that is known and matters."""
        stamp = self.health and self.health.time
        skew = stamp.timestamp() - self.heard_at if stamp and self.heard_at else 0
        return skew if abs(skew) > SKEW_SECONDS else 0

    @property
    def revision(self) -> int | None:
        return self.health.revision if self.health else None

    @property
    def state(self) -> str:
        if self.status in (topics.STOPPED, topics.OFFLINE):
            return str(self.status)
        if (age := self.age_seconds) is not None and age <= STALE_SECONDS:
            return topics.ONLINE
        return STALE if self.status or self.health else SILENT

    def pending(self) -> int | str | None:
        """The revision of a room that waits on the broker, or `invalid`."""
        answered = self.room_result and self.room_result.sha256
        if not self.room_set or hashlib.sha256(self.room_set).hexdigest() == answered:
            return None
        try:
            revision = parse_room(self.room_set).revision
        except UserError:
            return "invalid"
        return revision if self.revision is None or revision > self.revision else None


def take_census(broker: Broker, expected: list[str], seconds: float) -> dict[str, Word]:
    """Ends early once no state is in doubt. With no units expected, it takes all that it hears."""
    words: dict[str, Word] = defaultdict(Word, {unit: Word() for unit in expected})
    deadline, retained_at = time.monotonic() + seconds, None
    with Link(broker, {topics.topic("+", name): 1 for name in HEARD}) as link:
        while time.monotonic() < deadline:
            for message in link.listen(0.1):
                unit, name = topics.split(message.topic)
                if unit in words or (message.payload and not expected):
                    words[unit].hear(name, message)
                if message.retained:
                    retained_at = time.monotonic()
            # RabbitMQ sends no retained message for a wildcard, so there we hear everybody out.
            quiet = time.monotonic() - retained_at > QUIET_SECONDS if retained_at else expected
            if quiet and not any(word.state in (STALE, SILENT) for word in words.values()):
                break
        if link.problem:
            raise UserError(link.problem)
    if not words:
        raise UserError(f"no unit was heard in {seconds:g} s; check this account's rights")
    return dict(sorted(words.items()))
