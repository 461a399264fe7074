import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgevision.seats.smiles import RestingMouths

SEAT, NOSE = {"A1": {"position": [4, 4]}}, (4, 4, 1.2)


@pytest.mark.parametrize("fps", [5, 30])
def test_a_mouth_that_curves_up_at_rest_is_no_smile_but_its_smile_is(a_class, fps):
    lesson = a_class(SEAT, fps)
    lesson.play(6, lesson.Student(NOSE, smile=1))
    settled = len(lesson.smiles["A1"])
    lesson.play(20, lesson.Student(NOSE, smile=1))
    assert lesson.smiles["A1"][settled - 1 :] == [0]
    assert lesson.reading.heads.smile[0] < 0.5
    lesson.play(1, lesson.Student(NOSE, smile=5))
    assert lesson.smiles["A1"][-1] == 1


def test_the_same_look_is_a_smile_on_a_mouth_that_rests_straight(a_class):
    lesson = a_class(SEAT)
    lesson.play(20, lesson.Student(NOSE, smile=-6))
    lesson.play(30, lesson.Student(NOSE, smile=1))
    assert lesson.smiles["A1"] == [0, 1]


def test_a_broad_smile_counts_however_long_it_lasts(a_class):
    lesson = a_class(SEAT, 2)
    lesson.play(300, lesson.Student(NOSE, smile=4))
    assert lesson.smiles["A1"] == [1]


def test_a_seat_that_empties_forgets_its_mouth(a_class):
    lesson = a_class(SEAT)
    lesson.play(30, lesson.Student(NOSE, smile=1))
    lesson.play(5)
    lesson.play(1, lesson.Student(NOSE, smile=-6))
    lesson.play(1, lesson.Student(NOSE, smile=1))
    assert lesson.smiles["A1"][-1] == 1


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 1) | st.just(np.nan), st.floats(0, 500)), max_size=40))
def test_no_history_makes_a_smile_likelier_or_an_unread_one_read(history):
    mouths, seconds = RestingMouths(1), 0
    for smile, pause in history:
        seconds += pause
        (given,) = mouths.discount(np.array([smile]), seconds)
        assert np.isnan(given) if np.isnan(smile) else smile / 21 <= given <= smile + 1e-12
