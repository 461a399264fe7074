import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgevision import _core
from edgevision.cli import main
from edgevision.errors import UserError
from edgevision.training import augment, portraits
from edgevision.training.calibration import platt
from edgevision.training.datasets import derive_head
from edgevision.training.examples import Examples
from edgevision.training.recipe import RECIPES, StageRecipe, load_recipe
from edgevision.training.stages import train_reader
from edgevision.vision import fields as f
from edgevision.vision.model import Stage, load_model


def a_face(yaw=0, pitch=0, roll=0):
    truth = f.blank(1)[0]
    truth[f.FACE], truth[f.FACE_SIZE] = portraits.CENTRE, portraits.FACE_PX
    truth[f.NOSE], truth[f.MOUTH], truth[f.EYES] = (86, 82), (83, 94), (82, 73)
    truth[[f.YAW, f.PITCH, f.ROLL]] = yaw, pitch, roll
    derive_head(truth)
    return truth


def spots(count, seed):
    """Tiles with a bright spot for a nose, somewhere on a noisy face."""
    rng = np.random.default_rng(seed)
    truth = np.tile(a_face(), (count, 1))
    truth[:, f.POINTS] -= 48
    truth[:, f.NOSE] = rng.uniform(22, 42, (count, 2))
    truth[:, f.SMILE_ODDS] = truth[:, f.NOSE.start] > 32
    y, x = np.mgrid[:64, :64] + 0.5
    nose_x, nose_y = truth[:, f.NOSE].T[..., None, None]
    images = 160 * np.exp(-((x - nose_x) ** 2 + (y - nose_y) ** 2) / 40)
    images += rng.uniform(30, 50, images.shape)
    heads = truth.copy()
    heads[:, f.NOSE] = heads[:, f.SMILE_ODDS] = np.nan
    return Examples.of(images.astype(np.uint8), heads, truth)


RECIPE = StageRecipe(
    name="spot",
    crop={"anchor": "face", "span": 1, "size": 32},
    estimates={"nose_x": 0.05, "nose_y": 0.05, "smile_odds": 1},
    boosted={"trees": 64, "ridge": 10, "judges": 1000, "window": 1000},
)


def test_a_stage_learns_a_point_and_a_class_that_hold_on_new_tiles():
    stage, fresh = train_reader(RECIPE, spots(2000, 0), np.random.default_rng(0)), spots(200, 1)
    heads = fresh.after([stage]).heads
    assert np.abs(heads[:, f.NOSE] - fresh.truth[:, f.NOSE]).mean() < 0.6  # guessing gives 5
    assert np.mean((heads[:, f.SMILE_ODDS] > 0) == fresh.truth[:, f.SMILE_ODDS]) > 0.93


def test_training_is_repeatable():
    first, second = (train_reader(RECIPE, spots(600, 0), np.random.default_rng(3)) for _ in "12")
    assert np.array_equal(first.forests[0].tests, second.forests[0].tests)
    assert np.array_equal(first.forests[0].leaves, second.forests[0].leaves)


def test_the_booster_passes_over_missing_labels():
    rng = np.random.default_rng(0)
    features = rng.integers(128, size=(4, 3000), dtype=np.uint8)
    truth = (features[:1] > features[1:2]).astype(np.float32)
    targets = np.where(rng.random(3000) < 0.5, np.nan, truth).astype(np.float32)
    booster = _core.Booster(
        features, targets, np.ones(3000, np.float32), 0 * truth, [True], 4, 1, 0
    )
    booster.grow(rng.integers(4, size=(20, 64, 2), dtype=np.int32), 3000, 3000, 0.5)
    assert np.mean((booster.answers > 0) == truth) > 0.98


@settings(derandomize=True, deadline=None)
@given(st.floats(-85, 85), st.floats(-50, 50), st.floats(-60, 60), st.floats(0.4, 2))
def test_turning_a_picture_changes_no_label_as_an_upright_crop_sees_it(yaw, pitch, degrees, scale):
    crop = RECIPE.crop.model_copy(update={"upright": True})
    stage = Stage("view", RECIPE.model_copy(update={"crop": crop}).layout()).core
    cos, sin = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    truth = a_face(yaw, pitch, 10)
    both = np.array([truth, portraits.moved(truth, np.array([[cos, -sin, 5], [sin, cos, -9]]))])
    before, after = stage.in_view(both, both)
    np.testing.assert_allclose(after, before, atol=0.02)


@pytest.mark.parametrize("seed", range(12))
def test_an_augmented_tile_has_its_nose_where_its_label_says(seed):
    truth = a_face()
    y, x = np.mgrid[: portraits.SIDE, : portraits.SIDE] + 0.5
    image = (20 + 200 * np.exp(-((x - 86) ** 2 + (y - 82) ** 2) / 30)).astype(np.uint8)
    portrait = portraits.Portrait(image, truth, (0, 0, portraits.SIDE, portraits.SIDE), 48)
    shares = augment.Shares(turn=0.5, neighbour=0, cover=0, shadow=0, cut_off=0)
    backdrop, rng = np.full((200, 200), 20, np.uint8), np.random.default_rng(seed)
    tile, moved, _ = augment.film(portrait, portrait, backdrop, shares, rng)
    middle = tile[36:-36, 36:-36]  # a small picture is mirrored out to the tile's edge
    bright = 36 + np.argwhere(middle > (int(middle.max()) + int(np.median(middle))) / 2)
    np.testing.assert_allclose(bright.mean(0)[::-1] + 0.5, moved[f.NOSE], atol=0.8)


def test_calibration_recovers_the_true_odds():
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 3, 20000)
    truth = rng.random(len(odds)) < f.probability(0.5 * odds - 1)
    np.testing.assert_allclose(platt(odds, truth), (0.5, -1), atol=0.05)


def test_the_shipped_model_has_the_default_recipes_stages():
    wanted = [(stage.name, stage.crop.span) for stage in load_recipe("default").stages]
    assert [(stage.name, stage.layout["span"]) for stage in load_model().stages] == wanted


def test_a_misspelt_field_in_a_recipe_is_named(tmp_path):
    path = tmp_path / "recipe.yaml"
    path.write_text((RECIPES / "default.yaml").read_text().replace("nose_x", "noze_x"))
    with pytest.raises(UserError, match="noze_x"):
        load_recipe(str(path))


@pytest.mark.parametrize(("more", "cause"), [([], "no such file"), (["--stage", "L9"], "L9")])
def test_a_mistake_in_training_is_one_line(tmp_path, capsys, more, cause):
    paths = [f"--{name}={tmp_path / name}" for name in ("data", "work", "out")]
    assert main(["train", *paths, *more]) == 1
    assert cause in capsys.readouterr().err.splitlines()[-1]
