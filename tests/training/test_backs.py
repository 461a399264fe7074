import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from edgevision.training.backs import from_behind
from edgevision.vision import fields as f
from tests.training.test_turning import WALL, X, Y, a_portrait

CLOTH = np.full(X.shape, 90, np.uint8)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.floats(-39, 39), st.floats(-24, 24), st.integers(0, 1000))
def test_a_back_is_a_head_with_no_face_where_its_label_says(yaw, pitch, seed):
    front = a_portrait(yaw, pitch)
    blank = a_portrait(yaw, pitch)
    blank.image[blank.image < WALL] = 30
    back, other = (from_behind(p, CLOTH, np.random.default_rng(seed)) for p in (front, blank))

    assert (back.truth[f.HEAD_ODDS], back.truth[f.FACE_ODDS]) == (1, 0)
    assert np.isnan(back.truth[f.OF_FACE]).all()
    x, y = back.truth[f.HEAD]
    middle = np.hypot(X - x, Y - y + 10) < 15
    assert back.matte[middle].min() == 255
    assert back.matte[:20].max() == 0
    assert abs(back.image[middle].astype(int) - other.image[middle]).max() < 10  # no nose shows
