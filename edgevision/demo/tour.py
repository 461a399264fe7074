"""Runs a unit as its own process, and prints and records what it publishes."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sql
import yaml

from edgevision.config.broker import Broker
from edgevision.config.room import Room
from edgevision.config.unit import LIVE_SOURCE
from edgevision.delivery import topics
from edgevision.delivery.link import Link
from edgevision.demo.broker import embedded_broker
from edgevision.demo.lesson import Lesson
from edgevision.demo.narration import narrate
from edgevision.demo.rooms import classroom
from edgevision.demo.script import improvised
from edgevision.errors import UserError
from edgevision.recorder import schema
from edgevision.recorder.database import open_database
from edgevision.recorder.service import Recorder

UNIT = "demo"
CLIP_SECONDS = 20
SETTLE_SECONDS = 15  # for the last messages to be heard and stored
COMMAND = (sys.executable, "-m", "edgevision")


def demo_lesson() -> Lesson:
    room = classroom(12, (1280, 720))
    return Lesson(room, improvised(room, CLIP_SECONDS))


def film_class(folder: Path) -> tuple[str, Room]:
    print(f"Drawing {CLIP_SECONDS} s of a class in which nobody is real...", file=sys.stderr)
    lesson, clip = demo_lesson(), folder / "class.mp4"
    lesson.film(clip, CLIP_SECONDS)
    return str(clip), lesson.room


def give_tour(source: str, room: Room, folder: Path) -> None:
    """Leaves the room file, the events and the report in `folder`."""
    room_file, events, report = (
        folder / "room.yaml",
        folder / "events.sqlite",
        folder / "report.html",
    )
    room_file.write_text(room.to_yaml(), "utf-8")
    everything = topics.topic(UNIT, "#")
    with (
        embedded_broker() as broker,
        _recording(events, broker) as engine,
        Link(broker, {everything: 1}) as subscriber,
        _unit(source, room_file, broker) as unit,
    ):
        seats, targets = len(room.seats), ", ".join(target.id for target in room.targets)
        print(f"{seats} seat{'s' * (seats > 1)}; targets: {targets}. Ctrl-C ends the demo early.")
        print(f"A subscriber to {everything} on mqtt://{subscriber.node} receives:\n", flush=True)
        summaries = _listen(subscriber, unit)
        deadline = time.monotonic() + SETTLE_SECONDS
        while _stored_summaries(engine) < summaries and time.monotonic() < deadline:
            time.sleep(0.05)
    if unit.returncode or not summaries:
        raise UserError("the unit stopped before it had anything to report")
    arguments = "report", "--db", str(events), "--out", str(report), "--seats"
    if subprocess.run([*COMMAND, *arguments], stdout=subprocess.DEVNULL).returncode:
        raise UserError(f"the report could not be made from {events}")
    print(f"\nThe recorder stored them in {events}\nOpen the report: {report.as_uri()}")
    if not LIVE_SOURCE.fullmatch(source):
        drawn = "analyze", source, "--room", str(room_file), "--overlay", str(folder / "seen.mp4")
        print(f"To see what the unit saw: {shlex.join([sys.argv[0], *drawn])} >/dev/null")


def _listen(subscriber: Link, unit: subprocess.Popen[bytes]) -> int:
    """Prints messages until the unit has stopped, and counts the summaries."""
    summaries, deadline, status = 0, float("inf"), b""
    while time.monotonic() < deadline:
        for message in subscriber.listen(0.25):
            name = topics.split(message.topic)[1]
            if name == topics.STATUS:  # which a unit repeats
                if message.payload == status:
                    continue
                status = message.payload
            if line := narrate(name, message.payload):
                print(line, flush=True)
            summaries += name == "summary"
            if status not in (b"", topics.ONLINE.encode()):
                unit.wait()
                return summaries
        if unit.poll() is not None:
            deadline = min(deadline, time.monotonic() + (0 if unit.returncode else SETTLE_SECONDS))
    return summaries


def _stored_summaries(engine: sql.Engine) -> int:
    with engine.connect() as connection:
        return connection.scalar(sql.select(sql.func.count()).select_from(schema.summaries)) or 0


@contextmanager
def _recording(path: Path, broker: Broker) -> Iterator[sql.Engine]:
    with open_database(str(path), create=True) as engine:
        recorder = Recorder(engine, broker)
        recorder.link.connect()
        thread = threading.Thread(target=recorder.run, name="recorder")
        thread.start()
        try:
            yield engine
        finally:
            recorder.stop()
            thread.join()


@contextmanager
def _unit(source: str, room_file: Path, broker: Broker) -> Iterator[subprocess.Popen[bytes]]:
    """Its files do not outlast it: a camera's address may hold a password."""
    with tempfile.TemporaryDirectory() as state:
        config = Path(state, "unit.yaml")
        settings = {
            "id": UNIT,
            "source": source if LIVE_SOURCE.fullmatch(source) else os.path.abspath(source),
            "room": str(room_file),
            "state_dir": state,
            "broker": broker.model_dump(exclude_none=True),
            "clock": "system",
        }
        config.write_text(yaml.safe_dump(settings), "utf-8")
        unit = subprocess.Popen([*COMMAND, "run", "--config", config], stderr=subprocess.PIPE)
        threading.Thread(target=_pass_on_trouble, args=[unit.stderr], daemon=True).start()
        stops = signal.SIGINT, signal.SIGTERM
        handlers = {stop: signal.signal(stop, lambda *_: unit.terminate()) for stop in stops}
        try:
            yield unit
        finally:
            for stop, handler in handlers.items():
                signal.signal(stop, handler)
            unit.terminate()
            unit.wait()


def _pass_on_trouble(log: Iterable[bytes]) -> None:
    for line in log:
        if not line.startswith(b"INFO "):
            sys.stderr.write(line.decode(errors="replace"))
