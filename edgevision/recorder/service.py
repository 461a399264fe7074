"""The recorder's loop: store what arrives, then ask each unit for whatever is still missing."""

import logging
import random
import time
from dataclasses import dataclass

import sqlalchemy as sql
from sqlalchemy.exc import OperationalError

from edgevision import notify
from edgevision.config.broker import Broker
from edgevision.delivery import replay, topics
from edgevision.delivery.link import Link, Received
from edgevision.delivery.outbox import DAY_MS
from edgevision.recorder import erasing, reading, schema
from edgevision.recorder.arrivals import Arrival, parse
from edgevision.recorder.database import cause_of
from edgevision.recorder.intake import Intake
from edgevision.recorder.progress import boots_where

HEARD = (
    *(topics.STATUS, "summary", "seat/+/+", topics.ROOM_ACTIVE),
    *(topics.REPLAY_LEDGER, topics.REPLAY_DATA, topics.ERASE_RESULT),
)
BATCH_SECONDS = 0.2
BUSY_BATCH_SECONDS, BUSY_BATCH = 0.02, 10  # some brokers send only ten until we acknowledge
LARGEST_BATCH = 500
FIRST_PATIENCE_SECONDS, LAST_PATIENCE_SECONDS = 3, 60
MOST_ASKED = 20  # units at once, which bounds the replay that the broker has to queue for us
ERASE_AGAIN_SECONDS = 60
EXPIRE_SECONDS = 600

log = logging.getLogger(__name__)


@dataclass
class Asking:
    """A request that a unit has yet to answer."""

    until: float
    patience_seconds: float


class Recorder:
    def __init__(self, engine: sql.Engine, broker: Broker, keep_days: float | None = None) -> None:
        self._engine, self._keep_days = engine, keep_days
        with engine.connect() as connection:
            name = connection.scalar(sql.select(schema.edgevision.c.name))
        subscriptions = {topics.topic("+", heard): 1 for heard in HEARD}
        self.link = Link(broker, subscriptions, session=f"edgevision-recorder-{name}")
        self._waiting: list[Received] = []
        self._arrivals: list[Arrival] = []
        self._behind: dict[str, None] = {}  # heard from and owing, longest waiting first
        self._asking: dict[str, Asking] = {}
        self._erase_again_at: dict[str, float] = {}
        self._online: set[str] = set()
        self._expiring: list[int] = []
        self._stored_at = self._chores_at = self._expire_at = 0.0
        self._problem: str | None = None
        self._stopping = False

    def stop(self) -> None:
        """Safe in a signal handler, or on another thread."""
        self._stopping = True

    def run(self) -> None:
        notify.ready()
        try:
            while not self._stopping:
                self._listen()
                self._work()
            notify.stopping()
        finally:
            self.link.close()

    def _listen(self) -> None:
        while len(self._waiting) < LARGEST_BATCH:
            busy = len(self._waiting) >= BUSY_BATCH or self._expiring
            due = self._stored_at + (BUSY_BATCH_SECONDS if busy else BATCH_SECONDS)
            for notice in self.link.poll(due - time.monotonic()):
                if isinstance(notice, Received):
                    self._hear(notice)
            answered = any(arrival.covered is not None for arrival in self._arrivals)
            if answered or time.monotonic() >= due:
                return

    def _hear(self, message: Received) -> None:
        unit, name = topics.split(message.topic)
        self._waiting.append(message)
        if name != topics.STATUS:
            self._arrivals += parse(message.topic, message.payload)
        elif message.payload != topics.ONLINE.encode():
            self._online.discard(unit)
            self._asking.pop(unit, None)
        else:
            self._online.add(unit)
            if message.retained:  # we are the one who has just connected
                self._request(unit, replay.Request())

    def _work(self) -> None:
        """While the database is away or busy, messages wait here and on the broker."""
        try:
            self._store()
            self._ask()
            self._expire()
            if time.monotonic() >= self._chores_at:
                self._chores_at = time.monotonic() + 1
                self._forward_erasures()
            if self._problem:
                log.info("the database is working again")
            self._problem = None
        except OperationalError as error:
            if self._problem != cause_of(error):
                log.error("cannot use the database (%s); trying again", cause_of(error))
            self._problem = cause_of(error)
            time.sleep(1)
        self._stored_at = time.monotonic()
        notify.watchdog()

    def _oldest_ms(self) -> int | None:
        return round(time.time() * 1000 - self._keep_days * DAY_MS) if self._keep_days else None

    def _store(self) -> None:
        if self._arrivals:
            intake = Intake(self._engine, self._arrivals, self._oldest_ms())
            for unit in intake.advanced:
                self._asking.pop(unit, None)
            self._behind |= dict.fromkeys(intake.behind | intake.advanced)
        for message in self._waiting:
            self.link.acknowledge(message)
        self._waiting, self._arrivals = [], []

    def _ask(self) -> None:
        now = time.monotonic()
        asked = {unit for unit, asking in self._asking.items() if asking.until > now}
        for unit in [unit for unit in self._behind if unit not in asked][: MOST_ASKED - len(asked)]:
            request, earlier = self._next_request(unit), self._asking.pop(unit, None)
            del self._behind[unit]
            if request:
                patience = 2 * earlier.patience_seconds if earlier else FIRST_PATIENCE_SECONDS
                patience = min(patience, LAST_PATIENCE_SECONDS)
                self._asking[unit] = Asking(now + patience, patience)
                self._request(unit, request)
                if unit in self._online:
                    self._behind[unit] = None

    def _next_request(self, unit: str) -> replay.Request | None:
        boots, units = schema.boots.c, schema.units.c
        unit_id = sql.select(units.id).where(units.name == unit).scalar_subquery()
        with self._engine.connect() as connection:
            owing = boots_where(connection, boots.unit_id == unit_id, ~boots.complete)
        if not owing:
            return None
        boot = random.choice(owing)  # so that one which cannot be served holds up no other
        return replay.Request(
            boot=boot.name,
            ranges=boot.gaps()[: replay.MOST_RANGES],
            rooms=boot.missing_rooms()[: replay.MOST_ROOMS],
        )

    def _request(self, unit: str, request: replay.Request) -> None:
        self.link.publish(topics.topic(unit, topics.REPLAY_REQUEST), request.model_dump_json())

    def _forward_erasures(self) -> None:
        with self._engine.connect() as connection:
            pending = erasing.unconfirmed(connection)
        now = time.monotonic()
        for unit, erasure in pending:
            if unit not in self._online:
                self._erase_again_at.pop(erasure.id, None)
            elif now >= self._erase_again_at.get(erasure.id, 0):
                self._erase_again_at[erasure.id] = now + ERASE_AGAIN_SECONDS
                topic = topics.topic(unit, topics.ERASE_REQUEST)
                self.link.publish(topic, erasure.model_dump_json())

    def _expire(self) -> None:
        """A little at a time, between batches."""
        if (oldest_ms := self._oldest_ms()) is None:
            return
        if not self._expiring and time.monotonic() >= self._expire_at:
            with self._engine.connect() as connection:
                self._expiring = list(reading.unit_ids(connection).values())
            self._expire_at = time.monotonic() + EXPIRE_SECONDS
        if self._expiring and not erasing.expire(self._engine, self._expiring[-1], oldest_ms):
            self._expiring.pop()
