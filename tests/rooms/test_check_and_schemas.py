import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from edgevision.cli import main
from tests.rooms.test_room_file import ROOM

CONFIGS = Path(__file__).parents[2] / "configs"
UNIT = """\
id: room-101
source: picamera
capture: {size: [960, 540], fps: 10, rotation: 180}
room: room.yaml
broker: {host: mqtt.school.example, port: 8883, protocol: 5}
privacy:
  masks: [[0.0, 0.5, 0.35, 0.5]]
  schedule: {time_zone: Europe/London, hours: {mon-fri: ["08:30-15:30"]}}
"""


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*names, room=ROOM, unit=UNIT):
        Path("room.yaml").write_text(room)
        Path("unit.yaml").write_text(unit)
        status = main(["check", *names])
        out, err = capsys.readouterr()
        return status, " ".join(out.split()), err.splitlines()

    return run


def test_check_prints_face_sizes(check):
    status, out, err = check("room.yaml")
    assert (status, err) == (0, [])
    assert "A1 60 px A2 54 px A3 60 px excluded" in out


def test_a_unit_s_room_is_checked_at_its_capture_size_and_under_its_masks(check):
    status, out, _ = check("unit.yaml")
    assert status == 0
    assert "faces at 960x540: A1 30 px hidden under a privacy mask A2 27 px A3" in out


def test_a_capture_of_another_shape_is_refused(check):
    status, _, err = check("unit.yaml", unit=UNIT.replace("540", "720"))
    assert status == 1
    assert err[0].startswith("unit.yaml:3: the frame is 960x720")


def test_every_mistake_in_every_file_is_listed(check):
    room = ROOM.replace("A1", "A+").replace("0.9]", "90]")
    status, out, err = check("room.yaml", "unit.yaml", room=room, unit=UNIT.replace("fps", "fsp"))
    assert (status, out) == (1, "")
    assert [line.split(": ")[0] for line in err] == ["room.yaml:9", "room.yaml:13", "unit.yaml:3"]


@pytest.mark.parametrize(("kind", "text"), [("room", ROOM.replace("A1", "1")), ("unit", UNIT)])
def test_the_committed_schema_is_current_and_describes_the_file(kind, text, capsys):
    main(["schema", kind])
    schema = json.loads(capsys.readouterr().out)
    committed = CONFIGS / "schemas" / f"{kind}.schema.json"
    assert schema == json.loads(committed.read_text()), f"edgevision schema {kind} > {committed}"
    jsonschema.validate(yaml.safe_load(text), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(text + "misspelt: 1"), schema)
