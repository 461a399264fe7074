"""Real unit, broker and recorder processes, against a list of messages kept apart from them."""

import contextlib
import json
import random
import resource
import select
import signal
import socket
import threading
import time

import pytest

from edgevision.config.room import Room
from edgevision.delivery.outbox import Outbox
from edgevision.events import EventMaker, Message
from edgevision.recorder import schema
from edgevision.recorder.database import open_database
from edgevision.unit.calibration import Calibration
from tests.support.broker import Mosquitto, Subscriber, free_port, wait_until
from tests.support.recording import (
    as_recorded,
    assert_holds_exactly,
    count,
    process,
    recorded,
    stored,
)
from tests.support.scripted_unit import Script, room_of, unit_settings

HEALTH = "edgevision/+/health"


class School:
    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        self.broker = Mosquitto(folder, acl="topic readwrite #\n")
        stack.callback(self.broker.stop)
        self.engine = stack.enter_context(open_database(str(folder / "school.db"), create=True))
        (folder / "made").touch()

    def _start(self, log, *command):
        return self._stack.enter_context(process(*command, log=self.folder / log))

    def start_recorder(self):
        options = ["--db", self.folder / "school.db", "--broker", self.broker.url]
        return self._start("recorder.log", "edgevision", "record", *options)

    def start_unit(self, port=None, room=6, hold=0.2, **settings):
        self.settings = unit_settings(self.folder, port or self.broker.port, room, **settings)
        options = [self.folder / "unit.yaml", "--made", self.folder / "made", "--hold", hold]
        return self._start("unit.log", "tests.support.scripted_unit", *options)

    def listen(self):
        return self._stack.enter_context(Subscriber(self.broker.port))

    def lines(self):
        return [json.loads(line) for line in (self.folder / "made").read_bytes().split(b"\n")[:-1]]

    def made(self):
        return [(boot, Message(*fields)) for boot, _, *fields in self.lines()]

    def make(self, more):
        wanted = len(self.lines()) + more
        wait_until(lambda: len(self.lines()) >= wanted, 60)

    def catch_up(self, seconds=90):
        wanted = len(self.lines()) + 1
        wait_until(lambda: stored(self.engine) >= wanted, seconds, "the recorder to catch up")

    def finish(self, unit):
        self.catch_up()
        unit.terminate()
        assert unit.wait(60) == 0
        assert_holds_exactly(self.engine, self.made())


@pytest.fixture
def school(tmp_path):
    with contextlib.ExitStack() as stack:
        yield School(tmp_path, stack)


def test_the_broker_is_down_at_the_start_and_later_killed(school):
    unit, recorder = school.start_unit(), school.start_recorder()
    school.make(20)
    school.broker.start()
    school.catch_up()
    recorder.send_signal(signal.SIGSTOP)  # so that the broker dies holding acknowledged messages
    school.make(20)
    recorder.kill()
    school.broker.kill()
    school.make(10)
    school.broker.start()
    school.start_recorder()
    school.finish(unit)


def test_a_killed_unit_is_offline(school):
    heard = school.broker.start() and school.listen()
    unit = school.start_unit()
    heard.wait("edgevision/+/status")
    unit.kill()
    assert heard.wait("edgevision/+/status", where="online".__ne__) == ["offline"]


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_wrong_acl_is_later_fixed(school, protocol):
    school.broker.set_acl("topic read #\n")
    school.broker.start()
    school.start_recorder()
    unit = school.start_unit(broker={"host": school.broker.url[7:], "protocol": protocol})
    school.make(100)
    assert stored(school.engine) == 0
    school.broker.set_acl("topic readwrite #\n")
    school.finish(unit)
    assert ("Not authorized" in (school.folder / "unit.log").read_text()) == (protocol == "5")


class Wire(threading.Thread):
    """A TCP relay that can swallow its connections' packets without closing them."""

    def __init__(self, to_port):
        super().__init__(daemon=True)
        self._to_port, self._listener = to_port, socket.create_server(("127.0.0.1", 0))
        self.port, self.peers, self.silenced = self._listener.getsockname()[1], {}, []
        self.cut = self.closed = False

    def run(self):
        while not self.closed:
            if self.cut:
                self.silenced, self.peers, self.cut = [*self.silenced, *self.peers], {}, False
            for ready in select.select([self._listener, *self.peers], [], [], 0.05)[0]:
                if ready is self._listener:
                    near, far = (
                        ready.accept()[0],
                        socket.create_connection(("127.0.0.1", self._to_port)),
                    )
                    self.peers |= {near: far, far: near}
                    continue
                with contextlib.suppress(OSError):
                    if data := ready.recv(65536):
                        self.peers[ready].sendall(data)
                        continue
                del self.peers[ready]


@pytest.mark.slow
def test_the_link_silently_stops_passing_packets(school):
    heard = school.broker.start() and school.listen()
    (wire := Wire(school.broker.port)).start()
    school.start_recorder()
    unit = school.start_unit(wire.port)
    school.catch_up()
    wire.cut, cut_at = True, time.monotonic()
    school.make(10)
    school.catch_up()
    print(f"caught up {time.monotonic() - cut_at:.0f} s after the link fell silent")
    school.finish(unit)
    wire.closed = True
    first_arrivals = dict.fromkeys(event["seq"] for event in heard.payloads("+/+/seat/#"))
    assert list(first_arrivals) == sorted(first_arrivals)


@pytest.mark.slow
def test_a_corrupt_outbox_is_set_aside_and_reported(school):
    heard = school.broker.start() and school.listen()
    school.start_recorder()
    school.finish(school.start_unit())
    with open(school.folder / "state/outbox.sqlite", "r+b") as file:
        file.write(random.Random(0).randbytes(3000))
    unit = school.start_unit()
    heard.wait(HEALTH, where=lambda health: health["outbox_set_aside"] == "file is not a database")
    school.finish(unit)
    assert (school.folder / "state/outbox.set-aside").exists()


@pytest.mark.slow
def test_a_full_disk_stops_neither_frames_nor_delivery(school):
    heard = school.broker.start() and school.listen()
    school.start_recorder()
    unit = school.start_unit(hold=2)
    wait_until((log := school.folder / "state/outbox.sqlite-wal").exists)
    school.catch_up()
    resource.prlimit(unit.pid, resource.RLIMIT_FSIZE, (log.stat().st_size, resource.RLIM_INFINITY))
    heard.wait(HEALTH, where=lambda health: health["outbox_problem"])
    school.make(5)
    school.catch_up()
    resource.prlimit(unit.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    wait_until(lambda: not heard.payloads(HEALTH)[-1]["outbox_problem"])
    school.finish(unit)
    outbox = Outbox(school.settings.state_dir, "room-101", 1e9)
    assert list(outbox.read(next(iter(outbox.boots.values())), 0)) == [m for _, m in school.made()]


def school_week(folder):
    """Fills an outbox with five 8-hour boots of 30 seats, each changing five times a minute."""
    made, room = [], Room.model_validate(room_of(30))
    folder.mkdir()
    for day in range(5):
        outbox, script = Outbox(folder, "room-101", 512e6), Script(hold=12, fps=1, seed=day)
        maker = EventMaker(offset_ms=round((time.time() - (6 - day) * 86400) * 1000))
        script.set_room(room)
        messages = [
            message
            for second in range(8 * 3600)
            for message in maker.update(script.process(script.image, second).seats, second, 1)
        ]
        outbox.add_room(1, room.to_json())
        outbox.add(messages)
        outbox.close()
        made += [(outbox.boot.name, message) for message in messages]
    return made


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_the_recorder_is_away_and_then_slow_with_a_weeks_backlog(school):
    made = school_week(school.folder / "state")
    size_mb = (school.folder / "state/outbox.sqlite").stat().st_size / 1e6
    school.broker.start()
    recorder = school.start_recorder()
    wait_until(lambda: "connected" in (school.folder / "recorder.log").read_text())
    recorder.kill()
    began = time.monotonic()
    unit = school.start_unit(room=None, outbox={"messages_per_second": 20_000})
    with Subscriber(school.broker.port, "edgevision/+/summary") as heard:
        heard.wait("#", where=lambda summary: summary["boot"] != made[0][0], seconds=600)
    recorder = school.start_recorder()
    for _ in range(30):  # it runs for a fifth of the time
        time.sleep(0.2)
        recorder.send_signal(signal.SIGSTOP)
        time.sleep(0.8)
        recorder.send_signal(signal.SIGCONT)
    while stored(school.engine) < len(made):
        assert unit.poll() is recorder.poll() is None
        time.sleep(2)
    seconds = time.monotonic() - began
    assert_holds_exactly(school.engine, made)
    assert "messages are being dropped" in school.broker.log()
    assert count(school.engine, schema.rooms) == 5
    recording_mb = (school.folder / "school.db").stat().st_size / 1e6
    print(f"{len(made)} messages in {seconds:.0f} s; {size_mb=:.0f}, {recording_mb=:.0f}")


def numbered_room(revision):
    return room_of(3 + revision % 7, revision, nose_height=1 + revision % 13 / 100)


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_a_hundred_kills_lose_at_most_the_last_second_and_never_mix_two_rooms(school):
    """Every other boot has no broker, so only the disk can save its events."""
    chance, killed_at, revision, active = random.Random(0), {}, 1, 1
    heard = school.broker.start() and school.listen()
    school.start_recorder()
    for kill in range(100):
        online = kill % 2 == 0
        unit = school.start_unit(None if online else free_port(), numbered_room(1), hold=0.5)
        if kill % 10 < 9:
            school.make(1)
        deadline = time.monotonic() + chance.uniform(0, 2)
        while time.monotonic() < deadline:
            if online:
                revision += 1
                heard.publish("edgevision/room-101/room/set", json.dumps(numbered_room(revision)))
            time.sleep(chance.uniform(0, 0.1))
        unit.kill()
        killed_at.setdefault(school.lines()[-1][0], time.time())
        unit.wait()
        calibration = Calibration(school.settings)
        answered = [r["revision"] for r in heard.payloads("+/+/room/result") if r["accepted"]]
        assert calibration.room.revision >= max([active, *answered]) and not calibration.problem
        active = calibration.room.revision
        assert calibration.room == Room.model_validate(numbered_room(active))
        del heard.messages[:]
    unit = school.start_unit(room=numbered_room(1))
    school.make(20)
    last = school.lines()[-1][0]
    wait_until(
        lambda: count(
            school.engine, schema.boots, schema.boots.c.name == last, schema.boots.c.last > 20
        ),
        120,
    )
    wait_until(lambda: not count(school.engine, schema.boots, ~schema.boots.c.complete), 120)
    unit.terminate()
    assert unit.wait(60) == 0
    wait_until(lambda: as_recorded(school.made()[-1:])[0] in recorded(school.engine))
    have = {row[:2] for row in recorded(school.engine)}
    assert recorded(school.engine) == as_recorded(
        m for m in school.made() if (m[0], m[1].seq) in have
    )
    lost = [killed_at[boot] - at for boot, at, seq, *_ in school.lines() if (boot, seq) not in have]
    print(f"{len(have)} recorded, {active} rooms; {len(lost)} lost, up to {max(lost):.2f} s old")
    assert max(lost) <= 1 and active > 100
