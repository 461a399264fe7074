"""The vector walker against the plain one, and the plain one against Python."""

import dataclasses

import numpy as np
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from edgevision import _core
from edgevision.vision import fields as f
from edgevision.vision.model import Stage
from tests.support import forests
from tests.support.forests import picture, random_heads, run, seeded

ODDS = ["head_odds", "face_odds", "mouth_odds", "smile_odds"]


@pytest.mark.parametrize("depth", [4, 5, 6])
@pytest.mark.parametrize("outputs", range(1, 17))
def test_the_vector_walker_equals_the_plain_one(depth, outputs):
    rng = np.random.default_rng([depth, outputs])
    # A stage has up to 15 fields, and the mode's weight is a 16th output.
    vote = {"vote": "mode", "settings": [0.05] * 15} if outputs == 16 else {}
    layout = forests.random_layout(rng, _core.FIELDS[-min(outputs, 15) :], **vote)
    forest = forests.oblivious_forest(rng, layout, rng.choice([1, 7, 257, 300]), depth, outputs)
    if vote:
        forest.bias[-1] = 4.0  # votes are divided by their weight
    stage, image = Stage("", layout, (forest,)), picture(rng)
    for lanes in (outputs, 16 + (3 * outputs + depth) % 17):
        heads = random_heads(rng, lanes)
        vector = run(stage, image, heads)
        assert_array_equal(vector, run(stage, image, heads, plain=True))
        assert np.isfinite(vector).all()
        assert (vector != heads).any(1).all()


@pytest.mark.parametrize("leaf", [-128, 127])
def test_sums_of_extreme_leaves_do_not_overflow(leaf):
    rng, layout = np.random.default_rng(0), forests.layout()
    forest = forests.oblivious_forest(rng, layout, trees=1025)
    forest.leaves[:] = leaf
    heads = run(Stage("", layout, (forest,)), picture(rng), random_heads(rng, 16))
    assert_array_equal(heads[:, f.HEAD_ODDS], 1025 * leaf * forest.step[0])


@seeded(30, ordinary=st.booleans(), outputs=st.integers(1, 4), depth=st.integers(4, 6))
def test_a_stage_gives_the_mean_of_its_patches_leaves(rng, ordinary, outputs, depth):
    layout = forests.random_layout(rng, ODDS[:outputs])
    if ordinary:
        forest = forests.ordinary_forest(rng, layout, outputs=outputs)
    else:
        forest = forests.oblivious_forest(rng, layout, depth=depth, outputs=outputs)
    forest.bias = rng.normal(size=outputs).tolist()
    stage, image, heads = Stage("", layout, (forest,)), picture(rng), random_heads(rng, 3)
    heads[:, f.HALF_WIDTH] = np.nan  # with no contour, every patch votes
    patches = [forests.features(stage, image, heads, p) for p in range(len(layout["patches"]))]
    expected = np.mean([[forests.walk(forest, head.ravel()) for head in p] for p in patches], 0)
    read = run(stage, image, heads, plain=True)[:, f.HEAD_ODDS :][:, :outputs]
    assert_allclose(read, expected, atol=1e-6)


@seeded(
    25,
    depth=st.integers(4, 6),
    places=st.sampled_from([(1, 1), (15, 2), (16, 1), (17, 5), (40, 9), (215, 2), (3, 99)]),
    share=st.sampled_from([0.0, 0.3, 0.6]),
)
def test_the_rejecting_scan_agrees_with_the_plain_walk(rng, depth, places, share):
    # A crop pixel is an image pixel, and no feature sees past its patch, so the two read one thing.
    layout = forests.layout(patch=8, patches=[[4, 4]], rectangles=[[1, 1], [2, 2]])
    allowed = forests.meaningful(layout) & (np.arange(_core.CHANNELS) == forests.LOG_GREY)[:, None]
    forest = forests.oblivious_forest(rng, layout, 12, depth, allowed=allowed)
    image = picture(rng, 2 * places[0] + 8, 2 * places[1] + 8)
    centres = 4 + 2 * np.indices(places).reshape(2, -1).T
    heads = f.placed(centres, np.full(len(centres), 16))

    floors, alive = [], np.ones(len(heads), bool)
    for trees in range(_core.TREES_PER_FLOOR, 13, _core.TREES_PER_FLOOR):
        first = {"trees": trees, "tests": forest.tests[:trees], "leaves": forest.leaves[:trees]}
        walked = run(Stage("", layout, (dataclasses.replace(forest, **first),)), image, heads, True)
        sums = walked[:, f.HEAD_ODDS] / forest.step[0]
        floors.append(int(np.quantile(sums, share, method="lower")) - (share == 0))
        alive &= sums > floors[-1]
    expected = walked[alive][_core.best_apart(walked[alive], 0.3, 1.5)]

    window = np.array([[*centres[0], *centres[-1], 16, 16]], np.float32)
    found = forests.showing(image).scan(Stage("", layout, (forest,), tuple(floors)).core, window)
    assert_array_equal(found[:, :4], expected[:, np.r_[f.HEAD, f.HEAD_SIZE, f.HEAD_ODDS]])
    assert len(found) or share

    lower = Stage("", layout, (forest,), tuple(floor - 7 for floor in floors)).core
    haste = 7.5 * forest.step[0] * 16**2
    assert_array_equal(forests.showing(image).scan(lower, window, haste), found)


@seeded(40, count=st.integers(0, 40))
def test_best_apart_keeps_what_no_better_kept_head_overlaps(rng, count):
    heads = random_heads(rng, count)
    heads[rng.random(count) < 0.1, f.HEAD_ODDS] = np.nan
    sizes, kept = heads[:, f.HEAD_SIZE], []
    for index in np.argsort(-heads[:, f.HEAD_ODDS]).tolist():
        apart = np.linalg.norm(heads[kept, f.HEAD] - heads[index, f.HEAD], axis=1)
        alike = abs(np.log(sizes[kept] / sizes[index])) < np.log(2)
        overlaps = alike & (apart < 0.6 * (sizes[kept] + sizes[index]) / 2)
        if not overlaps.any() and not np.isnan(heads[index, f.HEAD_ODDS]):
            kept.append(index)
    assert _core.best_apart(heads, 0.6, 2) == kept
