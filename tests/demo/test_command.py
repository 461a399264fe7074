"""`edgevision demo`, as a user runs it."""

import os
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import cv2
import numpy as np
import pytest

from edgevision.config.room import Room, load_room
from edgevision.demo import own_room
from edgevision.demo.lesson import Lesson
from edgevision.demo.rooms import classroom
from edgevision.demo.script import Cue
from edgevision.errors import UserError
from edgevision.geometry.layout import Layout
from edgevision.pipeline import Pipeline
from edgevision.vision.model import load_model
from tests.support.portraits import real_portraits

ROOM = classroom(3, (640, 360))


def start_demo(folder, *arguments):
    """All that it may write, temporary files and home included, is under `folder`."""
    env = os.environ | {"TMPDIR": str(folder), "HOME": str(folder)}
    return subprocess.Popen(
        [sys.executable, "-m", "edgevision", "demo", *arguments],
        **{"cwd": folder, "env": env, "text": True, "start_new_session": True},
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE},
    )


def facing_the_board(room):
    return Lesson(room, [Cue(0, seat.id, room.targets[0].id) for seat in room.seats])


def stored_events(results):
    with closing(sqlite3.connect(results / "events.sqlite")) as database:
        return database.execute("SELECT count(*) FROM events").fetchone()[0]


@pytest.fixture
def empty(tmp_path_factory):
    return tmp_path_factory.mktemp("d")  # short, since a socket's path is limited


def test_ctrl_c_ends_the_drawn_class_with_a_report(empty):
    demo, lines = start_demo(empty, "--out", "new/folder"), []
    for line in demo.stdout:
        lines.append(line)
        if "/smile" in line and sum("/smile" in earlier for earlier in lines) == 1:
            os.killpg(demo.pid, signal.SIGINT)
    printed, logged = "".join(lines), demo.stderr.read()
    assert demo.wait() == 0, logged
    assert "Traceback" not in logged
    assert re.search(r"\d\d:\d\d:\d\d +seat/A1/attention +(whiteboard|screen) +yaw", printed)
    assert re.findall(r"status +(\w+)", printed) == ["online", "stopped"]
    (results,) = (empty / "new" / "folder").iterdir()
    assert (results / "report.html").as_uri() in printed
    assert "whiteboard" in (results / "report.html").read_text()
    assert stored_events(results) == printed.count(" seat/")


def test_an_own_video_gets_its_seats_and_leaves_no_picture(tmp_path, empty):
    video = tmp_path / "Zoë's class: 15.30 #1.mp4"
    facing_the_board(ROOM).film(video, 3)
    demo = start_demo(empty, video)
    printed, logged = demo.communicate()
    assert demo.returncode == 0, logged
    assert len(set(re.findall(r"seat/(\w+)/attention +front", printed))) == 3
    (results,) = empty.iterdir()
    assert {path.name for path in results.iterdir()} == {
        "room.yaml",
        "events.sqlite",
        "report.html",
    }
    assert "data:image" not in (results / "report.html").read_text()
    found, drawn = (Layout(room).seat_pixels for room in (load_room(results / "room.yaml"), ROOM))
    assert (np.linalg.norm(found[:, None] - drawn, axis=2).min(0) < 20).all()


def test_under_a_high_corner_camera_the_class_still_faces_the_front(tmp_path):
    camera = {"image_size": [960, 540], "horizontal_fov": 60}
    room = Room(
        camera=camera | {"position": [1.2, 0.2, 2.6], "look_at": [3, 3.6, 1.2]},
        seats=[{"id": f"S{x:.0f}", "position": [x, 3.6]} for x in (2.2, 3.0, 3.8)],
        targets=[{"id": "board", "corners": [[2, 0, 0.9], [4, 0, 2]]}],
    )
    lesson = facing_the_board(room)
    lesson.film(tmp_path / "corner.mp4", 1)
    pipeline = Pipeline(load_model(), own_room.guess_room(str(tmp_path / "corner.mp4")))
    seats = [pipeline.process(*frame).seats for frame in lesson.frames(1.5)][-1]
    assert [seats.target_names[target] for target in seats.target] == ["front"] * 3


def test_one_face_close_to_a_webcam_is_one_seat(tmp_path):
    photo = real_portraits()["hopper"][:480]
    codec = cv2.VideoWriter.fourcc(*"mp4v")
    video = cv2.VideoWriter(str(tmp_path / "close.mp4"), codec, 10, photo.shape[1::-1])
    for _ in range(10):
        video.write(photo)
    video.release()
    pipeline = Pipeline(load_model(), own_room.guess_room(str(tmp_path / "close.mp4")))
    seats = [pipeline.process(photo, step / 10).seats for step in range(10)][-1]
    assert [seats.target_names[target] for target in seats.target] == ["front"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing.mp4", "no such file"),
        ("notes.mp4", "notes.mp4"),
        ("still.png", "not a video"),
        ("empty.mp4", "no face stays"),
        ("/dev/video250", "missing"),
    ],
)
def test_a_source_without_a_class_is_refused(tmp_path, name, cause):
    (tmp_path / "notes.mp4").write_text("not a video")
    cv2.imwrite(str(tmp_path / "still.png"), np.zeros((9, 9), np.uint8))
    Lesson(ROOM, []).film(tmp_path / "empty.mp4", 0.5)
    with pytest.raises(UserError, match=cause):
        own_room.guess_room(str(tmp_path / name))
