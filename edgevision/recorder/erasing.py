"""Takes data out of a recording: on request, or when it grows old."""

import secrets
from collections import defaultdict
from collections.abc import Iterable

import sqlalchemy as sql

from edgevision.delivery.erasure import Erasure, seat_digest
from edgevision.events import SUMMARY
from edgevision.recorder import reading, schema
from edgevision.recorder.database import writing
from edgevision.recorder.rows import to_columns, to_fields

CHUNK = 2000


def erase(
    engine: sql.Engine, unit_id: int, seat: str | None, start_ms: int, end_ms: int
) -> tuple[Erasure, int, int]:
    """Returns the erasure for the unit to carry out, and the events and summaries affected."""
    erasure = Erasure(
        id=secrets.token_hex(8),
        seat_sha256=seat and seat_digest(seat),
        start_ms=start_ms,
        end_ms=end_ms,
    )
    with writing(engine) as connection:
        row = erasure.model_dump() | {"unit_id": unit_id, "confirmed": False}
        connection.execute(schema.erasures.insert(), row)
        events = _erase_events(connection, unit_id, seat, erasure)
        return erasure, events, _erase_summaries(connection, unit_id, erasure)


def _erase_events(
    connection: sql.Connection, unit_id: int, seat: str | None, erasure: Erasure
) -> int:
    """`Erasure.apply` in SQL, since a year of a room is millions of events."""
    table, time_ms = schema.events, schema.events.c.time_ms
    theirs = [table.c.unit_id == unit_id, *([table.c.seat == seat] if seat else [])]
    reaches_back = sql.and_(time_ms >= erasure.end_ms, time_ms - table.c.length_ms < erasure.end_ms)
    connection.execute(
        table.update().where(*theirs, reaches_back).values(previous=None, length_ms=None)
    )
    return sum(
        connection.execute(table.delete().where(*theirs, when)).rowcount
        for when in (time_ms.is_(None), time_ms.between(erasure.start_ms, erasure.end_ms - 1))
    )


def _erase_summaries(connection: sql.Connection, unit_id: int, erasure: Erasure) -> int:
    table, column = schema.summaries, schema.summaries.c
    overlapping = reading.overlapping(erasure.start_ms, erasure.end_ms)
    affected = sql.and_(column.unit_id == unit_id, column.time_ms.is_(None) | overlapping)
    if erasure.seat_sha256 is None:
        return connection.execute(table.delete().where(affected)).rowcount
    update = table.update().where(
        column.boot_id == sql.bindparam("of_boot"), column.seq == sql.bindparam("of_seq")
    )
    count = 0
    found = connection.execute(table.select().where(affected).execution_options(yield_per=CHUNK))
    for rows in found.mappings().partitions():
        changes = []
        for row in rows:
            fields = to_fields(SUMMARY, row)
            left = erasure.apply(SUMMARY, None, row["time_ms"], fields)
            if left and left is not fields:
                key = {"of_boot": row["boot_id"], "of_seq": row["seq"]}
                changes.append(to_columns(SUMMARY, left) | key)
        if changes:
            connection.execute(update, changes)
        count += len(changes)
    return count


def erasures_of(
    connection: sql.Connection, unit_ids: Iterable[int]
) -> dict[int, list[tuple[Erasure, bool]]]:
    """Each unit's erasures, and whether the unit has confirmed them."""
    found = defaultdict(list)
    query = schema.erasures.select().where(schema.erasures.c.unit_id.in_(unit_ids))
    for row in connection.execute(query):
        found[row.unit_id].append((_erasure(row), row.confirmed))
    return found


def unconfirmed(connection: sql.Connection) -> list[tuple[str, Erasure]]:
    table, units = schema.erasures, schema.units
    query = sql.select(table, units.c.name).join(units, units.c.id == table.c.unit_id)
    return [
        (row.name, _erasure(row)) for row in connection.execute(query.where(~table.c.confirmed))
    ]


def confirm(connection: sql.Connection, unit_id: int, erasure_id: str) -> None:
    table = schema.erasures
    theirs = table.update().where(table.c.id == erasure_id, table.c.unit_id == unit_id)
    connection.execute(theirs.values(confirmed=True))


def _erasure(row: sql.Row) -> Erasure:
    return Erasure(**{name: getattr(row, name) for name in Erasure.model_fields})


def expire(engine: sql.Engine, unit_id: int, oldest_ms: int) -> bool:
    """Deletes some of a unit's data from before a time. True if there may be more."""
    boots = schema.boots.c
    old_boots = sql.select(boots.id).where(boots.unit_id == unit_id, boots.heard_ms < oldest_ms)
    with writing(engine) as connection:
        for table in (schema.events, schema.summaries):
            column, theirs = table.c, table.c.unit_id == unit_id
            old = sql.select(column.time_ms).where(theirs, column.time_ms < oldest_ms)
            edge_ms = connection.scalar(old.order_by(column.time_ms).offset(CHUNK).limit(1))
            last_ms = oldest_ms - 1 if edge_ms is None else edge_ms
            connection.execute(table.delete().where(theirs, column.time_ms <= last_ms))
            if edge_ms is not None:
                return True
            undated = table.delete().where(theirs, column.time_ms.is_(None))
            connection.execute(undated.where(column.boot_id.in_(old_boots)))
        rooms = schema.rooms.c
        unused = schema.rooms.delete().where(rooms.unit_id == unit_id, rooms.boot_id.in_(old_boots))
        connection.execute(unused)
    return False
