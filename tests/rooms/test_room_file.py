import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgevision.config.room import MAX_SEATS, Room, load_room, parse_room
from edgevision.config.yaml_file import FileError
from tests.support.projection import CAMERAS, MARKERS, TrueCamera, room_of, seat_grid

ROOM = """\
revision: 7
camera:
  image_size: [1920, 1080]
  horizontal_fov: 80
  position: [4.0, 0.2, 2.6]
  look_at: [4.0, 4.0, 1.2]
nose_height: 1.2
seats:
  - {id: A1, position: [3.0, 2.8]}
  - {id: A2, pixel: [812, 640]}
  - {id: A3, position: [4.6, 2.8], excluded: true}
targets:
  - {id: board, corners: [[1.4, 0, 0.9], [4.0, 0, 2.3]]}
"""


def refusal(data):
    with pytest.raises(FileError) as raised:
        parse_room(data if isinstance(data, bytes) else data.encode(), "room.yaml")
    assert "\n" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize(
    "data",
    [
        ROOM.encode("utf-8-sig"),
        ROOM.encode("utf-16"),
        ROOM.replace("\n", "\r\n").encode(),
        ROOM.replace(": ", ":\t").replace("\n", " \t\n").encode(),
        ROOM.replace(" ", "\N{NO-BREAK SPACE}").encode(),
        f"---\n{ROOM}---\n".encode(),
        ROOM.replace("true", "Yes").replace("80", "'80'", 2).replace("10'80'", "1080").encode(),
        ROOM.replace("[3.0, 2.8]", "[3, &row 2.8]").replace("6, 2.8]", "6, *row]").encode(),
        json.dumps(json.loads(parse_room(ROOM.encode()).to_json()), indent="\t").encode(),
    ],
    ids=["bom", "utf-16", "crlf", "tabs", "pasted", "markers", "spellings", "alias", "json"],
)
def test_files_as_people_save_them(data):
    assert parse_room(data) == parse_room(ROOM.encode())


@pytest.mark.parametrize("name", ["1", "01", "010", "no", "off", "1e3", "15:30", "Zoë", "row 1"])
def test_ids_stay_as_typed(name):
    assert parse_room(ROOM.replace("A1", name).encode()).seats[0].id == name


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("horizontal_fov", "horizontal_fow", ":4: camera: unknown key 'horizontal_fow'; did you"),
        ("excluded: true", "exclude: true", ":11: seats: unknown key 'exclude'; did you mean"),
        ("excluded: true", "excluded", ":11: seats.excluded: has no value"),
        ("nose_height: 1.2", "revision: 8", ":7: 'revision' is repeated; it is also on line 1"),
        ("nose_height: 1.2", "nose_height: 120", ":7: nose_height: 120 should be from 0.3 to 12"),
        ("nose_height: 1.2", "nose_height: 1,2", ":7: nose_height: should be a number"),
        ("nose_height: 1.2", "nose_height: nan", ":7: nose_height: should be a finite number"),
        ("[3.0, 2.8]", "[300, 280]", "if that is centimetres, write 3"),
        ("[3.0, 2.8]", "[3,0, 2,8]", ":9: seats.position: should be [x, y]; write decimals"),
        ("[3.0, 2.8]", "[9.0, 2.8]", ":9: seats: seat 'A1' is outside the 1920x1080 picture"),
        ("[3.0, 2.8]", "[4.0, -3]", ":9: seats: seat 'A1' is outside"),
        ("[3.0, 2.8]", "[4.6, 2.85]", ":11: seats: seat 'A3' is in the same place as 'A1'"),
        ("[812, 640]", "[812, 20]", ":10: seats: seat 'A2' is at a pixel that never comes down"),
        (", pixel: [812, 640]", "", ":10: seats: seat 'A2' needs either a position or a pixel"),
        ("A2", "A1", ":10: seats.id: the id 'A1' is repeated"),
        ("A2", "A/2", ":10: seats.id: 'A/2' would break its MQTT topic"),
        ("A2", "'#'", ":10: seats.id: '#' would break"),
        ("A2", '"A\\0"', ":10: seats.id: 'A\\x00' has an invisible character"),
        ("A2", "''", ":10: seats.id: should have 1 to 64 characters"),
        ("board", "desk", ":13: targets.id: 'desk' is a built-in target"),
        ("0, 2.3]", "0, 0.9]", ":13: targets.corners: 'board' has no width or no height"),
        ("  look_at: [4.0, 4.0, 1.2]\n", "", ":2: camera: needs position and look_at"),
        ("  horizontal_fov: 80\n", "", ":2: camera: 'horizontal_fov' is missing"),
        ("  position", "\tposition", ":5: a tab is used to indent"),
        ("[1920, 1080]", "[1920, 1080", "that starts on line 3"),
        ("revision: 7", "revision: !!python/object:os.system x", ":1: tags are not read"),
        ("revision: 7", "revision: 7\nbroker: {host: elsewhere}", ":2: unknown key 'broker'"),
        ("targets:", "---\ntargets:", ":13: a second document"),
    ],
)
def test_a_mistake_is_named_with_its_line(old, new, message):
    assert message in refusal(ROOM.replace(old, new))


def test_a_file_that_is_not_utf8_is_named_with_its_line():
    assert refusal(ROOM.replace("A2", "Zoë").encode("cp1252")).startswith("room.yaml:10: not UTF-8")


def test_a_missing_file_is_one_line(tmp_path):
    with pytest.raises(FileError, match=r"absent\.yaml: No such file"):
        load_room(tmp_path / "absent.yaml")


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))


@pytest.mark.timeout(20)
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("- 1", "key: value"),
        (ROOM + "#" * 1_000_000, "limit of 1 MB"),
        (BOMB, "counting aliases"),
        ("a: &a [*a]", "unknown alias"),
        ("a: " + "[" * 900_000, "nest"),
        ("a: " + "[" * 17 + "]" * 17, "nested more than 16"),
        ("seats: [" + "1," * 400_000 + "]", "more than 30000 values"),
        ("seats: [" + "1," * 25_000 + "]", "camera' is missing"),
        ("revision: " + "9" * 900_000, "longer than 4096"),
        ("---\n" * 200_000, "more than 30000 values"),
    ],
    ids=lambda value: value[:16],
)
def test_payloads_past_a_limit_are_refused(text, cause):
    assert cause in refusal(text)


def test_the_largest_room_loads():
    camera = TrueCamera((4, 0, 6), 0, 25, fov=100).by_look_at()
    room = room_of(camera, seat_grid(20, MAX_SEATS // 20, front=6, across=0.6, back=0.9))
    for seat in room["seats"]:
        seat |= {"nose_height": 1.3, "excluded": False, "correction": [1, 2]}
    assert len(parse_room(json.dumps(room, indent=4).encode()).seats) == MAX_SEATS


names = st.text(min_size=1, max_size=12).filter(lambda text: text.isprintable() and text.strip())


@settings(derandomize=True, deadline=None, max_examples=60)
@given(names | st.sampled_from(["null", "~", "no", "01", "*a", "a: b", "- x", "😀"]))
def test_a_room_survives_being_written_and_read(name):
    targets = [{"id": name, "corners": [[0, 1, 1], [0, 3, 2]]}]
    room = Room(**room_of(CAMERAS["wide"].by_points(MARKERS), targets=targets))
    assert parse_room(room.to_json().encode()) == room == parse_room(room.to_yaml().encode())


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.integers(0, len(ROOM)), st.integers(0, 8), st.text("{}[]:,&*!?-#'\"\n\t 019.e~", max_size=4)
)
def test_damage_gives_a_room_or_a_refusal(start, length, patch):
    with contextlib.suppress(FileError):
        assert parse_room((ROOM[:start] + patch + ROOM[start + length :]).encode()).seats
