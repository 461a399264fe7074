"""A crop's coordinates, branches and each kind of vote, with forests whose answers are known."""

import numpy as np
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from edgevision import _core
from edgevision.vision import fields as f
from edgevision.vision.model import Forest, Stage
from tests.support import forests
from tests.support.forests import constant_forest, layout, random_heads, run, seeded

BLANK = np.zeros((8, 8), np.uint8)
GRID = [[x, y] for y in range(0, 16, 2) for x in range(0, 16, 2)]
ELLIPSE = ["ellipse_x", "ellipse_y", "half_width", "half_height"]


def vote(answers, fields, head=(), **changes):
    """The head, at (48, 48) and of size 48, after each patch has given its row of `answers`.

    The picture spells each patch's number in its top row of cells, which one tree reads.
    """
    shape = layout(fields, size=96, patch=6, patches=(3 * np.array(GRID)).tolist(), **changes)
    image, index = np.zeros((96, 96), np.uint8), np.arange(shape["patch"] ** 2 * _core.CHANNELS)
    log_grey = index.reshape(6, _core.CHANNELS, 6)[:, forests.LOG_GREY]
    for number, (x, y) in enumerate(shape["patches"]):
        bits = 255 * (number >> np.arange(5, -1, -1) & 1)
        image[2 * y : 2 * y + 2, 2 * x : 2 * x + 12] = bits.repeat(2)
    tests = np.array([[[log_grey[0, bit], log_grey[2, 0], 50] for bit in range(6)]], np.int32)
    answers = np.asarray(answers, float)
    step = np.maximum(abs(answers).max(0), 1e-9) / 120
    leaves = np.zeros((1, answers.shape[1], 64), np.int8)
    leaves[0, :, : len(answers)] = np.rint(answers / step).T
    stage = Stage("", shape, (Forest(1, tests, leaves, step.tolist(), [0.0] * len(step)),))
    heads = f.placed(np.array([[48, 48]]), np.array([48]))
    for name, value in dict(head).items():
        heads[0, f.COLUMN[name]] = value
    return run(stage, image, heads)[0, [f.COLUMN[name] for name in fields]]


def grid_centres():
    """In pixels."""
    return 6 * np.array(GRID) + 6.0


@seeded(60, anchor=st.sampled_from(["head", "face", "mouth"]), keep=st.booleans())
def test_what_is_read_through_a_view_is_written_back_the_same(rng, anchor, keep):
    fields = _core.FIELDS[:14] if rng.random() < 0.5 else _core.FIELDS[12:]
    framing = {"anchor": anchor, "unit": rng.choice(["head_size", "face_size"])}
    shape = forests.random_layout(rng, fields, keep=[float(keep)] * len(fields), **framing)
    head, other, columns = random_heads(rng, 1), random_heads(rng, 1), [*map(f.COLUMN.get, fields)]
    local = Stage("", shape).core.in_view(head, other)[0, columns]
    stage = Stage("", shape, (constant_forest(local * (not keep)),))
    expected = head.copy()
    expected[:, columns] = (head if keep else other)[:, columns]
    assert_allclose(run(stage, BLANK, head), expected, atol=2e-3)


def test_a_view_is_upright_in_units_and_turned_to_the_right():
    head = f.placed(np.array([[100, 50]]), np.array([20]))
    head[0, [f.ROLL, f.YAW, f.PITCH]] = 90, 0, 30  # on its side, so the picture's up is its left
    head[0, f.NOSE], head[0, f.FACE_SIZE] = (90, 45), 10
    local = Stage("", layout(upright=True, mirror=True)).core.in_view(head, head)[0]
    read = local[np.r_[f.NOSE, f.YAW, f.PITCH, f.ROLL, f.FACE_SIZE]]
    assert_allclose(read, [0.25, 0.5, 30, 0, 0, np.log(0.5)], atol=1e-5)


def test_a_head_takes_the_first_branch_that_holds_or_none():
    branches = (
        constant_forest([1], yaw=(0, 30), face_odds=(0, 9)),
        constant_forest([2], yaw=(0, 60)),
    )
    heads = f.placed(np.zeros((6, 2)), np.full(6, 20))
    heads[:, f.YAW], heads[:, f.PITCH] = [10, -10, 10, -45, 70, np.nan], 0
    heads[:, f.FACE_ODDS] = [0, 1, 9, 1, 1, 1]
    read = run(Stage("", layout(mirror=True), branches), BLANK, heads)
    assert_array_equal(read[:, f.HEAD_ODDS], [1, 1, 2, 2, np.nan, np.nan])


def test_a_vote_is_mixed_with_the_earlier_value():
    mixed = vote(np.full((64, 1), 3), ["head_odds"], {"head_odds": 8}, keep=[0.25], gain=[2])
    assert_allclose(mixed, [8], 1e-6)


def test_half_a_direction_leaves_the_other_half():
    stage = Stage("", layout(["pitch"]), (constant_forest([-20]),))
    heads = f.placed(np.zeros((2, 2)), np.full(2, 20))
    heads[0, [f.YAW, f.PITCH]] = 35, 5
    assert_allclose(run(stage, BLANK, heads)[:, [f.YAW, f.PITCH]], [[35, -20], [0, -20]], atol=1e-4)


@seeded(15, half=st.sampled_from([1, 15, 30, 200]))
def test_only_patches_inside_the_contour_count_unless_there_are_none(rng, half):
    answers = rng.integers(-120, 121, (64, 1))
    answers[0] = 120
    inside = np.linalg.norm((grid_centres() - (50, 44)) / (half, 1.3 * half), axis=1) <= 1
    contour = dict(zip(ELLIPSE, (50, 44, half, 1.3 * half), strict=True))
    expected = answers[inside if inside.any() else ...].mean()
    assert_allclose(vote(answers, ["head_odds"], contour), [expected], atol=0.01)


@seeded(15)
def test_the_class_with_the_greatest_mean_probability_wins(rng):
    answers, centres = rng.integers(0, 121, (64, 5)), [-80, -45, 0, 45, 80]
    answers[0] = 120
    expected = centres[answers.sum(0).argmax()]
    assert_allclose(vote(answers, ["yaw"], vote="class", settings=centres), [expected], atol=1e-4)


@seeded(10)
def test_the_mode_ignores_a_stray_minority_and_patches_without_weight(rng):
    nose = rng.uniform(35, 60, 2)
    answers = np.c_[(nose - grid_centres()) / 48, rng.normal(20, 1, 64), np.ones(64)]
    answers[:8, :3] += 0.9, -0.9, 60
    answers[40:] = 0
    fields, bandwidths = ["nose_x", "nose_y", "roll"], [0.1, 0.1, 8]
    mode = vote(answers, fields, vote="mode", settings=bandwidths)
    assert_allclose(mode, [*nose, 20], atol=1)


@seeded(10)
def test_neighbours_votes_are_averaged_by_weight_before_the_mode_is_sought(rng):
    answers = rng.integers((-120, 1), 121, (64, 2))
    answers[0] = 120
    mode = vote(answers, ["head_odds"], vote="mode", settings=[1], neighbours=64)
    assert_allclose(mode, [answers[:, 0].sum() / answers[:, 1].sum()], atol=1e-3)


@seeded(15)
def test_the_contour_is_the_ellipse_that_the_patches_describe(rng):
    centre, half = rng.uniform(43, 53, 2), rng.uniform((19, 24), (25, 31))
    radius = np.linalg.norm((grid_centres() - centre) / half, axis=1)
    inside = (1 - radius) * np.sqrt(half.prod()) / 48
    inside[abs(inside) > 0.3] *= 1.7  # far patches misjudge, and must be gated out
    found = vote(np.c_[inside > 0, inside], ELLIPSE, vote="contour", settings=[0.25, 0.44, 0.565])
    assert_allclose(found, [*centre, *half], atol=1)  # the typical head pulls a little


@pytest.mark.parametrize(
    ("earlier", "probability", "expected"),
    [(np.nan, 0.2, 0.2), (0, 0.5, 0.75), (-30, 0, 1e-4), (0, 1.5, 1 - 1e-4)],
)
def test_either_stage_may_say_yes(earlier, probability, expected):
    answers = np.full((64, 1), probability)
    odds = vote(answers, ["smile_odds"], {"smile_odds": earlier}, vote="either")
    assert_allclose(f.probability(odds.astype(float)), [expected], 1e-4)
