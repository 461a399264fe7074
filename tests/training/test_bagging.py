"""The paper recipe, with few trees, on drawn heads."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import strategies as st

from edgevision import _core
from edgevision.errors import UserError
from edgevision.pipeline import Pipeline
from edgevision.training import bagging, channels
from edgevision.training.examples import Examples
from edgevision.training.recipe import RECIPES, Jitter, load_recipe
from edgevision.training.stages import train_reader
from edgevision.vision import fields as f
from edgevision.vision.model import Stage, load_model, save_model
from tests.support import forests
from tests.support.drawn_heads import drawn_head
from tests.support.forests import seeded
from tests.support.portraits import real_portraits

PAPER = {stage.name: stage for stage in load_recipe("paper").read}


def drawn(count, seed):
    rng = np.random.default_rng(seed)
    heads = [drawn_head(*rng.uniform(-80, 80, 2), rng.random() < 0.5, rng) for _ in range(count)]
    images, truth = map(np.array, zip(*heads, strict=True))
    start = Examples.of(images, f.placed(truth[:, f.HEAD], truth[:, f.HEAD_SIZE]), truth)
    return start.jittered(Jitter(place=0.06, size=0.04), rng)


def small(recipe, **changes):
    bagged = recipe.bagged.model_copy(update={"trees": 3, "candidates": 256})
    return recipe.model_copy(update={"bagged": bagged, "samples": None} | changes)


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    examples, stages, rng = drawn(300, 0), [], np.random.default_rng(0)
    for recipe in PAPER.values():
        stages.append(train_reader(small(recipe), examples, rng))
        examples = examples.after(stages[-1:])
    path = tmp_path_factory.mktemp("paper") / "paper.forest"
    shipped = load_model()  # its first stages stand in for the recipe's own, which need photos
    save_model(path, replace(shipped, find=shipped.find[:2], read=tuple(stages)))
    return path


def test_the_paper_recipe_learns_contour_pose_nose_and_smile(model_file):
    fresh, stages = drawn(80, 1), load_model(model_file).read
    heads = fresh.after(stages).heads
    error, start = abs(heads - fresh.truth).mean(0), abs(fresh.heads - fresh.truth).mean(0)
    assert (error[f.ELLIPSE] < 0.6 * start[f.HEAD]).all()
    assert (error[[f.YAW, f.PITCH]] < 10).all()  # guessing gives 40
    assert (error[f.NOSE] < 0.6 * (fresh.truth[:, f.NOSE] - heads[:, f.HEAD]).std(0)).all()
    assert np.mean((heads[:, f.SMILE_ODDS] > 1) == fresh.truth[:, f.SMILE_ODDS]) > 0.9
    classes = fresh.after(stages[:5]).heads
    assert set(classes[:, [f.YAW, f.PITCH]].round().ravel()) == {-90, -45, 0, 45, 90}


def test_the_pipeline_runs_a_model_of_the_paper_recipe(model_file):
    heads = Pipeline(load_model(model_file, lean=True)).process(real_portraits()["hopper"], 0).heads
    best = heads.score.argmax()
    assert np.isfinite(np.r_[heads.ellipse[best], heads.nose[best], heads.yaw[best]]).all()


def test_a_covered_patch_has_no_say():
    examples = drawn(200, 0)
    examples.heads[:, f.ELLIPSE] = examples.truth[:, f.ELLIPSE]
    bagged = PAPER["L1"].bagged.model_copy(update={"trees": 4, "covered": 0.5})
    stage = train_reader(small(PAPER["L1"], bagged=bagged), examples, np.random.default_rng(0))

    def say(image):
        middle = int(np.abs(stage.core.centres).sum(1).argmin())
        patch = forests.features(stage, image, examples.heads[:1], middle)
        return forests.walk(stage.forests[0], patch.ravel()).sum()

    wall = np.random.default_rng(0).normal(50, 2, examples.images[0].shape).astype(np.uint8)
    assert say(wall) < 0.2
    assert say(examples.images[0]) > 0.8


def test_a_small_class_weighs_as_much_as_a_large_one():
    examples, recipe = drawn(40, 0), PAPER["mouth"]
    examples.heads[:] = examples.truth
    smiling = examples.truth[:, f.SMILE_ODDS] = np.arange(40) < 8
    (weighed,) = bagging.balanced(recipe, Stage("", recipe.layout()), [examples])
    assert weighed.weights[smiling].sum() == pytest.approx(weighed.weights[~smiling].sum())


@seeded(15, count=st.integers(1, 6))
def test_joined_trees_answer_with_their_mean(rng, count):
    shape = forests.layout(["head_odds", "face_odds"])
    apart = [
        forests.ordinary_forest(rng, shape, 1, int(rng.integers(1, 20)), 2) for _ in range(count)
    ]
    forest = bagging.joined([(t.tests, t.children, t.leaves * t.step + t.bias) for t in apart])
    patch = rng.integers(128, size=Stage("", shape, (forest,)).core.features)
    mean = np.mean([forests.walk(tree, patch) for tree in apart], 0)
    np.testing.assert_allclose(forests.walk(forest, patch), mean, atol=count * max(forest.step))


@seeded(5)
def test_the_gabor_components_are_uncorrelated_and_blind_to_even_light(rng):
    windows = rng.uniform(0, 255, (2000, channels.GABOR_SIDE**2))
    kernels = channels.principal_kernels(channels.gabor_bank(), windows)
    responses = windows @ kernels.T / channels.GABOR_SPREAD
    np.testing.assert_allclose(responses.T @ responses / 2000, np.eye(12), atol=1e-6)
    np.testing.assert_allclose(kernels.sum(1), 0, atol=1e-9)


@pytest.mark.parametrize(
    ("names", "first", "count"),
    [(["grey"], 9, 2), (["hog"], 0, 9), (["sobel"], 11, 2), (["histogram", "gabor"], 11, 20)],
)
def test_trees_read_only_the_channels_that_the_recipe_names(names, first, count):
    crop = PAPER["contour"].crop.model_copy(update={"channels": names})
    stage = train_reader(small(PAPER["contour"], crop=crop), drawn(48, 0), np.random.default_rng(0))
    assert stage.core.channels == max(_core.CHANNELS, first + count)
    read = stage.forests[0].tests[:, :2] // crop.patch % stage.core.channels
    assert first <= read.min() < read.max() < first + count


def test_a_stage_that_too_few_heads_reach_says_so():
    with pytest.raises(UserError, match="fewer than 16 labelled heads reach the stage contour"):
        train_reader(small(PAPER["contour"]), drawn(10, 0), np.random.default_rng(0))


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("bagged: {trees: 60}", "", "boosted or bagged"),
        ("bagged: {trees: 60}", "bagged: {trees: 60}\n    rounds: [5]", "need boosted"),
        ("vote: either", "vote: mean", "vote: either"),
        ("[15, 15, 0.1, 0.1]", "[15, 15]", "bandwidth"),
        ("patch: 15", "patch: 99", "larger than its crop"),
        ("jointly: {smile_odds", "jointly: {grin", "grin"),
        ("name: L2", "name: L1", "two stages are called L1"),
        ("sobel", "canny", "sobel"),
    ],
)
def test_a_stage_that_cannot_be_trained_is_refused_with_the_recipe(tmp_path, right, wrong, cause):
    path = tmp_path / "recipe.yaml"
    path.write_text((RECIPES / "paper.yaml").read_text().replace(right, wrong))
    with pytest.raises(UserError, match=cause):
        load_recipe(str(path))
