import json
import sqlite3
import time

import pytest
import sqlalchemy as sql
from hypothesis import given, settings
from hypothesis import strategies as st

from edgevision.errors import UserError
from edgevision.recorder import reading, schema
from edgevision.recorder.arrivals import parse
from edgevision.recorder.database import open_database
from edgevision.recorder.intake import Intake
from edgevision.recorder.progress import Progress
from tests.support.broker import Subscriber, wait_until
from tests.support.recording import assert_holds_exactly, count, recorded, recording, stored
from tests.support.scripted_unit import Script, played, room_of, running, unit_settings

TOPIC = "edgevision/room-101/seat/A1/attention"
EVENT = {"time": "2026-03-02T12:00:00Z", "revision": 1, "boot": "b", "seq": 1}
EVENT |= {"seat": "A1", "target": "board"}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 40), st.integers(0, 5))))
def test_progress_agrees_with_a_plain_set(spans):
    progress, plain = Progress(1, 1, "boot", 0, last=30), set()
    for first, more in spans:
        new = set(range(first, first + more + 1))
        assert progress.settle(first, first + more) == len(new - plain)
        plain |= new
    missing = [seq for first, last in progress.gaps() for seq in range(first, last + 1)]
    assert missing == sorted(set(range(1, max([30, *plain]) + 1)) - plain)


def test_whole_missed_boots_and_their_rooms_are_fetched_off_the_live_topics(tmp_path, broker, db):
    made = []
    for seats in (2, 3):  # the room file was edited, but not its revision
        made += played(unit_settings(tmp_path, broker.port, seats), Script(seconds=20, speed=200))
    with Subscriber(broker.port) as heard, recording(db, broker.port) as engine:
        with running(unit_settings(tmp_path, broker.port, room_of(4, 2)), Script()) as last:
            wait_until(lambda: stored(engine) > len(made) and count(engine, schema.rooms) == 4)
        assert_holds_exactly(engine, made + last.made)
        with engine.connect() as connection:
            summaries = list(reading.summaries(connection, 1, 0, 2**60, seats=True))
            for summary in summaries:
                room = reading.room(connection, 1, summary["boot_id"], summary["revision"])
                assert [seat.id for seat in room.seats] == list(summary["seats"])
        assert {len(summary["seats"]) for summary in summaries} == {2, 3, 4}
        assert {event["boot"] for event in heard.payloads("+/+/seat/#")} == {last.made[0][0]}


def test_what_the_unit_no_longer_has_is_counted_and_not_asked_for_again(tmp_path, broker, heard):
    with recording(tmp_path / "school.db", broker.port) as engine:
        with running(unit_settings(tmp_path, broker.port, None), Script()):
            heard.wait("edgevision/+/status")
            heard.publish(TOPIC, json.dumps(EVENT | {"seq": 8}))
            wait_until(lambda: count(engine, schema.boots, schema.boots.c.complete))
        assert count(engine, schema.boots, schema.boots.c.gone == 7) == stored(engine) == 1


def test_doubles_and_malformed_messages_are_passed_over(db, caplog):
    wrong = [{"seq": 0}, {"seq": 2**70}, {"target": "a\0"}, {"time": "noon"}, {"yaw": 1e99}]
    payloads = [json.dumps(EVENT | {"seq": 2} | change).encode() for change in wrong]
    payloads += [b"\xff", b"[]", b"[" * 9999, b" " * 2_000_000]
    good = json.dumps(EVENT | {"unit": "somebody-else", "later_field": 1}).encode()
    with open_database(db, create=True) as engine:
        for _ in range(2):
            Intake(
                engine, [a for payload in [good, *payloads, good] for a in parse(TOPIC, payload)]
            )
        assert recorded(engine) == [("b", 1, 1_772_452_800_000, 1, "A1", "board", None)]
        with engine.connect() as connection:
            assert list(reading.unit_ids(connection)) == ["room-101"]
    assert caplog.text.count("ignored a message") == 2 * len(payloads)


def test_keep_days_expires_old_data_and_no_replay_returns_it(tmp_path, broker, db):
    unit = unit_settings(tmp_path, broker.port)
    with recording(db, broker.port) as engine:
        old = played(unit, Script(seconds=20, speed=200, start=time.time() - 3 * 86400))
        assert_holds_exactly(engine, old)
    with recording(db, broker.port, keep_days=2) as engine:
        played(unit, Script(seconds=1, speed=200, start=time.time() - 3 * 86400))
        new = played(unit, Script(seconds=1, speed=200))
        wait_until(lambda: {row[0] for row in recorded(engine)} == {new[0][0]})
        assert_holds_exactly(engine, new)


def test_the_recorder_outlasts_its_database_server(tmp_path, broker, postgresql, caplog):
    with recording(postgresql.new_database(), broker.port) as engine:
        with running(unit_settings(tmp_path, broker.port), Script(hold=0.2)) as unit:
            wait_until(lambda: stored(engine))
            postgresql.stop()
            wait_until(lambda: "cannot use the database" in caplog.text)
            postgresql.start()
        assert_holds_exactly(engine, unit.made)


def test_a_file_that_is_no_recording_is_refused_and_left_alone(tmp_path):
    (text := tmp_path / "notes.txt").write_text(
        "not a database, but long enough to be taken for one"
    )
    sqlite3.connect(other := tmp_path / "other.db").execute("CREATE TABLE events (x)")
    with open_database(str(later := tmp_path / "later.db"), True) as engine, engine.begin() as now:
        now.execute(sql.update(schema.edgevision).values(version=2))
    for target, cause in (
        (text, "not a database"),
        (other, "not an edgevision recording"),
        (later, "later release"),
        ("mysql://me:hunter2@localhost/school", "a SQLite file, or postgresql"),
    ):
        with pytest.raises(UserError, match=cause), open_database(str(target), create=True):
            pass
    assert text.read_text().startswith("not a database")
