import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgevision.seats.attention import Targets
from edgevision.seats.smiles import HIGHEST_BAR

SEAT = {"A1": {"position": [5, 4]}}
NOSE = (5, 4, 1.2)
LEFT, RIGHT = (2.7, 0, 1.6), (5.3, 0, 1.6)


@pytest.mark.parametrize(
    ("spot", "target"),
    [
        (LEFT, "left"),
        (RIGHT, "right"),
        ((8, 3.5, 1.5), "side"),
        ((5, 3.6, 0.75), "desk"),
        ((0, 3, 1.3), "away"),
        ((4, 0.2, 3.6), "away"),
    ],
)
def test_a_seat_reads_the_target_that_its_head_faces(a_class, spot, target):
    lesson = a_class(SEAT)
    assert lesson.play(1, lesson.Student(NOSE, spot)) == {"A1": target}
    assert lesson.reading.seats.confidence[0] > 0.7


@pytest.mark.parametrize("fps", [5, 8, 15, 30])
def test_a_real_change_shows_once_and_within_a_second(a_class, fps):
    lesson = a_class(SEAT, fps)
    lesson.play(4, lesson.Student(NOSE, LEFT, noise=2))
    assert lesson.play(1, lesson.Student(NOSE, RIGHT, smile=3, noise=2)) == {"A1": "right"}
    assert lesson.smiles["A1"] == [0, 1]
    lesson.play(1, lesson.Student(NOSE, LEFT, noise=2))
    assert lesson.changes["A1"] == ["left", "right", "left"]
    assert lesson.smiles["A1"] == [0, 1, 0]


@pytest.mark.parametrize("fps", [5, 30])
def test_holding_still_on_the_edge_between_two_states_causes_no_events(a_class, fps):
    lesson = a_class(SEAT, fps)
    student = a_class.Student(NOSE, (4, 0, 1.6), smile=HIGHEST_BAR, noise=2)
    lesson.play(6, student)
    before = len(lesson.changes["A1"]), len(lesson.smiles["A1"])
    lesson.play(900 / fps, student)
    assert (len(lesson.changes["A1"]), len(lesson.smiles["A1"])) == before


def test_a_glance_or_a_missed_frame_is_no_event(a_class):
    lesson = a_class(SEAT)
    for students in ([lesson.Student(NOSE, RIGHT, smile=4)], []):
        lesson.play(2, lesson.Student(NOSE, LEFT))
        lesson.play(0.1, *students)
    lesson.play(2, lesson.Student(NOSE, LEFT))
    assert (lesson.changes, lesson.smiles) == ({"A1": ["left"]}, {"A1": [0]})


def test_a_student_who_keeps_turning_is_not_left_on_the_old_target(a_class):
    lesson = a_class(SEAT)
    lesson.play(2, lesson.Student(NOSE, LEFT))
    for spot in [RIGHT, (8, 3.5, 1.5)] * 3:
        state = lesson.play(0.3, lesson.Student(NOSE, spot))
    assert state["A1"] in ("right", "side")


def test_a_seats_correction_turns_its_ray(a_class):
    lesson = a_class({"A1": {"position": [5, 4], "correction": [30, 0]}})
    assert lesson.play(1, lesson.Student(NOSE, LEFT)) == {"A1": "right"}


def test_a_room_without_targets_has_desk_and_away(a_class):
    lesson = a_class(SEAT)
    lesson.pipeline.set_room(lesson.room_of(SEAT, targets={}))
    assert lesson.play(1, lesson.Student(NOSE, LEFT)) == {"A1": "away"}


@settings(derandomize=True, max_examples=150, deadline=None)
@given(*(st.floats(*span) for span in ((0, 6.28), (1.5, 4), (-1, 1), (0.25, 0.75), (0.3, 0.7))))
def test_a_ray_at_a_target_on_any_wall_hits_it_and_its_reverse_does_not(wall, far, aside, u, v):
    along, out = (
        np.array([np.cos(wall), np.sin(wall), 0]),
        np.array([-np.sin(wall), np.cos(wall), 0]),
    )
    first, second = -1.5 * along + [0, 0, 0.6], 1.5 * along + [0, 0, 2.4]
    nose = far * out + aside * along + [0, 0, 1.2]
    spot = np.r_[first[:2] + u * (second - first)[:2], 0.6 + 1.8 * v]
    ray = (spot - nose) / np.linalg.norm(spot - nose)
    for corners in ([first, second], [second, first]):
        targets = Targets(np.array([corners]))
        targets.see_from(np.array([nose] * 2))
        ((hit, back),) = targets.chances(np.array([ray, -ray]))
        assert hit > 0.85 and back < 0.01


def test_without_the_prior_state_each_frame_decides(a_class):
    lesson = a_class(SEAT, prior_state=False)
    for spot in (LEFT, LEFT, RIGHT, LEFT):
        lesson.play(0.1, lesson.Student(NOSE, spot))
    assert lesson.changes["A1"] == ["left", "right", "left"]
