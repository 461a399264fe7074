import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgevision.training import portraits, turning
from edgevision.training.bust import LANDMARKS
from edgevision.training.datasets import derive_head
from edgevision.vision import fields as f

Y, X = np.mgrid[: portraits.SIDE, : portraits.SIDE] + 0.5
WALL = 255


def a_portrait(yaw=0, pitch=0, roll=0):
    """A dark person before a white wall, with a bright spot on the tip of the nose."""
    truth = f.blank(1)[0]
    truth[f.FACE], truth[f.FACE_SIZE] = portraits.CENTRE, portraits.FACE_PX
    truth[[f.YAW, f.PITCH, f.ROLL, f.SMILE_ODDS]] = yaw, pitch, roll, 0.9
    truth[[f.HEAD_ODDS, f.FACE_ODDS]] = 1
    marks = 0.29 * (LANDMARKS - (0, 24, 50)) @ turning._axes(truth)[:2].T + portraits.CENTRE
    truth[f.EYES], truth[f.NOSE], truth[f.MOUTH] = marks
    derive_head(truth)
    (x, y), (nose_x, nose_y) = truth[f.HEAD], truth[f.NOSE]
    person = (np.hypot((X - x) / 42, (Y - y) / 46) < 1) | (Y > 105)
    image = np.where(person, 30 + 170 * np.exp(-((X - nose_x) ** 2 + (Y - nose_y) ** 2) / 6), WALL)
    whole = (0, 0, portraits.SIDE, portraits.SIDE)
    return portraits.Portrait(image.astype(np.uint8), truth, whole, 48, 255 * np.uint8(person))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.floats(-55, 55), st.floats(-25, 25), st.floats(-25, 25), st.integers(0, 1000))
def test_a_new_view_has_its_nose_where_its_label_says_and_none_of_the_wall(yaw, pitch, roll, seed):
    view = turning.turned(a_portrait(yaw, pitch, roll), np.random.default_rng(seed))
    shown = view.image * (view.matte > 128)
    assert shown.max() < 210
    assert view.matte[tuple(view.truth[f.HEAD][::-1].astype(int))] == 255
    if view.truth[f.YAW] < 80:  # further round, the tip is on the outline
        from_nose = np.hypot(X - view.truth[f.NOSE][0], Y - view.truth[f.NOSE][1])
        on_face = shown[from_nose < 30].max()
        assert on_face > 50 and shown[from_nose < 3].max() > 0.8 * on_face  # in profile, a smear


@pytest.fixture(scope="module")
def views():
    rng = np.random.default_rng(0)
    return np.array([turning.turned(a_portrait(20), rng).truth for _ in range(150)])


def test_new_views_reach_profiles_bowed_heads_and_backs(views):
    assert np.nanmax(views[:, f.YAW]) > 85
    assert np.nanmin(views[:, f.PITCH]) < -40
    assert (views[:, f.FACE_ODDS] == 0).sum() > 5


def test_a_smile_stays_with_its_face_and_a_head_without_one_has_no_pose(views):
    level = abs(views[:, f.PITCH]) < 20
    assert np.nanmax(abs(views[level, f.SMILE_ODDS] - 0.9)) < 1e-6
    assert np.isnan(views[views[:, f.FACE_ODDS] == 0][:, f.OF_FACE]).all()
