"""The shipped model through the whole pipeline, on real portraits and a drawn lesson."""

import json

import cv2
import numpy as np
import pytest

from edgevision.cli import main
from edgevision.demo.lesson import Lesson
from edgevision.demo.rooms import classroom
from edgevision.demo.script import Cue, improvised
from edgevision.pipeline import Pipeline
from edgevision.vision.model import load_model
from tests.support.portraits import real_portraits

ROOM = classroom(seats=8, size=(1280, 720))
SEATS = [seat.id for seat in ROOM.seats]


@pytest.fixture(scope="module")
def model():
    return load_model()


@pytest.fixture(scope="module")
def photos():
    return list(real_portraits().values())


def states(reading):
    return [reading.seats.target_names[target] for target in reading.seats.target]


def test_a_real_portrait_has_one_face_toward_the_camera_at_any_size(model, photos):
    for photo in photos:
        full = Pipeline(model).process(photo, 0).heads
        assert full.score[0] > 0.9 and abs(full.yaw[0]) < 20 and abs(full.pitch[0]) < 20
        scale = 24 / full.face_px[0]
        small = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        heads = Pipeline(model).process(small, 0).heads
        assert (heads.score > 0.5).sum() == 1 and not np.isnan(heads.smile[0])
        assert np.linalg.norm(heads.nose[0] - scale * full.nose[0]) < 3
        assert abs(heads.yaw[0] - full.yaw[0]) < 8


def test_a_tilted_photo_gives_a_clockwise_roll(model, photos):
    height, width = photos[0].shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), -20, 1)
    tilted = cv2.warpAffine(photos[0], turn, (width, height))
    before, after = (
        Pipeline(model).process(image, 0).heads.roll[0] for image in (photos[0], tilted)
    )
    assert after - before == pytest.approx(20, abs=5)


@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (40, 40, 3), (480, 640)])
def test_a_blank_or_tiny_picture_has_no_heads(model, shape):
    assert len(Pipeline(model).process(np.full(shape, 90, np.uint8), 0).heads) == 0


@pytest.mark.parametrize("fps", [5, 30])
def test_a_still_class_causes_no_events_and_a_turn_shows_within_a_second(model, fps):
    cues = [Cue(0, seat, "whiteboard") for seat in SEATS]
    lesson = Lesson(ROOM, [*cues, Cue(3, SEATS[1], "desk"), Cue(3, SEATS[2], "screen", True)])
    pipeline = Pipeline(model, ROOM)
    for image, seconds in lesson.frames(4.6, fps):
        reading = pipeline.process(image, seconds)
        if 1 <= seconds < 3:
            assert states(reading) == ["whiteboard"] * 8 and not reading.seats.smiling.any()
        elif seconds >= 4.3:  # the turn itself takes 0.3 s
            assert states(reading) == ["whiteboard", "desk", "screen", *["whiteboard"] * 5]
            assert reading.seats.smiling[2] == 1


def test_a_seat_that_is_left_is_absent_within_five_seconds(model):
    lesson, pipeline = (
        Lesson(ROOM, [Cue(0, SEATS[0], "screen"), Cue(1, SEATS[0], "absent")]),
        Pipeline(model, ROOM),
    )
    readings = [states(pipeline.process(*frame)) for frame in lesson.frames(6, 5)]
    assert readings[3] == ["screen", *["absent"] * 7] and readings[-1] == ["absent"] * 8


@pytest.mark.parametrize("room", [ROOM, None])
def test_threads_change_no_result(model, room):
    one, three = Pipeline(model, room, 1), Pipeline(model, room, 3)
    for frame in Lesson(ROOM, improvised(ROOM, 8)).frames(6 if room else 0.6, 5):
        first, second = one.process(*frame), three.process(*frame)
        assert len(first.heads) >= 7
        np.testing.assert_equal(vars(first.heads), vars(second.heads))
        if room:
            np.testing.assert_equal(vars(first.seats), vars(second.seats))


def test_bench_reports_the_seats_tracked_and_every_stage(model, tmp_path, capsys):
    Lesson(ROOM).film(tmp_path / "lesson.mp4", 1.5, 10)
    (tmp_path / "room.yaml").write_text(ROOM.to_yaml())
    assert main(["bench", str(tmp_path / "lesson.mp4"), "--room", str(tmp_path / "room.yaml")]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["seats_tracked"], figures["frames"]) == (8, 5)
    assert {stage.name for stage in model.stages} < figures["stages_ms"].keys()


def test_heads_too_small_to_be_sought_alone_are_found_in_a_row_with_a_larger_one(model, photos):
    full = Pipeline(model).process(photos[0], 0).heads
    picture, noses = np.full((400, 900), 128, np.uint8), []
    for left, face_px in ((40, 21), (340, 16), (640, 16)):
        scale = face_px / full.face_px[0]
        small = cv2.resize(photos[0], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        small = small if small.ndim == 2 else cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
        top = round(150 - scale * full.nose[0, 1])
        picture[top:, left:][: small.shape[0], : small.shape[1]] = small
        noses.append((left + scale * full.nose[0, 0], 150))
    heads = Pipeline(model).process(picture, 0).heads
    assert np.nanmin(np.linalg.norm(heads.nose[:, None] - noses, axis=2), 0).max() < 4
