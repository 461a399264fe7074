"""Stores a batch of arrivals in one transaction: each message once, and none that was erased."""

import logging
import time
from collections import defaultdict
from typing import Any

import sqlalchemy as sql

from edgevision.events import SUMMARY, Fields
from edgevision.recorder import schema
from edgevision.recorder.arrivals import Arrival
from edgevision.recorder.database import insert, writing
from edgevision.recorder.erasing import confirm, erasures_of
from edgevision.recorder.progress import Progress, boots_where
from edgevision.recorder.rows import Payload, to_columns

EMPTY_EVENT = dict.fromkeys(schema.events.c.keys())

log = logging.getLogger(__name__)


class Intake:
    """Messages from before `oldest_ms` are settled without being stored."""

    def __init__(self, engine: sql.Engine, arrivals: list[Arrival], oldest_ms: int | None = None):
        self.behind: set[str] = set()  # units that still owe messages or rooms
        self.advanced: set[str] = set()  # units whose replay brought something new
        self._oldest_ms, self._now_ms = oldest_ms, round(time.time() * 1000)
        self._rows: dict[sql.Table, list[Fields]] = defaultdict(list)
        self._changed: dict[int, Progress] = {}
        with writing(engine) as self._connection:
            self._load(arrivals)
            for arrival in arrivals:
                self._take(arrival)
            self._save()

    def _load(self, arrivals: list[Arrival]) -> None:
        units, boots = schema.units.c, schema.boots.c
        named = units.name.in_({arrival.unit for arrival in arrivals})
        found = self._connection.execute(sql.select(units.name, units.id).where(named))
        self._units: dict[str, int] = {row.name: row.id for row in found}
        ids, names = self._units.values(), {arrival.boot or "" for arrival in arrivals}
        wanted = boots_where(self._connection, boots.unit_id.in_(ids), boots.name.in_(names))
        self._boots = {(boot.unit_id, boot.name): boot for boot in wanted}
        self._erasures = erasures_of(self._connection, ids)

    def _new_row(self, table: sql.Table, **values: Any) -> int:
        key = self._connection.execute(table.insert().values(**values)).inserted_primary_key
        assert key
        return key[0]

    def _boot(self, unit_id: int, name: str) -> Progress:
        if (unit_id, name) not in self._boots:
            boot = self._boots[unit_id, name] = Progress(0, unit_id, name, self._now_ms)
            boot.id = self._new_row(schema.boots, **boot.columns())
        return self._boots[unit_id, name]

    def _take(self, arrival: Arrival) -> None:
        if arrival.unit not in self._units:
            log.info("first heard from unit %s", arrival.unit)
            self._units[arrival.unit] = self._new_row(schema.units, name=arrival.unit)
        unit_id = self._units[arrival.unit]
        boot = None if arrival.boot is None else self._boot(unit_id, arrival.boot)
        if arrival.confirms_erasure:
            confirm(self._connection, unit_id, arrival.confirms_erasure)
        for revision, room in arrival.rooms.items():
            if room:
                self._store_room(unit_id, revision, boot.id if boot else 0, room)
        if boot and self._advance(boot, arrival):
            self._changed[boot.id] = boot
            if arrival.covered is not None:
                self.advanced.add(arrival.unit)

    def _advance(self, boot: Progress, arrival: Arrival) -> bool:
        """Whether the arrival told us anything new about the boot."""
        news, boot.last = arrival.last > boot.last, max(boot.last, arrival.last)
        for kind, message in arrival.messages:
            if boot.settle(message.seq, message.seq):
                news, boot.heard_ms = True, self._now_ms
                self._store(boot, kind, message)
        if gone := sum(boot.settle(first, last) for first, last in arrival.covered or ()):
            log.warning(
                "%s no longer has %d messages of boot %s: expired, dropped, erased or never saved",
                *(arrival.unit, gone, boot.name),
            )
            boot.gone += gone
        for revision in map(str, arrival.rooms):
            news |= not boot.revisions.get(revision)
            boot.revisions[revision] = True
        return news or bool(gone)

    def _store(self, boot: Progress, kind: str, message: Payload) -> None:
        time_ms, seat = message.time_ms, getattr(message, "seat", None)
        if self._oldest_ms and time_ms is not None and time_ms < self._oldest_ms:
            return
        fields = vars(message)
        for erasure, confirmed in self._erasures[boot.unit_id]:
            if time_ms is None and confirmed:
                continue  # the unit has erased its own; this one came later
            if (left := erasure.apply(kind, seat, time_ms, fields)) is None:
                return
            fields = left
        boot.revisions.setdefault(str(message.revision), False)
        row = to_columns(kind, fields) | {
            "boot_id": boot.id,
            "seq": message.seq,
            "unit_id": boot.unit_id,
            "time_ms": time_ms,
            "revision": message.revision,
        }
        if kind == SUMMARY:
            self._rows[schema.summaries].append(row)
        else:
            self._rows[schema.events].append(EMPTY_EVENT | row | {"seat": seat})

    def _store_room(self, unit_id: int, revision: int, boot_id: int, room: Fields) -> None:
        key = {"unit_id": unit_id, "revision": revision, "boot_id": boot_id}
        new = insert(self._connection, schema.rooms).values(**key, room=room)
        differs = schema.rooms.c.room != new.excluded.room
        self._connection.execute(
            new.on_conflict_do_update(index_elements=list(key), set_={"room": room}, where=differs)
        )

    def _save(self) -> None:
        for table, rows in self._rows.items():
            self._connection.execute(table.insert(), rows)
        if self._changed:
            update = schema.boots.update().where(schema.boots.c.id == sql.bindparam("boot_id"))
            rows = [boot.columns() | {"boot_id": boot.id} for boot in self._changed.values()]
            self._connection.execute(update, rows)
        owing = {boot.unit_id for boot in self._boots.values() if not boot.complete}
        self.behind = {name for name, unit_id in self._units.items() if unit_id in owing}
