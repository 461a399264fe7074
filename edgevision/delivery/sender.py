"""Sends the outbox's messages in order, at a bounded pace, until the broker has accepted each."""

import time
from dataclasses import dataclass

from edgevision.delivery import topics
from edgevision.delivery.link import Answered, Link
from edgevision.delivery.outbox import Outbox
from edgevision.delivery.outbox_file import Boot
from edgevision.events import serialise

BURST_SECONDS = 0.25
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.5, 10.0


@dataclass
class Flight:
    boot: Boot
    seq: int
    name: str
    accepted: bool = False


class Sender:
    """A topic's first message travels alone. So if the broker refuses it, none has overtaken it."""

    def __init__(self, outbox: Outbox, link: Link, per_second: float) -> None:
        self.refusal: str | None = None
        self.waits_for_clock = True  # holds this boot's messages back until they have a time
        self._outbox, self._link, self._per_second = outbox, link, per_second
        self._flights: dict[int, Flight] = {}  # by message id, in the order sent
        self._proven: set[str] = set()
        self._paced_to = self._retry_at = 0.0
        self._retry_seconds = FIRST_RETRY_SECONDS

    def restart(self) -> None:
        """Goes back to the first message that the broker has not accepted."""
        self._flights.clear()
        self._proven.clear()

    def note(self, answer: Answered) -> None:
        if (flight := self._flights.get(answer.mid)) is None:
            return
        if answer.refusal:
            self.refusal, self._retry_at = answer.refusal, time.monotonic() + self._retry_seconds
            self._retry_seconds = min(2 * self._retry_seconds, LAST_RETRY_SECONDS)
            self.restart()
            return
        flight.accepted = True
        self._proven.add(flight.name)
        while self._flights and self._flights[mid := next(iter(self._flights))].accepted:
            first = self._flights.pop(mid)
            self._outbox.mark_sent(first.boot, first.seq)
            self.refusal, self._retry_seconds = None, FIRST_RETRY_SECONDS

    def send(self) -> float:
        """Returns the seconds after which it is worth calling again, if nothing else happens."""
        now = time.monotonic()
        self._paced_to = max(self._paced_to, now - BURST_SECONDS, self._retry_at)
        if self._paced_to > now:
            return max(self._paced_to - now, 0.02)
        if (boot := self._outbox.oldest_unsent()) is None or not self._link.window:
            return float("inf")
        last = next(reversed(self._flights.values()), None)
        if last and (last.boot is not boot or last.name not in self._proven):
            return float("inf")
        for message in self._outbox.read(boot, max(boot.sent, last.seq if last else 0)):
            if message.time_ms is None and boot is self._outbox.boot and self.waits_for_clock:
                return float("inf")
            name = topics.name_of(message)
            payload = serialise(message, self._outbox.unit, boot.name)
            mid = self._link.publish(topics.topic(self._outbox.unit, name), payload)
            assert mid is not None
            self._flights[mid] = Flight(boot, message.seq, name)
            self._paced_to += 1 / self._per_second
            if name not in self._proven or not self._link.window or self._paced_to > now:
                return 0
        if self._flights:
            return float("inf")
        self._outbox.mark_sent(boot, boot.last)  # the rest was erased or purged
        return 0
