import hashlib
import json
from types import SimpleNamespace

import numpy as np
import pytest

from edgevision.cli import main
from edgevision.config.room import Room, parse_room
from edgevision.unit.calibration import Calibration
from tests.support.broker import free_port, wait_until
from tests.support.scripted_unit import Script, room_of, running, unit_settings

SET, RESULT = "edgevision/room-101/room/set", "edgevision/room-101/room/result"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
SQUARE = room_of(2, 6)
SQUARE["camera"]["image_size"] = [1000, 1000]


def text(*arguments, **changes):
    return json.dumps(room_of(*arguments, **changes)).encode()


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b"\xff\x00", "not UTF-8"),
        (text(2, 5), "not above the active revision, 5"),
        (text(2, 2**53 - 1), "more than 10^10 above"),
        (text(2, 6) + b" " * 1_000_000, "1 MB"),
        (BOMB.encode(), "aliases"),
        (b"[" * 100_000, "nest"),
        (text(2, 6, privacy={"level": "seats"}), "unknown key 'privacy'"),
        (text(["A/1"], 6), "break its MQTT topic"),
        (json.dumps(SQUARE).encode(), "aspect ratio"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refused_room_leaves_the_old_one_and_blocks_no_later_one(tmp_path, payload, cause):
    calibration = Calibration(unit_settings(tmp_path, 1, room_of(6, 5), state_dir="."))
    calibration.frame_size = (1280, 720)
    result = calibration.offer(payload)
    assert not result["accepted"] and cause in result["errors"][0]
    assert result["sha256"] == hashlib.sha256(payload).hexdigest()
    assert len(calibration.room.seats) == 6
    assert calibration.offer(text(3, 6))["accepted"]


def test_at_start_the_higher_revision_wins(tmp_path, caplog):
    caplog.set_level("INFO")

    def start(revision):
        return Calibration(unit_settings(tmp_path, 1, room_of(6, revision), state_dir="."))

    assert start(1).offer(text(3, 4))["accepted"]
    assert len(start(3).room.seats) == 3 and "using the saved room, revision 4" in caplog.text
    assert start(3).offer(text(3, 4))["accepted"]
    assert len(start(5).room.seats) == 6 and "room.yaml, revision 5" in caplog.text
    (tmp_path / "room.json").write_bytes(b"\0" * 100)
    assert (start(1).room.revision, "cannot be read" in start(1).problem) == (1, True)


def test_a_room_that_cannot_be_saved_is_refused(tmp_path):
    calibration = Calibration(unit_settings(tmp_path, 1, state_dir="nowhere"))
    assert "could not save" in calibration.offer(text(3, 2))["errors"][0]
    assert calibration.room.revision == 1


def test_an_uncalibrated_unit_waits_for_a_push_and_pull_gives_it_back(
    tmp_path, broker, heard, capsys
):
    (file := tmp_path / "new.yaml").write_bytes(text(["01", "no", "Zoë"]))
    options = ["--broker", broker.url]
    with running(unit_settings(tmp_path, broker.port, None), Script()):
        heard.wait("edgevision/+/health", where=lambda health: health["calibration"] == "missing")
        assert main(["pull", "room-101", *options]) == 1
        assert "no calibration yet" in capsys.readouterr().err
        heard.publish(SET, b"")
        heard.publish(SET, text(2, 2**53 - 1), retain=True)
        for revision in (1, 2):
            assert main(["push", "room-101", str(file), *options]) == 0
            assert capsys.readouterr().out == f"room-101 is using revision {revision}\n"
        heard.wait("edgevision/room-101/seat/Zoë/attention", where=lambda e: e["revision"] == 2)
    assert [result["accepted"] for result in heard.payloads(RESULT)] == [False, True, True]
    assert main(["pull", "room-101", *options]) == 0
    pulled = parse_room(capsys.readouterr().out.encode())
    assert pulled == Room.model_validate(room_of(["01", "no", "Zoë"], 2))


def test_the_last_of_two_pushes_reaches_a_unit_that_was_off(tmp_path, broker, heard):
    unit = unit_settings(tmp_path, broker.port)
    with running(unit, Script()):
        heard.wait("edgevision/+/status")
    for seats in (2, 3):
        (file := tmp_path / "new.yaml").write_bytes(text(seats))
        assert main(["push", "room-101", str(file), "--broker", broker.url, "--timeout=.1"]) == 3
    with running(unit, Script()):
        active = heard.wait("edgevision/+/room/active", where=lambda room: room["revision"] == 3)
    assert len(active[0]["seats"]) == 3


def test_push_recovers_when_the_broker_has_forgotten_the_revision(tmp_path, broker, heard, capsys):
    (file := tmp_path / "new.yaml").write_bytes(text(2))
    script = Script()
    with running(unit_settings(tmp_path, broker.port, room_of(6, 40)), script):
        wait_until(lambda: script.frames > 3 and heard.payloads("edgevision/+/status"))
        heard.publish("edgevision/room-101/room/active", b"", retain=True)
        assert main(["push", "room-101", str(file), "--broker", broker.url]) == 0
        assert "revision 41" in capsys.readouterr().out
        file.write_text(json.dumps(SQUARE))
        assert main(["push", "room-101", str(file), "--broker", broker.url]) == 1
        assert "refused the room: the frame is 16x9" in capsys.readouterr().err


@pytest.mark.parametrize("level", ["seats", "room"])
def test_proposed_seats_leave_the_unit_only_at_level_seats(tmp_path, broker, heard, capsys, level):
    moved = Room.model_validate(room_of(["moved"]))
    offered = []
    survey = SimpleNamespace(
        offer=lambda image, *_: offered.append(np.shape(image)),
        proposal=lambda room: SimpleNamespace(room=moved, notes=["one seat moved"]),
    )
    with running(unit_settings(tmp_path, broker.port, privacy={"level": level}), Script(), survey):
        heard.wait("edgevision/+/health", where=lambda health: health["camera"] == "ok")
        status = main(["pull", "room-101", "--proposed", "--broker", broker.url])
    allowed = level == "seats"
    assert (status == 0, "moved" in capsys.readouterr().out, bool(offered)) == (allowed,) * 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--broker", "mqtt://me:hunter2@127.0.0.1:{port}"], "Connection refused"),
        (["--broker", "http://localhost"], "mqtt:// or mqtts://"),
        (["--broker", "mqtt://localhost:none"], "host:port"),
        (["--ca-file", "none.pem"], "--ca-file: cannot read"),
    ],
)
def test_a_wrong_broker_option_is_one_line(capsys, options, cause):
    assert main(["pull", "room-101", *(option.format(port=free_port()) for option in options)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and "hunter2" not in line
