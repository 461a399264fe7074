import json
import sqlite3
import zlib
from pathlib import Path

import pytest
import sqlalchemy as sql
from hypothesis import given, settings
from hypothesis import strategies as st

from edgevision.cli import main
from edgevision.config.room import Room
from edgevision.delivery import topics
from edgevision.events import EventMaker, serialise
from edgevision.recorder import erasing, reading, schema
from edgevision.recorder.arrivals import parse
from edgevision.recorder.database import open_database
from edgevision.recorder.intake import Intake
from tests.support.broker import wait_until
from tests.support.recording import assert_holds_exactly, count, recorded, recording
from tests.support.scripted_unit import Script, played, room_of, running, unit_settings

NOON = 1_772_452_800  # 2026-03-02T12:00:00Z
SEAT = "window-seat"
ROOM = room_of(["A1", SEAT, "A3"])


def lesson():
    """A minute from noon, as it arrives at a recorder."""
    script, maker = Script(hold=3), EventMaker(offset_ms=NOON * 1000)
    script.set_room(Room.model_validate(ROOM))
    made = [
        m
        for t in range(600)
        for m in maker.update(script.process(script.image, t / 10).seats, t / 10)
    ]
    made += maker.close(60, "stop")
    sent = [(topics.topic("room-101", topics.name_of(m)), serialise(m, "", "b")) for m in made]
    return [arrival for topic, payload in sent for arrival in parse(topic, payload.encode())]


def summaries(engine):
    with engine.connect() as connection:
        return list(reading.summaries(connection, 1, 0, 2**60, seats=True))


def erase(db, *options):
    return main(["erase", "--db", str(db), "--unit", "room-101", *options])


def test_a_period_of_one_seat_goes_from_events_summaries_and_totals(db, capsys):
    with open_database(db, create=True) as engine:
        Intake(engine, lesson())
        before = recorded(engine)
        period = ["--from", "2026-03-02 13:00:20", "--to", "2026-03-02T12:00:40Z"]
        assert erase(db, "--seat", SEAT, *period, "--time-zone", "Europe/Paris") == 0
        assert "13:00:20 CET to 2026-03-02 13:00:40 CET" in capsys.readouterr().out
        after = recorded(engine)
        others = [[row for row in rows if row[4] in ("A1", "A3")] for rows in (before, after)]
        assert others[0] == others[1]
        theirs = [(row[2] / 1000 - NOON, (row[6] or 0) / 1000) for row in after if row[4] == SEAT]
        assert all(second < 20 or second - length >= 39.999 for second, length in theirs)
        assert min(theirs)[0] == 0 and max(theirs)[0] == 60
        totals = [round(sum(s["seat_seconds"].values())) for s in summaries(engine)]
        assert (
            totals == [10 * len(s["seats"]) for s in summaries(engine)] == [30, 30, 20, 20, 30, 30]
        )


@settings(derandomize=True, max_examples=12, deadline=None)
@given(st.sampled_from([SEAT, None]), st.integers(-5, 65), st.integers(1, 40))
def test_data_that_arrives_after_an_erasure_ends_the_same(tmp_path_factory, seat, start, length):
    arrivals, results = lesson(), []
    for early in (len(arrivals), 1):
        with open_database(str(tmp_path_factory.mktemp("db") / "school.db"), True) as engine:
            Intake(engine, arrivals[:early])
            erasing.erase(engine, 1, seat, (NOON + start) * 1000, (NOON + start + length) * 1000)
            Intake(engine, arrivals)
            results.append((recorded(engine), summaries(engine)))
    assert results[0] == results[1]


def bytes_of(*paths):
    return b"".join(path.read_bytes() for path in paths if path.is_file())


def database_bytes(db, request, engine):
    if "://" not in db:
        return bytes_of(*Path(db).parent.glob("school.db*"))
    with engine.connect() as connection:
        connection.exec_driver_sql("CHECKPOINT")
        file = connection.scalar(sql.text("SELECT pg_relation_filepath('events')"))
    return bytes_of(*(request.getfixturevalue("postgresql").folder / file).parent.iterdir())


def test_an_erased_seat_is_gone_from_both_databases_files(tmp_path, broker, heard, db, request):
    unit = unit_settings(tmp_path, broker.port, ROOM)
    with recording(db, broker.port) as engine:
        assert_holds_exactly(
            engine, made := played(unit, Script(seconds=100, speed=500, start=NOON))
        )
        outbox = sqlite3.connect(unit.state_dir / "outbox.sqlite")
        packed = [body for (body,) in outbox.execute("SELECT body FROM messages WHERE kind = 2")]
        outbox.close()
        with engine.connect() as connection:
            packed += connection.exec_driver_sql("SELECT seats FROM summaries").scalars()
        traces = [SEAT.encode(), *(blob[-60:] for blob in packed)]
        assert all(SEAT.encode() in zlib.decompress(blob) for blob in packed)

        def files():
            return database_bytes(db, request, engine), bytes_of(*unit.state_dir.iterdir())

        assert all(sum(trace in file for trace in traces) > 10 for file in files())
        with running(unit_settings(tmp_path, broker.port, None), Script(start=NOON + 3600)):
            heard.wait("edgevision/+/status", 2, "online".__eq__)
            assert erase(db, "--seat", SEAT, "--broker", broker.url) == 0
            assert not [trace for trace in traces for file in files() if trace in file]
            with recording(tmp_path / "fresh.db", broker.port) as fresh:
                wait_until(lambda: count(fresh, schema.boots, schema.boots.c.complete))
                assert recorded(fresh) == recorded(engine)
                assert len(recorded(fresh)) == sum(message.seat != SEAT for _, message in made)
                assert SEAT not in json.dumps(summaries(fresh))


def test_the_recorder_passes_an_erasure_to_a_unit_that_was_off(tmp_path, broker):
    unit, db = unit_settings(tmp_path, broker.port, ROOM), tmp_path / "school.db"
    with recording(db, broker.port) as engine:
        assert_holds_exactly(engine, played(unit, Script(seconds=20, speed=500, start=NOON)))
        assert erase(db, "--to", "2026-03-02") == 0
        assert recorded(engine) == []
        with running(unit_settings(tmp_path, broker.port, None), Script(start=NOON + 3600)):
            wait_until(lambda: count(engine, schema.erasures, schema.erasures.c.confirmed))
    assert SEAT.encode() not in bytes_of(*unit.state_dir.iterdir())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--seat", "a1"], "no seat 'a1'"),
        (["--unit", "101"], "no unit '101'; it has room-101"),
        (["--from", "02/03/2026"], "write '02/03/2026' as 2026-03-02"),
        (["--from", "2026-03-03", "--to", "2026-03-02 9:00"], "later than --from"),
        (["--from", "2999-01-01"], "in the future"),
        (["--time-zone", "Paris"], "not a time zone"),
    ],
)
def test_a_mistake_erases_nothing(tmp_path, capsys, options, cause):
    with open_database(str(db := tmp_path / "school.db"), create=True) as engine:
        Intake(engine, arrivals := lesson())
        assert erase(db, *options) == 1
        assert cause in capsys.readouterr().err
        assert len(recorded(engine)) == len(arrivals)
