from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edgevision.vision import fields as f

LEFT, RIGHT = (2.7, 0, 1.6), (5.3, 0, 1.6)
ONE = {"A1": {"position": [4, 4]}}
PAIR = {"A1": {"position": [4, 4]}, "A2": {"position": [4.55, 4]}}
NOSE = (4, 4, 1.2)


@settings(derandomize=True, max_examples=30, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(st.floats(3.4, 5.2), st.floats(3.6, 5.2), st.floats(1, 1.4)), max_size=5))
def test_one_head_never_serves_two_seats(a_class, noses):
    lesson = a_class(PAIR | {"B1": {"position": [4, 4.8]}, "B2": {"position": [4.55, 4.8]}})
    for _ in range(5):
        lesson.play(0.1, *map(lesson.Student, noses))
        places = [tuple(nose) for nose in lesson.reading.heads.nose]
        assert len(set(places)) == len(places) == np.count_nonzero(lesson.reading.seats.head >= 0)


def test_a_student_who_leans_toward_an_empty_seat_keeps_their_own(a_class):
    lesson = a_class(PAIR)
    for x in np.linspace(4, 4.3, 10):
        lesson.play(0.3, lesson.Student((x, 4, 1.2)))
    assert lesson.changes == {"A1": ["left"], "A2": ["absent"]}


def test_a_tall_student_does_not_take_the_seat_behind(a_class):
    lesson = a_class({"front": {"position": [4, 5]}, "back": {"position": [4, 6.2]}})
    students = lesson.Student((4, 5, 1.36), LEFT), lesson.Student((4, 6.2, 1.32), RIGHT)
    assert lesson.play(1, *students) == {"front": "left", "back": "right"}


def test_someone_walking_past_does_not_push_a_student_into_the_seat_behind(a_class):
    lesson = a_class({"front": {"position": [4, 5]}, "back": {"position": [4, 6.2]}})
    tall = lesson.Student((4, 5, 1.35))
    lesson.play(2, tall)
    for x in np.arange(4.15, 5, 0.005):
        lesson.play(0.1, tall, lesson.Student((x, 5, 1.4), RIGHT))
    assert lesson.changes["front"] == ["left"]


def test_an_excluded_student_is_never_read_or_taken_for_a_neighbour(a_class):
    lesson = a_class(PAIR | {"A2": {"position": [4.55, 4], "excluded": True}})
    assert lesson.play(5, lesson.Student((4.3, 4, 1.2))) == {"A1": "absent"}
    assert lesson.reader.was_read == [] and len(lesson.reading.heads) == 0


def test_a_vacated_seat_is_unknown_and_then_absent(a_class):
    lesson = a_class(ONE)
    lesson.play(2, lesson.Student(NOSE, smile=4))
    assert lesson.play(1) == {"A1": "unknown"}
    assert lesson.play(3.5) == {"A1": "absent"}
    assert lesson.smiles["A1"] == [1, -1]
    assert lesson.play(1, lesson.Student(NOSE, RIGHT)) == {"A1": "right"}


def test_a_student_who_bows_reads_desk_and_one_who_turns_round_stays_present(a_class):
    lesson = a_class(ONE)
    lesson.play(2, lesson.Student(NOSE))
    assert lesson.play(10, lesson.Student(NOSE, None, odds=-1)) == {"A1": "unknown"}
    for height in np.linspace(1.2, 1.05, 5):
        lesson.play(0.1, lesson.Student((4, 4, height), None, odds=-1))
    assert lesson.play(10, lesson.Student((4, 4, 1.05), None, odds=-1)) == {"A1": "desk"}
    assert "absent" not in lesson.changes["A1"]


def test_something_that_only_looks_a_little_like_a_head_is_not_a_student(a_class):
    lesson = a_class(ONE)
    lesson.play(5, lesson.Student(NOSE, None, odds=-1))
    assert lesson.changes == {"A1": ["absent"]}


@pytest.mark.parametrize("step", [0.03, 0.07, 0.12])
def test_someone_walking_past_an_empty_seat_is_not_a_student(a_class, step):
    lesson = a_class(ONE)
    lesson.play(1)
    for x in np.arange(3, 5, step):
        lesson.play(0.1, lesson.Student((x, 4, 1.25)))
    lesson.play(6)
    assert lesson.changes == {"A1": ["absent"]}


def test_a_head_that_is_hard_to_see_is_a_student_only_while_it_stirs(a_class):
    lesson = a_class(ONE)
    lesson.play(2, lesson.Student(NOSE))
    assert lesson.play(20, lesson.Student(NOSE, None, odds=-4)) == {"A1": "unknown"}
    assert lesson.changes == {"A1": ["left", "unknown"]}
    assert lesson.play(4.5, lesson.Student(NOSE, None, odds=-4, stirs=False)) == {"A1": "absent"}


def test_a_followed_head_that_slips_onto_the_chair_is_given_up(a_class):
    lesson = a_class(ONE)
    lesson.play(2, lesson.Student(NOSE))
    assert lesson.play(4.5, lesson.Student(NOSE, None, odds=-1, stirs=False)) == {"A1": "absent"}


def test_a_body_that_stirs_behind_a_vacated_seat_does_not_fill_it(a_class):
    lesson = a_class(ONE)
    lesson.play(2, lesson.Student(NOSE))
    assert lesson.play(4.5, lesson.Student(NOSE, None, odds=-7)) == {"A1": "absent"}


def test_a_coat_that_looks_like_a_head_is_not_a_student(a_class):
    lesson = a_class(ONE)
    lesson.play(1)
    lesson.play(10, lesson.Student(NOSE, None, odds=3, stirs=False))
    assert lesson.changes == {"A1": ["absent"]}
    assert lesson.play(1, lesson.Student(NOSE, None, odds=3)) == {"A1": "unknown"}


def test_hair_that_looks_like_a_faint_face_meets_no_target(a_class):
    lesson = a_class(ONE)
    lesson.play(2, lesson.Student(NOSE, odds=10))
    lesson.play(0.3, lesson.Student(NOSE, (0, 3.5, 1.2), odds=10))
    assert lesson.play(5, lesson.Student(NOSE, RIGHT, odds=2)) == {"A1": "away"}
    assert lesson.play(1, lesson.Student(NOSE, RIGHT, odds=10)) == {"A1": "right"}
    for height in np.linspace(1.2, 1.05, 5):
        lesson.play(0.1, lesson.Student((4, 4, height), RIGHT, odds=2))
    assert lesson.play(5, lesson.Student((4, 4, 1.05), RIGHT, odds=2)) == {"A1": "desk"}


def test_a_covered_lens_is_not_an_empty_room(a_class):
    assert a_class(ONE).play(6, frame=np.full((1080, 1920), 9, np.uint8)) == {"A1": "unknown"}


def test_searching_is_spread_over_the_frames(a_class):
    lesson = a_class({f"S{i}": {"position": [2 + i % 6 * 0.7, 4 + i // 6]} for i in range(30)})
    lesson.play(2)
    assert lesson.reader.searched[0] == 30 and max(lesson.reader.searched[1:]) <= 9


def test_a_seat_learns_where_a_small_child_rests_but_not_where_they_look(a_class):
    lesson, low = a_class(ONE, fps=5), (4, 4, 1.05)
    lesson.play(90, lesson.Student(low, (0, 3, 1.2)))
    assert lesson.changes == {"A1": ["away"]}
    assert abs(lesson.reading.seats.nose_position[0, 2] - 1.05) < 0.03
    assert lesson.play(2, lesson.Student(low, None)) == {"A1": "unknown"}  # turned round, not bowed

    lesson.pipeline.set_room(lesson.room_of({"A1": {"position": [4.05, 4]}}))
    assert lesson.play(2, lesson.Student(low, None)) == {"A1": "desk"}  # a moved seat starts afresh


def test_a_new_room_keeps_the_state_of_seats_that_stay(a_class):
    lesson = a_class(ONE)
    lesson.play(2, lesson.Student(NOSE, RIGHT, smile=4))
    targets = {"new": [[0, 1, 1], [0, 3, 2]], "right": [[4, 0, 0.9], [6.6, 0, 2.3]]}
    lesson.pipeline.set_room(
        lesson.room_of({"A0": {"position": [3, 4]}} | ONE, targets, revision=2)
    )
    assert lesson.play(0.2) == {"A0": "absent", "A1": "right"}
    assert lesson.smiles["A1"] == [1]


def test_a_hooded_student_stays_present_when_the_seat_tries_another_head_first(a_class):
    lesson = a_class(ONE)
    lesson.play(2, lesson.Student(NOSE))
    hooded = lesson.Student(NOSE, None, odds=-4, stirs=False)
    lesson.play(0.1, replace(hooded, stirs=True))
    lesson.play(0.4, hooded, lesson.Student((4.2, 4, 1.35), odds=1, stirs=False))
    lesson.play(0.6, hooded, lesson.Student((4.2, 4, 1.35), None, odds=-9))
    assert lesson.play(20, replace(hooded, stirs=True)) == {"A1": "unknown"}
    assert "absent" not in lesson.changes["A1"]


def test_a_faceless_head_that_has_swayed_may_hold_still_but_not_leave_unnoticed(a_class):
    lesson = a_class(ONE)
    reader, changes = lesson.reader, lesson.reader.follow

    def follow(rows, glimpses):
        """A sway moves the picture and does not change it."""
        if len(reader.truth):
            rows[~np.isnan(rows[:, f.HEAD_SIZE]), f.HEAD] = reader.truth[0, f.HEAD]
        return changes(rows, glimpses) + (glimpses != reader.glimpse(rows)).any(1)

    reader.follow = follow
    lesson.play(2, lesson.Student(NOSE))
    for step in range(8):
        hair = lesson.Student((4 + 0.005 * (step % 2), 4, 1.2), None, odds=-1, stirs=False)
        lesson.play(0.6, hair)
    assert lesson.play(15, hair) == {"A1": "unknown"}
    assert "absent" not in lesson.changes["A1"]
    assert lesson.play(4.5) == {"A1": "absent"}


def test_someone_who_passes_a_seat_that_was_just_left_does_not_keep_it_taken(a_class):
    lesson = a_class(ONE)
    lesson.play(2, lesson.Student(NOSE))
    lesson.play(2)
    for x in np.arange(3.6, 4.4, 0.08):
        lesson.play(0.1, lesson.Student((x, 4, 1.4), stirs=False))
    assert lesson.play(1.8) == {"A1": "absent"}


def test_someone_who_passes_behind_a_hooded_student_does_not_take_the_seat(a_class):
    lesson, hooded = a_class(ONE), a_class.Student(NOSE, None, odds=-4)
    lesson.play(2, lesson.Student(NOSE))
    lesson.play(2, hooded)
    for x in np.arange(3.3, 4.7, 0.04):
        lesson.play(0.1, hooded, lesson.Student((x, 4, 1.45), RIGHT))
    assert lesson.play(8, hooded) == {"A1": "unknown"}
    assert lesson.changes == {"A1": ["left", "unknown"]}
