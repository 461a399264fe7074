from datetime import datetime

import pytest

from edgevision.config.unit import load_unit
from edgevision.errors import UserError

LEAST = "id: room-101\nsource: picamera\nbroker:\n  host: mqtt.school.example\n"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "unit.yaml").write_bytes(text.encode())
        return load_unit(tmp_path / "unit.yaml")

    return load


def test_defaults_are_the_safe_ones(load, monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", "/var/lib/edgevision")
    unit = load(LEAST)
    assert (unit.broker.uses_tls, unit.broker.protocol) == (True, "5")
    assert unit.broker.nodes == [("mqtt.school.example", 8883)]
    assert (unit.privacy.keep_days, str(unit.state_dir)) == (7, "/var/lib/edgevision")


@pytest.mark.parametrize(
    ("host", "nodes"),
    [
        ("localhost", [("localhost", 1883)]),
        ("'::1'", [("::1", 1883)]),
        ("['[::1]:99', 127.0.0.2]", [("::1", 99), ("127.0.0.2", 1883)]),
        ("[localhost, b.example:99]", [("localhost", 8883), ("b.example", 99)]),
    ],
)
def test_tls_is_on_unless_every_node_is_loopback(load, host, nodes):
    assert load(LEAST.replace("mqtt.school.example", host)).broker.nodes == nodes


def test_paths_start_at_the_file_and_a_password_is_read_as_notepad_saves_it(load, tmp_path):
    (tmp_path / "secret").write_bytes(b"\xef\xbb\xbfopen sesame\r\n")
    text = LEAST.replace("picamera", "lesson.mp4") + "  username: 101\n  password_file: secret\n"
    unit = load("\ufeff" + (text + "room: a.yaml\n").replace("\n", "\r\n"))
    assert (unit.source, unit.room) == (str(tmp_path / "lesson.mp4"), tmp_path / "a.yaml")
    assert (unit.plays_a_file, unit.broker.password()) == (True, "open sesame")


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("  protocol: 4", ":5: broker.protocol"),
        ("  ca_file: none.pem", ":5: broker.ca_file: cannot read"),
        ("  password: hunter2", "did you mean 'password_file'"),
        ("capture: {rotation: 45}", ":5: capture.rotation: should be 0, 90"),
        ("privacy: {masks: [[0, 600, 200, 400]]}", "not pixels"),
        ("privacy: {level: class}", "'seats' or 'room'"),
        ("privacy: {smile: off}", "did you mean 'smiles'"),
        ("privacy: {schedule: {time_zone: London, hours: {mon: 8:00-9:00}}}", "not a time zone"),
        ("privacy: {schedule: {time_zone: UTC, hours: {mon: 8:30-3:30}}}", "24-hour clock"),
        ("privacy: {schedule: {time_zone: UTC, hours: {mon: [15:30]}}}", "'15:30' should be a"),
        ("privacy: {schedule: {time_zone: UTC, hours: {weekdays: 8:00-9:00}}}", "not a day"),
        ("privacy: {schedule: {time_zone: UTC, hours: {}}}", "never open"),
    ],
)
def test_a_mistake_is_one_line_with_its_cause(load, more, message):
    with pytest.raises(UserError) as refusal:
        load(LEAST + more + "\n")
    assert message in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_a_misspelt_camera_is_not_taken_for_a_file(load):
    assert load(LEAST.replace("picamera", "PiCamera")).source == "picamera"
    with pytest.raises(UserError, match=":2: source: should be picamera"):
        load(LEAST.replace("picamera", "picam"))


def test_a_url_for_a_host_is_refused_without_repeating_its_password(load):
    with pytest.raises(UserError, match="without mqtt://") as refusal:
        load(LEAST.replace("mqtt.school", "mqtts://me:hunter2@school"))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("when", "is_open"),
    [
        ("2026-03-27T08:29:59+00:00", False),
        ("2026-03-27T08:30:00+00:00", True),
        ("2026-03-27T15:30:00+00:00", False),
        ("2026-03-28T10:00:00+00:00", False),
        ("2026-03-29T22:59:00+00:00", True),
        ("2026-03-30T07:30:00+00:00", True),  # summer time has begun
        ("2026-03-30T14:30:00+00:00", False),
    ],
)
def test_the_schedule_follows_the_schools_clock(load, when, is_open):
    hours = "{Mon-Friday: 8:30 – 15:30, sun: [23:00-24:00]}"
    unit = load(LEAST + f"privacy: {{schedule: {{time_zone: Europe/London, hours: {hours}}}}}")
    time_ms = datetime.fromisoformat(when).timestamp() * 1000
    assert unit.privacy.schedule.is_open(time_ms) == is_open
