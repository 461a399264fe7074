"""The drawn class shows what its script says, in any room."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from edgevision.config.room import MAX_SEATS, Room, parse_room
from edgevision.demo import atlas, head
from edgevision.demo.lesson import Lesson
from edgevision.demo.rooms import classroom
from edgevision.demo.script import Cue, improvised
from edgevision.seats.attention import Targets
from edgevision.training.average_faces import PEOPLE, choose

WIDE_CORNER_ROOM = {
    "camera": {
        **{"image_size": [640, 360], "horizontal_fov": 102, "distortion": [-0.1, 0.02]},
        **{"position": [0.3, 0.2, 2.6], "look_at": [3, 3.5, 1.2]},
    },
    "seats": [{"id": f"S{x}{y}", "position": [x, y]} for x in (1, 3, 5) for y in (3, 5)],
    "targets": [{"id": "side", "corners": [[0, 1, 1], [0, 2.5, 2]]}],
}


def facing(lesson, target):
    camera = lesson.layout.camera
    return camera.facing(camera.rays(lesson.layout.seat_pixels), *lesson.poses(target).T)


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(st.integers(1, 40) | st.sampled_from([100, 300, MAX_SEATS]))
def test_each_pose_meets_its_own_target_and_no_other(seats):
    room = classroom(seats, (320, 180))
    assert len(room.seats) == seats
    assert parse_room(room.to_yaml().encode()) == room
    lesson = Lesson(room, [])
    noses, targets = lesson.layout.seat_positions, Targets(lesson.layout.target_corners)
    targets.see_from(noses)
    for index, name in enumerate([*lesson.layout.target_ids, "desk", "away"]):
        met = targets.chances(facing(lesson, name)).T > 0.5
        assert (met == (np.arange(2) == index)).all(), name
    assert (facing(lesson, "desk")[:, 2] < -0.45).all()


def test_a_wide_bent_lens_in_a_corner_has_each_head_at_its_seat():
    room = Room.model_validate(WIDE_CORNER_ROOM)
    lesson = Lesson(room, [Cue(0, seat.id, "side") for seat in room.seats])
    wanted = (0, 1.75, 1.5) - lesson.layout.seat_positions
    assert_allclose(np.cross(facing(lesson, "side"), wanted), 0, atol=0.01)
    changed = (lesson.frame(0) != Lesson(room, []).frame(0)).any(2)
    x, y = lesson.layout.seat_pixels.astype(int).T
    assert changed[y, x].all()
    assert changed.mean() < 0.15


def test_the_truth_and_the_picture_follow_the_cues():
    room = classroom(1, (320, 180))
    cues = [Cue(1, "A1", "screen"), Cue(2, "A1", "screen", True), Cue(3, "A1", "absent")]
    lesson = Lesson(room, reversed(cues))
    assert [lesson.truth(seconds)["A1"] for seconds in (1, 2.9, 99)] == cues
    assert lesson.truth(0.9)["A1"].target == "absent"
    unsmiling = Lesson(room, cues[:1])
    assert_array_equal(lesson.frame(1.5), unsmiling.frame(1.5))
    assert (lesson.frame(2.5) != unsmiling.frame(2.5)).any()
    assert_array_equal(lesson.frame(3.5), Lesson(room, []).frame(3.5))


def test_an_improvised_script_seats_everyone_and_leaves_time_to_read_each_cue():
    room = classroom(12)
    cues = improvised(room, 60)
    assert cues == improvised(room, 60) != improvised(room, 60, seed=1)
    assert {cue.target for cue in cues} == {"whiteboard", "screen", "desk", "away"}
    for seat in room.seats:
        times = [cue.seconds for cue in cues if cue.seat == seat.id]
        assert times[0] == 0
        assert np.diff([*times, 60]).min() >= 2


@pytest.mark.parametrize("yaw", [-90, -60, 0, 60, 90])
@pytest.mark.parametrize("pitch", [-60, 0, 15])
def test_a_head_fits_its_sprite(yaw, pitch):
    alpha = head.draw_head(head.Appearance(0, (0, 0, 0), True, 0.1), yaw, pitch, False)[..., 3]
    assert alpha.max() == 255
    assert alpha[[0, -1]].max() == alpha[:, [0, -1]].max() == 0


def test_an_average_is_of_dozens_of_different_faces_with_the_wanted_mean_pose():
    poses = np.random.default_rng(0).normal((0, -5), (25, 12), (4000, 2))
    chosen = choose(poses, np.zeros(len(poses)), np.array([30, -24]))
    faces = np.maximum(chosen, ~chosen)
    assert len(set(faces)) == PEOPLE >= 36
    poses[faces[chosen < 0], 0] *= -1
    assert_allclose(poses[faces].mean(0), [30, -24], atol=1)
    assert atlas.PATH.stat().st_size < 500_000
