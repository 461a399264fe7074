"""Recorders for tests, and the comparison of a recording with what a unit made."""

import contextlib
import json
import subprocess
import sys
import threading

import sqlalchemy as sql

from edgevision.config.broker import Broker
from edgevision.recorder import schema
from edgevision.recorder.database import open_database
from edgevision.recorder.service import Recorder
from tests.support.broker import wait_until


@contextlib.contextmanager
def recording(db, port, keep_days=None, **broker):
    """Runs a recorder on a thread, and gives its engine."""
    with open_database(str(db), create=True) as engine:
        recorder = Recorder(engine, Broker(host="127.0.0.1", port=port, **broker), keep_days)
        thread = threading.Thread(target=recorder.run, daemon=True)
        thread.start()
        try:
            wait_until(lambda: recorder.link.connected)
            yield engine
            assert thread.is_alive(), "the recorder crashed"
        finally:
            recorder.stop()
            thread.join(60)


@contextlib.contextmanager
def process(module, *arguments, log=None):
    """Runs `python -m module`, and kills it on the way out."""
    with open(log or "/dev/null", "ab") as errors:
        child = subprocess.Popen(
            [sys.executable, "-m", module, *map(str, arguments)], stderr=errors
        )
    try:
        yield child
    finally:
        child.kill()
        child.wait()


def recorded(engine):
    """Every stored message, sorted, as (boot, seq, time, revision, seat, state, length)."""
    events, summaries, boots = schema.events.c, schema.summaries.c, schema.boots.c
    found = []
    with engine.connect() as connection:
        for table, more in (
            (events, [events.seat, events.target, events.smiling]),
            (summaries, [sql.null(), summaries.seat_seconds, sql.null()]),
        ):
            columns = [boots.name, table.seq, table.time_ms, table.revision, table.length_ms, *more]
            query = sql.select(*columns).where(boots.id == table.boot_id)
            for *head, length_ms, seat, state, smiling in connection.execute(query):
                found.append((*head, seat, state or smiling, length_ms))
    return sorted(found, key=lambda row: row[:2])


def as_recorded(made):
    """The same form, from (boot, message) pairs."""
    found = []
    for boot, message in made:
        body = json.loads(message.body)
        state = body.get("target") or body.get("seat_seconds") or body.get("smiling")
        seconds = body.get("previous_seconds", body.get("seconds"))
        length_ms = None if seconds is None else round(seconds * 1000)
        head = (boot, message.seq, message.time_ms, message.revision)
        found.append((*head, message.seat, state, length_ms))
    return sorted(found, key=lambda row: row[:2])


def count(engine, table, *conditions):
    with engine.connect() as connection:
        return connection.scalar(sql.select(sql.func.count()).select_from(table).where(*conditions))


def stored(engine):
    return count(engine, schema.events) + count(engine, schema.summaries)


def assert_holds_exactly(engine, made, seconds=60):
    """Waits for the recorder to catch up, then finds nothing missing, doubled or changed."""
    assert made
    wait_until(
        lambda: (
            stored(engine) >= len(made)
            and not count(engine, schema.boots, ~schema.boots.c.complete)
        ),
        seconds,
        f"{len(made)} messages to be recorded",
    )
    assert recorded(engine) == as_recorded(made)
