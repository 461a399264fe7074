import json
import os
import pty
import re
import select
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgevision.config.room import Room
from edgevision.monitoring import live
from edgevision.monitoring.live import LiveUnit
from edgevision.monitoring.screen import draw
from tests.support.broker import wait_until
from tests.support.school_days import always
from tests.support.scripted_unit import Script, room_of, running, unit_settings

WATCH = [sys.executable, "-m", "edgevision", "watch"]
EVENT = {"time": None, "revision": 1, "boot": "b", "seq": 1, "seat": "A1", "target": "board"}


def hear(unit, name, **fields):
    return unit.hear(name, json.dumps(EVENT | fields).encode())


def screen(unit):
    return "\n".join(draw({"room-101": unit}, None, 80, 24))


def test_a_terminal_shows_the_seats_where_they_are_and_is_restored(tmp_path, broker):
    targets = ["board", "desk", "away", "unknown", "absent", "board", "desk"]
    ours, theirs = pty.openpty()
    shown = bytearray()

    def has_shown(text):
        if select.select([ours], [], [], 0.1)[0]:
            shown.extend(os.read(ours, 65536))
        return text in shown

    with (
        running(unit_settings(tmp_path, broker.port, 7), Script(speed=10, states=always(*targets))),
        subprocess.Popen([*WATCH, "--broker", broker.url], stdout=theirs) as watch,
    ):
        try:
            wait_until(lambda: has_shown(b"absent 1"))  # from a summary, since it joined late
        finally:
            watch.terminate()
        wait_until(lambda: has_shown(b"\x1b[?1049l"))
    os.close(ours)
    os.close(theirs)
    last = shown.decode().rpartition("\x1b[H")[2]
    lines = [line.split() for line in re.sub(r"\x1b\[[\d;?]*\w", "", last).splitlines()]
    front_row = lines.index(["A1", "A2", "A3", "A4", "A5", "A6"])
    assert lines[front_row + 1] == targets[:6] and lines.index(["B1"]) < front_row
    assert watch.returncode == 0


def test_a_pipe_gets_each_message_once_as_json(tmp_path, broker, heard):
    heard.publish("edgevision/room-101/status", "online", retain=True)
    command = [*WATCH, "room-101", "--broker", broker.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch:
        try:
            assert json.loads(watch.stdout.readline())["status"] == "online"
            for unit, payload in (
                ("room-101", json.dumps(EVENT | {"unit": "somebody-else"})),
                ("room-101", json.dumps(EVENT)),
                ("room-101", "{"),
                ("room-102", json.dumps(EVENT)),
                ("room-101", json.dumps(EVENT | {"seq": 2})),
            ):
                heard.publish(f"edgevision/{unit}/seat/A1/attention", payload)
            lines = [json.loads(watch.stdout.readline()) for _ in range(2)]
        finally:
            watch.terminate()
    head = {"topic": "edgevision/room-101/seat/A1/attention", "unit": "room-101"}
    assert lines == [EVENT | head, EVENT | head | {"seq": 2}]


@pytest.mark.parametrize("ending", ["offline", "silence", "closed"])
def test_seats_are_not_shown_once_nothing_vouches_for_them(ending, monkeypatch):
    unit = LiveUnit()
    hear(unit, "seat/A1/attention")
    hear(unit, "seat/A1/smile", seq=2, smiling=True)
    assert "board 1" in screen(unit) and ":)" in screen(unit)
    if ending == "offline":
        unit.hear("status", b"offline")
    elif ending == "silence":
        monkeypatch.setattr(live, "CURRENT_SECONDS", 0)
    else:
        hear(unit, "seat/A1/attention", seq=3, target="unknown", closed="stop")
    assert "board" not in screen(unit) and ":)" not in screen(unit)


def test_a_backlog_and_room_totals_say_what_they_are():
    unit = LiveUnit()
    hear(unit, "summary", seconds=10, seat_seconds={"board": 55}, time="2026-03-02T09:00:00Z")
    assert "board 5.5" in screen(unit) and "catching up" in screen(unit)
    hear(unit, "summary", seq=2, seconds=10, seat_seconds=None)
    assert "withheld" in screen(unit) and "board" not in screen(unit)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.integers(1, 40), st.integers(1, 200), st.integers(3, 60), st.text(min_size=1, max_size=30)
)
def test_any_room_fits_any_terminal_s_height_and_names_stay_text(seats, columns, rows, name):
    unit = LiveUnit()
    unit.room = Room.model_validate(room_of(seats))
    hear(unit, "seat/A1/attention", target="\x9b2J")
    for units in ({name: unit}, {name: unit, name + "2": unit}):
        lines = draw(units, None, columns, rows)
        assert len(lines) <= rows and all(line.isprintable() for line in lines)
