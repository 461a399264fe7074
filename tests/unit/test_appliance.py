import json
import socket
import subprocess
import sys
import time
from datetime import datetime

import numpy as np
import pytest

from edgevision.errors import UserError
from tests.support.broker import Subscriber, free_port, wait_until
from tests.support.scripted_unit import Script, played, room_of, running, scripted, unit_settings

ATTENTION, SUMMARY = "edgevision/+/seat/+/attention", "edgevision/+/summary"
HEALTH, STATUS = "edgevision/+/health", "edgevision/+/status"
MONDAY_NOON = 1_772_452_800


def unix(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def health_with(heard, **wanted):
    return heard.wait(HEALTH, where=lambda health: wanted.items() <= health.items())[-1]


def numbered(heard):
    live = [m for m in heard.messages if "/seat/" in m.topic or m.topic.endswith("/summary")]
    return [json.loads(message.payload) for message in live]


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_video_is_delivered_in_order_and_the_unit_says_stopped(tmp_path, broker, heard, protocol):
    settings = {"host": f"127.0.0.1:{broker.port}", "protocol": protocol}
    made = played(unit_settings(tmp_path, 0, broker=settings), Script(seconds=25, speed=100))
    assert heard.wait(STATUS, where="stopped".__eq__) and heard.payloads(STATUS)[0] == "online"
    assert [payload["seq"] for payload in numbered(heard)] == list(range(1, len(made) + 1))
    assert [event["closed"] for event in heard.payloads(ATTENTION)[-6:]] == ["stop"] * 6
    assert {message.qos for message in heard.messages} == {1}
    with Subscriber(broker.port) as late:
        late.wait(STATUS), late.wait(HEALTH), late.wait("edgevision/+/room/active")
        assert len(late.messages) == 3


def test_a_lost_view_makes_seats_unknown_and_health_says_why(tmp_path, broker, heard):
    script = Script(hold=1e9)
    with running(unit_settings(tmp_path, broker.port), script):
        heard.wait(ATTENTION, 6)
        assert (
            heard.wait(HEALTH, where=lambda health: health["seats"])[0]["seats"]["A1"]["face_px"]
            == 36
        )
        for problem in ("covered", "missing"):
            script.problem = problem
            health_with(heard, camera=problem)
        script.problem = None
        targets = [event["target"] for event in heard.wait(ATTENTION, 18)]
    assert targets == ["board"] * 6 + ["unknown"] * 6 + ["board"] * 6


def test_a_room_of_another_shape_is_reported_and_can_be_replaced(tmp_path, broker, heard):
    script = Script(hold=1e9)
    script.image = np.zeros((480, 640), np.uint8)
    with running(unit_settings(tmp_path, broker.port), script):
        assert "640x480" in health_with(heard, calibration="mismatch")["calibration_problem"]
        room = room_of(6, 2)
        room["camera"]["image_size"] = [1280, 960]
        heard.publish("edgevision/room-101/room/set", json.dumps(room))
        heard.wait(ATTENTION, 6, lambda event: event["target"] == "board")


def test_events_from_before_the_clock_was_set_get_their_true_time(tmp_path, broker, heard):
    script = Script(hold=0.1, start=MONDAY_NOON - 86400, is_synchronised=False)
    with running(unit_settings(tmp_path, broker.port), script) as appliance:
        health_with(heard, clock="unset")
        wait_until(lambda: script.frames > 12)  # so that some are on disk and some in memory
        assert numbered(heard) == []
        script.clock.shift += 86400
        script.clock.is_synchronised = True
        first = heard.wait(ATTENTION, 30)[0]
    assert appliance.made[0][1].time_ms is None
    true_time = appliance.made[0][1].uptime_ms / 1000 + script.clock.shift
    assert unix(first["time"]) == pytest.approx(true_time, abs=0.06)
    assert None not in [payload["time"] for payload in numbered(heard)]


def test_a_boot_that_never_learnt_the_time_is_sent_with_none(tmp_path, broker, heard):
    script = Script(seconds=15, speed=100, is_synchronised=False)
    with running(unit_settings(tmp_path, free_port()), script) as first:
        wait_until(lambda: script.finished)
    played(unit_settings(tmp_path, broker.port), Script(seconds=0.1))
    heard.wait(STATUS, where="stopped".__eq__)
    times = [payload["time"] for payload in numbered(heard)]
    assert set(times[: len(first.made)]) == {None}
    assert None not in times[len(first.made) :] and len(times) > len(first.made)


def test_the_camera_is_open_only_in_lessons_by_a_trusted_clock(tmp_path, broker, heard):
    schedule = {"time_zone": "Europe/Paris", "hours": {"mon": "13:00-13:01"}}
    unit = unit_settings(tmp_path, broker.port, privacy={"schedule": schedule})
    script = Script(speed=40, start=MONDAY_NOON, is_synchronised=False)
    with running(unit, script):
        health_with(heard, camera="closed", clock="unset")
        assert (script.is_open, script.frames) == (False, 0)
        script.clock.shift = MONDAY_NOON + 20 - script.clock.monotonic()
        script.clock.is_synchronised = True
        closed = heard.wait(ATTENTION, 6, lambda event: event.get("closed") == "schedule")
        wait_until(lambda: not script.is_open)
    assert unix(closed[0]["time"]) == pytest.approx(MONDAY_NOON + 60, abs=0.002)


def test_level_room_says_nothing_of_any_seat(tmp_path, broker, heard):
    unit = unit_settings(tmp_path, broker.port, privacy={"level": "room"})
    played(unit, Script(seconds=25, speed=100))
    heard.wait(STATUS, where="stopped".__eq__)
    assert all(summary["seat_seconds"]["board"] >= 0 for summary in heard.wait(SUMMARY, 3))
    telling = [m.topic for m in heard.messages if "A1" in m.topic or b'"A1"' in m.payload]
    assert set(telling) == {"edgevision/room-101/room/active"}


ALWAYS = {"time_zone": "UTC", "hours": {"mon-sun": "00:00-24:00"}}
NOT_MONDAY = {"time_zone": "UTC", "hours": {"tue-sun": "00:00-24:00"}}


@pytest.mark.parametrize(
    ("privacy", "gone", "kept"),
    [
        ({"level": "room"}, '"A1"', '"seat_seconds":{"board"'),
        ({"smiles": False}, '"smiling":true', '"seat":"A1"'),
        ({"masks": [[0, 0, 0.4, 1]]}, '"A1"', '"seat":"A6"'),
        ({"schedule": NOT_MONDAY}, '"seq"', ""),
    ],
)
def test_narrowing_privacy_purges_what_is_queued(tmp_path, broker, heard, privacy, gone, kept):
    unit = unit_settings(tmp_path, free_port(), privacy={"schedule": ALWAYS})
    with running(unit, script := Script(seconds=25, speed=200, start=MONDAY_NOON)) as first:
        wait_until(lambda: script.finished)
    assert first.courier.outbox.queued > 100
    unit = unit_settings(tmp_path, broker.port, privacy=privacy)
    played(unit, Script(seconds=0, start=MONDAY_NOON + 86400))
    heard.wait(STATUS, where="stopped".__eq__)
    sent = json.dumps(numbered(heard), separators=(",", ":"))
    assert gone not in sent and kept in sent
    on_disk = (tmp_path / "state/outbox.sqlite").read_bytes()
    assert (b'"target"' in on_disk) == ('"seat"' in kept)
    assert (b'"smiling"' in on_disk) == ("masks" in privacy)


def test_a_slow_unit_lowers_its_frame_rate_and_says_so(tmp_path, broker, heard):
    script = Script(speed=50)
    process = script.process

    def slowly(image, seconds):
        script.clock.reading += 0.2
        return process(image, seconds)

    script.process = slowly
    with running(unit_settings(tmp_path, broker.port), script):
        assert health_with(heard, fps_limited_by="load")["ms_per_frame"] == 200


def test_the_watchdog_is_fed_while_idle_and_offline(tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0edgevision-test-{time.time_ns()}")
        manager.settimeout(30)
        monkeypatch.setenv("NOTIFY_SOCKET", "@" + manager.getsockname()[1:].decode())
        unit = unit_settings(tmp_path, free_port(), privacy={"schedule": ALWAYS})
        with running(unit, Script(speed=10, is_synchronised=False)):
            assert [manager.recv(99) for _ in range(3)] == [b"READY=1", *[b"WATCHDOG=1"] * 2]


def test_two_units_cannot_share_a_state_dir(tmp_path, broker):
    unit = unit_settings(tmp_path, broker.port)
    with running(unit, Script()), pytest.raises(UserError, match="already running"):
        scripted(unit, Script())


def test_the_unit_loads_none_of_the_servers_libraries():
    code = "import sys, edgevision.commands.run; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sqlalchemy", "jinja2", "edgevision.training"} & set(loaded)
