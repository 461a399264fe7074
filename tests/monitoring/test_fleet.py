import hashlib
import json
import time

import pytest

from edgevision.cli import main
from edgevision.delivery.link import Received
from edgevision.events import rfc3339
from edgevision.monitoring.census import Word
from edgevision.monitoring.verdict import judge
from tests.support.broker import free_port
from tests.support.recording import process
from tests.support.scripted_unit import Script, room_of, running, unit_settings

ROOM = json.dumps(room_of(revision=8))
ANSWER = {"revision": 8, "sha256": hashlib.sha256(ROOM.encode()).hexdigest()}


def health(age=0, **changes):
    fields = {"time": rfc3339(round((time.time() - age) * 1000)), "revision": 7}
    return json.dumps(fields | {"camera": "ok", "clock": "ok", "calibration": "ok"} | changes)


def verdict_on(messages, retained=True):
    word = Word()
    for name, payload in ({"status": "online", "health": health()} | messages).items():
        word.hear(name, Received(name, payload.encode(), retained, None))
    return judge("room-101", word)


def fleet(capsys, broker, *arguments):
    status = main(["fleet", "--json", "--broker", broker.url, *map(str, arguments)])
    lines = map(json.loads, capsys.readouterr().out.splitlines())
    return status, {line["unit"]: line for line in lines}


@pytest.mark.parametrize(
    ("changes", "level", "words"),
    [
        ({"camera": "closed"}, "ok", ""),
        ({"dropped": 3}, "ok", "dropped 3"),
        ({"queued": 5000}, "warning", "5000 messages"),
        ({"fps_limited_by": "heat"}, "warning", "heat"),
        ({"camera": "covered"}, "critical", "covered"),
        ({"calibration": "missing"}, "critical", "no calibration"),
        ({"outbox_problem": "disk full", "queued": 5000}, "critical", "disk full"),
        ({"age": 120}, "critical", "stopped reporting"),
        ({"age": -3600}, "critical", "stopped reporting"),
        ({"time": None}, "critical", "stopped reporting"),
    ],
)
def test_a_retained_health_is_judged_by_its_age_and_content(changes, level, words):
    verdict = verdict_on({"health": health(**changes)})
    assert verdict.level == level and words in "".join(verdict.problems[:1])


def test_a_unit_that_is_heard_live_is_online_whatever_its_clock_says():
    behind = verdict_on({"health": health(age=7300)}, retained=False)
    assert (behind.state, behind.clock, behind.level) == ("online", "wrong", "warning")
    assert behind.problems == ["its clock is 2 h behind ours"]
    unset = verdict_on({"health": health(time=None, clock="unset")}, retained=False)
    assert (unset.state, unset.clock, unset.level) == ("online", "unset", "critical")


@pytest.mark.parametrize(
    ("active", "answer", "expected"),
    [
        (7, None, (8, None, "warning")),
        (8, {"accepted": True}, (None, None, "ok")),
        (7, {"accepted": False}, (None, 8, "warning")),
        (9, {"accepted": True, "sha256": "saved on the setup page"}, (None, None, "ok")),
        (9, {"accepted": False}, (None, 8, "ok")),
    ],
)
def test_a_room_is_pending_or_refused_until_a_later_one_is_in_use(active, answer, expected):
    result = json.dumps(ANSWER | answer) if answer else ""
    verdict = verdict_on(
        {"health": health(revision=active), "room/set": ROOM, "room/result": result}
    )
    assert (verdict.pending, verdict.refused, verdict.level) == expected


def test_real_units_that_run_stop_lose_power_or_never_start(tmp_path, broker, heard, capsys):
    with running(unit_settings(tmp_path / "1", broker.port), Script()):
        heard.wait("edgevision/+/health", where=lambda fields: fields["camera"] == "ok")
        status, units = fleet(capsys, broker)
        assert status == 0
        assert (
            units["room-101"].items() >= {"state": "online", "camera": "ok", "revision": 1}.items()
        )
        assert units["room-101"]["version"] and units["room-101"]["backlog"] is not None
    heard.publish("edgevision/room-101/room/set", ROOM, retain=True)
    status, units = fleet(capsys, broker)
    assert (status, units["room-101"]["state"], units["room-101"]["pending"]) == (1, "stopped", 8)

    unit_settings(tmp_path / "2", broker.port, id="room-102")
    with process("tests.support.scripted_unit", tmp_path / "2/unit.yaml"):
        heard.wait("edgevision/room-102/status")
    heard.wait("edgevision/room-102/status", where=lambda status: status == "offline")
    (tmp_path / "rooms.csv").write_text("id\nroom-102\nroom-103\n")
    status, units = fleet(capsys, broker, "--rooms", tmp_path / "rooms.csv", "--timeout", 2)
    states = {name: unit["state"] for name, unit in units.items()}
    assert (status, states) == (2, {"room-102": "offline", "room-103": "silent"})


def test_the_table_keeps_a_unit_s_words_as_text(broker, heard, capsys):
    heard.publish("edgevision/a/health", health(camera="\x1b[2J\nOK"), retain=True)
    heard.publish("edgevision/b/health", "[1]", retain=True)
    heard.publish("edgevision/b/status", "stopped", retain=True)
    assert main(["fleet", "--broker", broker.url]) == 2
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "CRITICAL: 1 critical, 1 warning"
    assert "a: its camera is ?[2J?OK" in lines and "b: its health could not be read" in lines


def test_no_broker_and_no_units_are_unknown_rather_than_well(broker, capsys):
    assert main(["fleet", "--broker", f"mqtt://127.0.0.1:{free_port()}"]) == 3
    assert main(["fleet", "--broker", broker.url, "--timeout", "0.3"]) == 3
    assert "no unit was heard" in capsys.readouterr().err
