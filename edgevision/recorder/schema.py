"""The recorder's tables, the same in SQLite and PostgreSQL. Times are Unix milliseconds."""

import json
import zlib
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)

from edgevision.events import to_json

VERSION = 1


class PackedJson(TypeDecorator[Any]):
    """JSON under zlib. A summary's seats shrink to about a tenth."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Any) -> bytes | None:
        return None if value is None else zlib.compress(to_json(value).encode())

    def process_result_value(self, value: Any, dialect: Any) -> Any:
        return None if value is None else json.loads(zlib.decompress(value))


def _envelope() -> list[Column[Any]]:
    return [
        Column("boot_id", Integer, primary_key=True),
        Column("seq", BigInteger, primary_key=True),
        Column("unit_id", Integer, nullable=False),
        Column("time_ms", BigInteger),  # null if the unit never learnt the time
        Column("revision", BigInteger, nullable=False),
    ]


metadata = MetaData()

edgevision = Table(
    "edgevision",
    metadata,
    Column("version", Integer, nullable=False),
    Column("name", Text, nullable=False),  # random; names this recording's session on the broker
)

units = Table(
    "units",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
)

boots = Table(
    "boots",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("unit_id", Integer, nullable=False),
    Column("name", Text, nullable=False),
    Column("heard_ms", BigInteger, nullable=False),  # when a message of it was last stored
    Column("last", BigInteger, nullable=False),  # the highest seq known to have been sent
    Column("settled", JSON, nullable=False),  # [first, last] ranges, stored or gone for good
    Column("gone", BigInteger, nullable=False),  # how many the unit no longer had when asked
    Column("revisions", JSON, nullable=False),  # each room used: whether it is settled
    Column("complete", Boolean, nullable=False),
    UniqueConstraint("unit_id", "name"),
)

events = Table(
    "events",
    metadata,
    *_envelope(),
    Column("seat", Text, nullable=False),
    Column("target", Text),  # null for a smile event
    Column("previous", Text),
    Column("smiling", Boolean),
    Column("length_ms", BigInteger),  # of the state, or the smile, that has just ended
    Column("confidence_percent", SmallInteger),
    Column("yaw_tenths", SmallInteger),
    Column("pitch_tenths", SmallInteger),
    Column("closed", Text),
    Index("events_by_time", "unit_id", "time_ms"),
    sqlite_with_rowid=False,
)

summaries = Table(
    "summaries",
    metadata,
    *_envelope(),  # time_ms is the summary's end
    Column("length_ms", BigInteger, nullable=False),
    Column("seat_seconds", JSON(none_as_null=True)),  # by target; null when withheld
    Column("smile_ms", BigInteger),
    Column("mouth_ms", BigInteger),
    Column("seats", PackedJson),  # as published; null at privacy level `room`
    Index("summaries_by_time", "unit_id", "time_ms"),
)

# A room file can be edited on the unit without a new revision, so rooms are kept by boot.
# Boot 0 holds what was seen on room/active, and stands in until the boot's own copy arrives.
rooms = Table(
    "rooms",
    metadata,
    Column("unit_id", Integer, primary_key=True),
    Column("revision", BigInteger, primary_key=True),
    Column("boot_id", Integer, primary_key=True),
    Column("room", PackedJson, nullable=False),
)

erasures = Table(
    "erasures",
    metadata,
    Column("id", Text, primary_key=True),
    Column("unit_id", Integer, nullable=False, index=True),
    Column("seat_sha256", Text),  # null for every seat
    Column("start_ms", BigInteger, nullable=False),
    Column("end_ms", BigInteger, nullable=False),
    Column("confirmed", Boolean, nullable=False),  # by the unit
)
