"""Reads a recording. Periods are Unix milliseconds, from the start up to the end."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sql

from edgevision.config.room import Room
from edgevision.errors import UserError
from edgevision.events import SUMMARY, Fields
from edgevision.recorder import schema
from edgevision.recorder.rows import LONGEST_SUMMARY_SECONDS, to_fields


def unit_ids(connection: sql.Connection) -> dict[str, int]:
    """Every unit's name, in order, with its id in the tables."""
    query = sql.select(schema.units.c.name, schema.units.c.id).order_by(schema.units.c.name)
    return {row.name: row.id for row in connection.execute(query)}


def find_unit(connection: sql.Connection, name: str) -> int:
    known = unit_ids(connection)
    if name not in known:
        names = ", ".join(list(known)[:20]) or "none"
        raise UserError(f"the recording has no unit {name!r}; it has {names}")
    return known[name]


def overlapping(start_ms: int, end_ms: int) -> sql.ColumnElement[bool]:
    """The summaries that overlap a period, in a form that can use the index."""
    column = schema.summaries.c
    return sql.and_(
        column.time_ms > start_ms,
        column.time_ms < end_ms + LONGEST_SUMMARY_SECONDS * 1000,
        column.time_ms - column.length_ms < end_ms,
    )


def summaries(
    connection: sql.Connection, unit_id: int, start_ms: int, end_ms: int, seats: bool = False
) -> Iterator[Fields]:
    """In time order: the published fields, with start_ms, end_ms, boot_id and revision."""
    table = schema.summaries
    columns: list[Any] = [column for column in table.c if seats or column.name != "seats"]
    query = sql.select(*columns).where(table.c.unit_id == unit_id, overlapping(start_ms, end_ms))
    for row in connection.execute(query.order_by(table.c.time_ms)).mappings():
        yield to_fields(SUMMARY, row) | {
            "start_ms": row["time_ms"] - row["length_ms"],
            "end_ms": row["time_ms"],
            "boot_id": row["boot_id"],
            "revision": row["revision"],
        }


def room(connection: sql.Connection, unit_id: int, boot_id: int, revision: int) -> Room | None:
    """The room that a summary or an event refers to."""
    column = schema.rooms.c
    query = sql.select(column.room).where(
        column.unit_id == unit_id, column.revision == revision, column.boot_id.in_([boot_id, 0])
    )
    found = connection.scalars(query.order_by(column.boot_id.desc())).first()
    return Room.model_validate(found) if found else None


def has_seat(connection: sql.Connection, unit_id: int, seat: str) -> bool:
    rooms, events = schema.rooms.c, schema.events.c
    for found in connection.scalars(sql.select(rooms.room).where(rooms.unit_id == unit_id)).all():
        if any(entry["id"] == seat for entry in found["seats"]):
            return True
    theirs = sql.exists().where(events.unit_id == unit_id, events.seat == seat)
    return bool(connection.scalar(sql.select(theirs)))
