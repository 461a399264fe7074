"""Every message that the unit keeps: waiting to be sent, or delivered and held for replay.

New messages wait in memory, where they can already be sent, until `sync` commits them. So a full
or broken disk costs durability but not delivery. One thread uses an Outbox at a time.
"""

import bisect
import contextlib
import json
import logging
import secrets
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from edgevision.delivery.outbox_file import (
    CHUNK,
    LAST_SEQ,
    Boot,
    OutboxFile,
    blames_the_disk,
    remove,
)
from edgevision.events import Fields, Message, to_json
from edgevision.files import sync_folder

SYNC_SECONDS = 0.8
PROGRESS_SECONDS = 5  # how stale the record of what was sent may be; the price is duplicates
MEMORY_BYTES = 8_000_000
DAY_MS = 86_400_000

# Takes a message's kind, seat, time and fields, and returns the fields that may stay.
Rule = Callable[[str, str | None, int | None, Fields], Fields | None]

log = logging.getLogger(__name__)


class Outbox:
    def __init__(self, folder: Path, unit: str, max_bytes: float) -> None:
        self.unit = unit
        self.boot = Boot(1, secrets.token_hex(8))
        self.boots = {self.boot.name: self.boot}  # oldest first
        self.dropped = 0
        self.problem: str | None = None  # why nothing can be saved now
        self.set_aside: str | None = None  # why an earlier file was given up in this boot
        self.notes: dict[str, Any] = {}
        self.sync_due = 0.0
        self._path = folder / "outbox.sqlite"
        self._aside_path = folder / "outbox.set-aside"
        self._max_bytes = max_bytes
        self._file: OutboxFile | None = None
        self._unsaved: list[Message] = []
        self._rooms: dict[int, str] = {}
        self._offset_ms: int | None = None
        self._rules: list[tuple[Rule, bool]] = []
        self._changed: set[str] = set()  # the names of boots, and "rooms" and "times"
        self._saved_notes: dict[str, Any] = {}
        for _ in range(2):  # the second try follows setting a file aside
            with self._guard():
                self._attach()

    @property
    def queued(self) -> int:
        return sum(boot.last - boot.sent for boot in self.boots.values())

    @property
    def is_open(self) -> bool:
        return self._file is not None

    def add(self, messages: list[Message]) -> None:
        self.boot.last = messages[-1].seq
        self._unsaved += filter(None, (self._screen(self.boot, message) for message in messages))
        self._touch(self.boot.name, SYNC_SECONDS)

    def add_room(self, revision: int, room: str) -> None:
        self._rooms[revision] = room
        self._touch("rooms", SYNC_SECONDS)

    def set_times(self, offset_ms: int) -> None:
        """Gives a time to this boot's messages from before the clock was set."""
        self._offset_ms = offset_ms
        self._unsaved = [self._timed(message) for message in self._unsaved]
        self._touch("times", 0)

    def mark_sent(self, boot: Boot, seq: int) -> None:
        boot.sent = max(boot.sent, seq)
        self._touch(boot.name, PROGRESS_SECONDS)

    def oldest_unsent(self) -> Boot | None:
        return next((boot for boot in self.boots.values() if boot.sent < boot.last), None)

    def read(self, boot: Boot, after: int) -> Iterator[Message]:
        """The boot's messages after a seq, in order."""
        own = boot is self.boot
        while not (own and self._unsaved and self._unsaved[0].seq <= after + 1):
            saved = []
            with self._guard(reading=True):
                saved = self._file.messages(boot, after, 25) if self._file else []
            if not saved:
                break
            after = saved[-1].seq
            yield from filter(
                None, (self._screen(boot, self._timed(m) if own else m) for m in saved)
            )
        if own:
            first = bisect.bisect_right(self._unsaved, after, key=lambda message: message.seq)
            yield from (self._unsaved[index] for index in range(first, len(self._unsaved)))

    def room(self, boot: Boot, revision: int) -> str | None:
        if boot is self.boot and revision in self._rooms:
            return self._rooms[revision]
        with self._guard(reading=True):
            return self._file.room(boot, revision) if self._file else None
        return None

    def sync(self) -> None:
        """Commits what is new, and keeps to the size limit."""
        was_failing, self.sync_due = self.problem, float("inf")
        with self._guard():
            file = self._attach()
            if was_failing:  # a full disk: new events come before the oldest delivered ones
                with contextlib.suppress(sqlite3.OperationalError), file.db:
                    file.delete_oldest(self._delivered_place(), len(self._unsaved) // 10)
            self._commit(file)
            self.problem = None
            if was_failing:
                log.info("the outbox can be written again")
            while file.size_bytes() > self._max_bytes and self._drop_oldest(file):
                pass
            return
        self._bound_memory()
        self.sync_due = time.monotonic() + SYNC_SECONDS

    def expire(self, now_ms: int, keep_days: float) -> bool:
        """Deletes some of what was delivered over `keep_days` ago. True if there may be more."""
        cutoff_ms = now_ms - round(keep_days * DAY_MS)
        with self._guard():
            if self._aside_path.exists() and self._aside_path.stat().st_mtime * 1000 < cutoff_ms:
                remove(self._aside_path)
            file, delivered = self._attach(), self._delivered_place()
            with file.db:
                file.write_delivery(delivered, now_ms)
                deleted = file.delete_oldest(min(delivered, file.delivered_by(cutoff_ms)))
                self._forget_empty_boots(file)
            if 0 < len(deleted) < CHUNK:
                file.checkpoint()
            return len(deleted) == CHUNK
        return False

    def purge(self, rule: Rule, past_only: bool = False) -> bool:
        """Applies a rule to all that is kept or is yet to come. True once the disk is clean too."""
        if (rule, past_only) not in self._rules:
            self._rules.append((rule, past_only))
        self._unsaved = [new for old in self._unsaved if (new := self._screen(self.boot, old))]
        with self._guard():
            remove(self._aside_path)
            file = self._attach()
            self._commit(file)
            for boot in list(self.boots.values()):
                self._rewrite(file, boot)
            file.compact()
            sync_folder(self._path.parent)
            return True
        return False

    def close(self) -> None:
        self.sync()
        self._detach()

    def _rewrite(self, file: OutboxFile, boot: Boot) -> None:
        after = 0
        while True:
            with file.db:
                after = file.rewrite(boot, after, lambda message: self._screen(boot, message))
            if not after:
                return

    def _screen(self, boot: Boot, message: Message) -> Message | None:
        own = boot is self.boot
        for rule, past_only in self._rules:
            if not (own and past_only):
                fields = json.loads(message.body)
                if (left := rule(message.kind, message.seat, message.time_ms, fields)) is None:
                    return None
                message = message if left is fields else message._replace(body=to_json(left))
        return message

    def _timed(self, message: Message) -> Message:
        if message.time_ms is not None or self._offset_ms is None:
            return message
        return message._replace(time_ms=message.uptime_ms + self._offset_ms)

    def _touch(self, what: str, within_seconds: float) -> None:
        self._changed.add(what)
        self.sync_due = min(self.sync_due, time.monotonic() + within_seconds)

    def _commit(self, file: OutboxFile) -> None:
        notes = self.notes | {"unit": self.unit, "dropped": self.dropped}
        with file.db:
            file.write_messages(self.boot, self._unsaved)
            file.write_boots(self.boots[name] for name in self._changed if name in self.boots)
            if "rooms" in self._changed:
                file.write_rooms(self.boot, self._rooms)
            if "times" in self._changed and self._offset_ms is not None:
                file.write_times(self.boot, self._offset_ms)
            if notes != self._saved_notes:
                file.write_notes(notes)
        self._unsaved, self._changed, self._saved_notes = [], set(), notes
        self._rooms = dict(list(self._rooms.items())[-1:])  # the active one, in case of a new file

    def _delivered_place(self) -> int:
        return max((boot.place(boot.sent) for boot in self.boots.values() if boot.sent), default=0)

    def _drop_oldest(self, file: OutboxFile) -> bool:
        with file.db:
            places = file.delete_oldest(self.boot.place(LAST_SEQ), 200)
            for boot in self.boots.values():
                if unsent := [
                    p for p in places if boot.place(boot.sent) < p <= boot.place(LAST_SEQ)
                ]:
                    self._give_up(boot, unsent[-1] & LAST_SEQ, len(unsent))
            self._forget_empty_boots(file)
        return bool(places)

    def _give_up(self, boot: Boot, seq: int, count: int) -> None:
        if not self.dropped:
            log.warning("the outbox is full, so its oldest events are being dropped unsent")
        self.dropped += count
        self.mark_sent(boot, seq)

    def _forget_empty_boots(self, file: OutboxFile) -> None:
        oldest = file.delete_empty_boots(self.boot)
        self.boots = {name: boot for name, boot in self.boots.items() if boot.number >= oldest}

    def _bound_memory(self) -> None:
        spare = MEMORY_BYTES
        for index in reversed(range(len(self._unsaved))):
            spare -= len(self._unsaved[index].body) + 300  # with Python's objects
            if spare < 0:
                self.dropped += sum(m.seq > self.boot.sent for m in self._unsaved[: index + 1])
                del self._unsaved[: index + 1]
                return

    def _attach(self) -> OutboxFile:
        if self._file is None:
            file = self._file = OutboxFile(self._path)
            try:
                notes, earlier = file.notes(), file.boots()
                if notes.get("unit", self.unit) != self.unit:  # a cloned card, or a renamed unit
                    raise sqlite3.DatabaseError(f"it belongs to unit {notes['unit']!r}")
                self.dropped += int(notes.get("dropped") or 0)
            except BaseException:
                self._detach()
                raise
            self.notes = notes | self.notes
            self.boot.number = earlier[-1].number + 1 if earlier else 1
            self.boots = {boot.name: boot for boot in [*earlier, self.boot]}
            self._changed, self._saved_notes = {self.boot.name, "rooms"}, {}
        return self._file

    def _detach(self) -> None:
        if self._file:
            self._file.db.close()
            self._file = None

    @contextlib.contextmanager
    def _guard(self, reading: bool = False) -> Iterator[None]:
        """A failed write is tried again later. A file that cannot be read is given up."""
        try:
            yield
        except (sqlite3.Error, OSError, ValueError, zlib.error) as error:
            if reading or not blames_the_disk(error, self._path):
                self._give_up_file(str(error))
            else:
                if self.problem is None:
                    log.error("cannot write %s: %s; new events wait in memory", self._path, error)
                self.problem = str(error)

    def _give_up_file(self, cause: str) -> None:
        log.error("%s cannot be used (%s); it is now %s", self._path, cause, self._aside_path.name)
        self._detach()
        self.dropped += max(0, self.queued - sum(m.seq > self.boot.sent for m in self._unsaved))
        self.boots, self.set_aside = {self.boot.name: self.boot}, cause
        with contextlib.suppress(OSError):
            remove(self._aside_path)
            self._path.replace(self._aside_path)
            Path(f"{self._path}-wal").replace(f"{self._aside_path}-wal")
        self._touch(self.boot.name, 0)
