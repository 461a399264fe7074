"""The outbox's SQLite file. Its methods raise sqlite3's errors; `Outbox` decides what follows."""

import contextlib
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgevision.errors import UserError
from edgevision.events import ATTENTION, SMILE, SUMMARY, Message

VERSION = 1
KINDS = (ATTENTION, SMILE, SUMMARY)
SEQ_BITS = 36
LAST_SEQ = 2**SEQ_BITS - 1
CHUNK = 2000
SCHEMA = f"""
BEGIN;
CREATE TABLE notes (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE boots (number INTEGER PRIMARY KEY, name TEXT, last INTEGER, sent INTEGER);
CREATE TABLE rooms (boot INTEGER, revision INTEGER, room BLOB, PRIMARY KEY (boot, revision));
-- A place is the boot's number, then seq: new rows only ever append, and need no index.
CREATE TABLE messages (
    place INTEGER PRIMARY KEY, kind, seat, uptime_ms, time_ms, revision, body, checksum
);
-- Everything up to this place had been delivered by this time.
CREATE TABLE deliveries (place INTEGER PRIMARY KEY, time_ms INTEGER);
PRAGMA user_version = {VERSION};
-- Twice, so that damage to one is not taken for a later release.
PRAGMA application_id = {VERSION};
COMMIT;
"""


@dataclass
class Boot:
    """One start of the unit, with the last seq that it made and the last that was delivered."""

    number: int
    name: str
    last: int = 0
    sent: int = 0

    def place(self, seq: int) -> int:
        return self.number << SEQ_BITS | min(seq, LAST_SEQ)


def _checksum(place: int, message: Message) -> int:
    """SQLite checks its pages' structure, but not what a failing card does to their contents."""
    return zlib.crc32(f"{place} {message.seat} {message.revision} {message.body}".encode())


def _row(boot: Boot, message: Message) -> tuple[Any, ...]:
    seq, kind, *columns, body = message
    stored = zlib.compress(body.encode()) if kind == SUMMARY else body
    return boot.place(seq), KINDS.index(kind), *columns, stored, _checksum(boot.place(seq), message)


def _message(row: Any) -> Message:
    place, kind, seat, uptime_ms, time_ms, revision, body, checksum = row
    with contextlib.suppress(zlib.error, ValueError, TypeError, IndexError):
        text = zlib.decompress(body).decode() if KINDS[kind] == SUMMARY else body
        message = Message(place & LAST_SEQ, KINDS[kind], seat, uptime_ms, time_ms, revision, text)
        if _checksum(place, message) == checksum and 0 <= (time_ms or 0) < 2**47:
            return message
    raise sqlite3.DatabaseError("a message is damaged")


def blames_the_disk(error: Exception, path: Path) -> bool:
    """Rather than the file's contents. Python 3.10 gives only SQLite's words, not its codes."""
    if "readonly" in str(error):
        return not os.access(path, os.W_OK)
    words = ("disk is full", "I/O error", "unable to open", "locked")
    return isinstance(error, OSError) or any(word in str(error) for word in words)


def remove(path: Path) -> None:
    for name in (f"{path}-wal", path):
        Path(name).unlink(missing_ok=True)


class OutboxFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._open()

    def _open(self) -> None:
        remove(self.path.with_suffix(".new"))
        self.path.touch(0o600)
        self.db = sqlite3.connect(self.path, timeout=0, check_same_thread=False)
        self.db.text_factory = bytes.decode
        try:
            # Small pages keep each second's commit to a block or two of the SD card.
            self.db.executescript(
                "PRAGMA page_size = 1024; PRAGMA locking_mode = EXCLUSIVE;"
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
                "PRAGMA journal_size_limit = 4000000;"
            )
            version = self._one("PRAGMA user_version")
            if version != self._one("PRAGMA application_id"):
                raise sqlite3.DatabaseError("its header is damaged")
            if version > VERSION:
                raise UserError(f"{self.path} was written by a later release; upgrade edgevision")
            if version == 0:
                self.db.executescript(SCHEMA)
        except BaseException:
            self.db.close()
            raise

    def _one(self, query: str, *values: Any) -> Any:
        row = self.db.execute(query, values).fetchone()
        return row and row[0]

    def notes(self) -> dict[str, Any]:
        return dict(self.db.execute("SELECT name, value FROM notes"))

    def boots(self) -> list[Boot]:
        rows = self.db.execute("SELECT * FROM boots ORDER BY number").fetchall()
        for number, name, last, sent in rows:
            is_whole = [type(value) for value in (number, name, last, sent)] == [int, str, int, int]
            if not (is_whole and name.isalnum() and 0 <= sent <= last and 0 < number < 2**26):
                raise sqlite3.DatabaseError("the list of boots is damaged")
        newest = self._one("SELECT max(place) FROM messages")
        if newest and (not rows or newest >> SEQ_BITS > rows[-1][0]):
            raise sqlite3.DatabaseError("it has messages of no known boot")
        return [Boot(*row) for row in rows]

    def size_bytes(self) -> int:
        return (self._one("PRAGMA page_count") - self._one("PRAGMA freelist_count")) * 1024

    def messages(self, boot: Boot, after: int, limit: int) -> list[Message]:
        rows = self.db.execute(
            "SELECT * FROM messages WHERE place > ? AND place <= ? ORDER BY place LIMIT ?",
            (boot.place(after), boot.place(LAST_SEQ), limit),
        )
        return [_message(row) for row in rows]

    def room(self, boot: Boot, revision: int) -> str | None:
        query = "SELECT room FROM rooms WHERE boot = ? AND revision = ?"
        packed = self._one(query, boot.number, revision)
        return packed and zlib.decompress(packed).decode()

    def write_messages(self, boot: Boot, messages: Iterable[Message]) -> None:
        rows = (_row(boot, message) for message in messages)
        self.db.executemany("REPLACE INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def write_boots(self, boots: Iterable[Boot]) -> None:
        rows = ((boot.number, boot.name, boot.last, boot.sent) for boot in boots)
        self.db.executemany("REPLACE INTO boots VALUES (?, ?, ?, ?)", rows)

    def write_rooms(self, boot: Boot, rooms: dict[int, str]) -> None:
        rows = ((boot.number, key, zlib.compress(room.encode())) for key, room in rooms.items())
        self.db.executemany("REPLACE INTO rooms VALUES (?, ?, ?)", rows)

    def write_notes(self, notes: dict[str, Any]) -> None:
        self.db.executemany("REPLACE INTO notes VALUES (?, ?)", notes.items())

    def write_times(self, boot: Boot, offset_ms: int) -> None:
        self.db.execute(
            "UPDATE messages SET time_ms = uptime_ms + ? WHERE place > ? AND time_ms IS NULL",
            (offset_ms, boot.place(0)),
        )

    def write_delivery(self, place: int, time_ms: int) -> None:
        self.db.execute("INSERT OR IGNORE INTO deliveries VALUES (?, ?)", (place, time_ms))
        # A time in the future, from a clock since put right, would never expire.
        self.db.execute("UPDATE deliveries SET time_ms = ? WHERE time_ms > ?", (time_ms, time_ms))

    def delivered_by(self, time_ms: int) -> int:
        return self._one("SELECT max(place) FROM deliveries WHERE time_ms <= ?", time_ms) or 0

    def delete_oldest(self, up_to: int, limit: int = CHUNK) -> list[int]:
        """Returns the places deleted."""
        query = "SELECT place FROM messages WHERE place <= ? ORDER BY place LIMIT ?"
        places = [place for (place,) in self.db.execute(query, (up_to, limit))]
        if places:
            self.db.execute("DELETE FROM messages WHERE place <= ?", places[-1:])
            self.db.execute("DELETE FROM deliveries WHERE place <= ?", places[-1:])
        return places

    def delete_empty_boots(self, current: Boot) -> int:
        """Returns the number of the oldest boot that is left."""
        first = self._one("SELECT min(place) FROM messages")
        number = current.number if first is None else first >> SEQ_BITS
        empty = "DELETE FROM boots WHERE number < ? OR (last = 0 AND number < ?)"
        self.db.execute(empty, (number, current.number))
        self.db.execute("DELETE FROM rooms WHERE boot NOT IN (SELECT number FROM boots)")
        return number

    def rewrite(self, boot: Boot, after: int, rule: Callable[[Message], Message | None]) -> int:
        """Applies a rule to the next chunk of a boot. Returns its last seq, or 0 at the end."""
        pairs = [(old, rule(old)) for old in self.messages(boot, after, CHUNK)]
        gone = [(boot.place(old.seq),) for old, new in pairs if new is None]
        self.db.executemany("DELETE FROM messages WHERE place = ?", gone)
        self.write_messages(boot, [new for old, new in pairs if new and new != old])
        return pairs[-1][0].seq if pairs else 0

    def checkpoint(self) -> None:
        """Empties the log, which holds earlier copies of pages."""
        self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def compact(self) -> None:
        """Copies what is left to a new file, since pages keep scraps of rows they once held."""
        fresh = self.path.with_suffix(".new")
        try:
            fresh.touch(0o600)
            self.db.execute("VACUUM INTO ?", (str(fresh),))
            with fresh.open("rb") as file:
                os.fsync(file.fileno())
            self.checkpoint()
            self.db.close()
            try:
                fresh.replace(self.path)
            finally:
                self._open()
        finally:
            remove(fresh)
