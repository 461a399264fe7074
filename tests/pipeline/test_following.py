"""A followed head against one that is found afresh, with the shipped model and with others."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from edgevision.demo.lesson import Lesson
from edgevision.demo.rooms import classroom
from edgevision.demo.script import Cue
from edgevision.pipeline import Pipeline
from edgevision.vision import fields as f
from edgevision.vision.model import Stage, load_model
from edgevision.vision.plan import ReadingPlan
from tests.support.forests import layout

ROOM = classroom(seats=8, size=(1280, 720))


@pytest.fixture(scope="module")
def model():
    return load_model(lean=True)


def frame_of(target):
    return Lesson(ROOM, [Cue(0, seat.id, target) for seat in ROOM.seats]).frame(0)


def settled_on(model, frame):
    pipeline = Pipeline(model, ROOM)
    for index in range(12):
        seats = pipeline.process(frame, index / 10).seats
    return pipeline, seats


@pytest.mark.parametrize("target", ["screen", "away", "desk"])
def test_a_sudden_turn_is_read_on_its_first_frame(model, target):
    pipeline, _ = settled_on(model, frame_of("whiteboard"))
    warm, cold = (
        pipeline.process(frame_of(target), 1.2).seats,
        settled_on(model, frame_of(target))[1],
    )
    apart = np.degrees(np.arccos(np.minimum((warm.facing * cold.facing).sum(1), 1)))
    assert np.median(apart) < 5
    assert not (apart > 20).any()  # two findings of one deep bow can differ nearly so much


def test_an_emptied_chair_has_no_pose_on_its_first_frame(model):
    pipeline, seats = settled_on(model, frame_of("screen"))
    assert not np.isnan(seats.yaw).any()
    assert np.isnan(pipeline.process(frame_of("absent"), 1.2).seats.yaw).all()


def test_a_nose_is_followed_between_findings(model):
    frame = frame_of("screen")
    pipeline, _ = settled_on(model, frame)
    start = pipeline.process(frame, 1.2).heads.nose
    for step in range(1, 12):
        moved = cv2.warpAffine(frame, np.array([[1.0, 0, step], [0, 1, 0]]), frame.shape[1::-1])
        noses = pipeline.process(moved, 1.2 + step / 30).heads.nose
        assert np.median(np.linalg.norm(noses - start - (step, 0), axis=1)) < 1.5


def test_a_model_that_reads_the_pose_while_finding_finds_on_every_frame(model):
    posed = max(i for i, stage in enumerate(model.read) if "yaw" in stage.layout["fields"]) + 1
    other = replace(model, find=model.find + model.read[:posed], read=model.read[posed:])
    pipeline, seats = settled_on(other, frame_of("screen"))
    before = pipeline.reader.seconds()[model.find[0].name]
    pipeline.process(frame_of("screen"), 1.11)
    assert pipeline.reader.seconds()[model.find[0].name] > before
    assert {seats.target_names[target] for target in seats.target} == {"screen"}


def test_what_lasts_follows_from_the_stages_fields():
    def stage(*fields, keep=0.0):
        return Stage("", layout(fields, keep=[keep] * len(fields)))

    outline, smile = stage("half_width", "ellipse_x"), stage("smile_odds")
    pose, pitch = stage("yaw", "face_x", "face_y"), stage("pitch", "yaw", keep=0.5)
    # Each of these shares a field with the one before, which runs on every frame.
    face, nose = stage("face_y", "nose_x"), stage("nose_y")
    plan = ReadingPlan((outline, pose, pitch, face, nose, smile))
    assert plan.every_frame == (pose, pitch, face, nose, smile) and plan.follows
    assert plan.lasting[f.ELLIPSE].all() and not plan.lasting[np.r_[f.NOSE, f.YAW]].any()
    assert plan.carried[f.YAW] and not plan.carried[[f.PITCH, f.SMILE_ODDS, f.HALF_WIDTH]].any()
