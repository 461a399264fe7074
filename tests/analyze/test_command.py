import json

import cv2
import numpy as np
import pytest

from edgevision.cli import main
from edgevision.config.room import Room
from edgevision.demo.lesson import Lesson
from edgevision.demo.rooms import classroom
from edgevision.demo.script import Cue
from edgevision.geometry.blanking import GREY
from edgevision.json_lines import reading_line
from edgevision.media import frames
from edgevision.overlay import draw
from edgevision.readings import Heads, Reading

ROOM = classroom(4, (1280, 720))
NAMES = [seat.id for seat in ROOM.seats]


@pytest.fixture
def analyze(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "room.yaml").write_text(ROOM.to_yaml())

    def run(*arguments, status=0):
        assert main(["analyze", *arguments]) == status
        out, err = capsys.readouterr()
        return err if status else [json.loads(line) for line in out.splitlines()]

    return run


def facing(target, size=None):
    return Lesson(ROOM, [Cue(0, name, target) for name in NAMES], size)


def targets(line):
    return {seat: state["target"] for seat, state in line["seats"].items()}


def test_a_scaled_video_gives_a_line_and_an_overlay_for_each_frame(analyze, tmp_path):
    facing("whiteboard", (854, 480)).film(tmp_path / "lesson.mp4", 1.5)
    lines = analyze("lesson.mp4", "--room", "room.yaml", "--overlay", "drawn.mp4")
    assert [(line["source"], line["frame"]) for line in lines] == [
        ("lesson.mp4", i) for i in range(15)
    ]
    assert targets(lines[-1]) == dict.fromkeys(NAMES, "whiteboard")
    assert [p.image.shape for p in frames("drawn.mp4")] == [(480, 854, 3)] * 15
    assert analyze("lesson.mp4", "--room", "room.yaml", "--threads", "2") == lines


def test_images_of_a_folder_are_read_as_if_alone(analyze, tmp_path):
    (tmp_path / "photos").mkdir()
    for target in ("screen", "whiteboard"):
        cv2.imwrite(f"photos/{target}.png", facing(target).frame(0))
    lines = analyze("photos", "--room", "room.yaml", "--overlay", "drawn")
    assert [set(targets(line).values()) for line in lines] == [{"screen"}, {"whiteboard"}]
    assert lines[1:] == analyze("photos/whiteboard.png", "--room", "room.yaml")
    assert [p.source.name for p in frames("drawn")] == ["screen.png", "whiteboard.png"]


def test_without_a_room_there_are_heads_and_no_seats(analyze):
    cv2.imwrite("grey.png", facing("screen").frame(0)[..., 1])
    (line,) = analyze("grey.png", "--overlay", "drawn.jpg")
    assert list(line) == ["source", "frame", "heads"]
    assert sum(head["yaw"] is not None for head in line["heads"]) == len(NAMES)


def test_an_excluded_seat_is_neither_printed_nor_drawn(analyze, tmp_path):
    contents = ROOM.model_dump()
    contents["seats"][0]["excluded"] = True
    (tmp_path / "room.yaml").write_text(Room(**contents).to_yaml())
    lesson = facing("screen")
    cv2.imwrite("photo.png", lesson.frame(0))
    (line,) = analyze("photo.png", "--room", "room.yaml", "--overlay", "drawn.png")
    assert (list(line["seats"]), len(line["heads"])) == (NAMES[1:], len(NAMES) - 1)
    u, v = lesson.layout.seat_pixels[0].astype(int)
    assert (cv2.imread("drawn.png")[v - 20 : v + 20, u - 20 : u + 20] == GREY).all()


@pytest.mark.parametrize("shape", [(1, 1), (2, 500), (23, 23)])
def test_a_tiny_image_has_no_heads(analyze, shape):
    cv2.imwrite("tiny.png", np.zeros(shape, np.uint8))
    assert analyze("tiny.png", "--overlay", "drawn.png")[0]["heads"] == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--room", "room.yaml"], "square.png: the frame is 64x64"),
        (["--overlay", "square.png"], "overwrite the input"),
        (["--overlay", "drawn.mp4"], "must end in .jpg"),
        (["--overlay", "nowhere/drawn.png"], "No such file"),
        (["--model", "room.yaml"], "room.yaml"),
        (["--threads", "0"], "--threads"),
    ],
)
def test_a_mistake_is_one_line(analyze, options, cause):
    cv2.imwrite("square.png", np.zeros((64, 64), np.uint8))
    (line,) = analyze("square.png", *options, status=1).splitlines()
    assert cause in line


def test_what_is_not_known_is_null_and_is_not_drawn():
    one, two, five = (np.full(shape, np.nan) for shape in (1, (1, 2), (1, 5)))
    five[0, 4] = 0
    heads = Heads(np.array([[10.0, 20, 30, 40]]), np.array([0.75]), five, two, *[one] * 5)
    unknown = dict.fromkeys(["ellipse", "nose", "yaw", "pitch", "roll", "smile"])
    assert json.loads(reading_line('"nan" %s.jpg', 3, Reading(heads, None))) == {
        "source": '"nan" %s.jpg',
        "frame": 3,
        "heads": [{"box": [10, 20, 30, 40], "score": 0.75} | unknown],
    }
    drawn = draw(np.zeros((80, 80, 3), np.uint8), Reading(heads, None))
    assert drawn[20, 10].any()
    assert not drawn[28:52, 14:36].any()
