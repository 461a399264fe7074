"""Trains one stage on what the earlier stages really make of the tiles."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from edgevision.errors import UserError
from edgevision.training.augment import cut_off
from edgevision.training.bagging import RUN, bag, balanced
from edgevision.training.boosting import Samples, boost
from edgevision.training.channels import with_channels
from edgevision.training.examples import (
    Examples,
    features_of,
    in_parallel,
    misplacement,
    shuffled_blocks,
)
from edgevision.training.mining import HARD_ODDS, Miner
from edgevision.training.recipe import StageRecipe
from edgevision.training.targets import targets_of
from edgevision.vision import fields as f
from edgevision.vision.model import Forest, Stage

log = logging.getLogger(__name__)

JUDGEMENTS = {"head_odds", "face_odds"}
FAR = 1e9  # stands for infinity, which JSON lacks
Ranges = dict[str, tuple[float, float]]


def _classes(recipe: StageRecipe) -> list[Ranges]:
    edges = [list(pairwise([-FAR, *between, FAR])) for between in recipe.under.values()]
    return [dict(zip(recipe.under, ranges, strict=True)) for ranges in product(*edges)]


def _holds(stage: Stage, rows: np.ndarray, ranges: Ranges, margin: float = 0) -> np.ndarray:
    """Which heads the stage can cut a crop for, and lie within the ranges."""
    local = stage.core.in_view(rows, rows)
    holds = ~np.isnan(local[:, f.point(stage.layout["anchor"]).start])
    for name, (low, high) in ranges.items():
        holds &= (local[:, f.COLUMN[name]] >= low - margin) & (
            local[:, f.COLUMN[name]] < high + margin
        )
    return holds


def _usable(recipe: StageRecipe, tiles: Examples) -> Examples:
    """Tiles with a label to learn, that reach the stage with their head not lost."""
    labelled = ~np.isnan(tiles.truth[:, [f.COLUMN[name] for name in recipe.estimates]]).all(1)
    distance, size = misplacement(tiles.heads, tiles.truth)
    reach = 0.5 if "head_x" in recipe.estimates else 0.3
    labelled &= _holds(Stage(recipe.name, recipe.layout()), tiles.heads, recipe.needs)
    return tiles[labelled & (distance < reach) & (size < reach + 0.1) & (tiles.weights > 0)]


def _members(
    recipe: StageRecipe, stage: Stage, parts: Sequence[Examples], ranges: Ranges
) -> list[Examples]:
    """The heads that one class's forest learns from. A class with too few reaches further."""
    margin = recipe.overlap
    while margin < FAR:
        chosen = [_holds(stage, part.heads, ranges, margin) for part in parts]
        if recipe.bagged:  # a parent's class does not tell which heads lie near its edge
            for rows, part in zip(chosen, parts, strict=True):
                rows |= _holds(stage, part.truth, ranges, margin)
        if sum(map(np.count_nonzero, chosen)) >= RUN:
            return [part[rows] for part, rows in zip(parts, chosen, strict=True)]
        margin = 1.5 * margin + 1
    raise UserError(f"fewer than {RUN} labelled heads reach the stage {recipe.name}")


def fit_stage(recipe: StageRecipe, parts: Sequence[Examples], rng: np.random.Generator) -> Stage:
    stage = with_channels(Stage(recipe.name, recipe.layout()), recipe.crop.channels, parts[0])
    if recipe.bagged:
        parts = balanced(recipe, stage, parts)
    patches = len(stage.layout["patches"])
    parts = [
        replace(part, patch_of=rng.integers(patches, size=len(part), dtype=np.int32))
        for part in parts
    ]

    def fit_class(job: tuple[Ranges, int]) -> Forest:
        ranges, own = job[0], np.random.default_rng(job[1])
        blocks = shuffled_blocks(_members(recipe, stage, parts, ranges), own)
        if recipe.boosted is None:
            return replace(bag(recipe, stage, blocks, own), under=recipe.needs | ranges)
        weights = np.concatenate([block.weights for block in blocks])
        samples = Samples(features_of(stage, blocks), *targets_of(recipe, stage, blocks), weights)
        forest = boost(stage, samples, recipe.boosted, own, channels=recipe.crop.channels)
        return replace(forest, under=recipe.needs | ranges)

    jobs = [(ranges, int(rng.integers(1 << 32))) for ranges in _classes(recipe)]
    return replace(stage, forests=tuple(in_parallel(fit_class, jobs, most=2)))


def _positives(recipe: StageRecipe, tiles: Examples, rng: np.random.Generator) -> Examples:
    """Tiles are used again, with new jitter, if the recipe asks for more than there are."""
    usable = _usable(recipe, tiles)
    rows = np.resize(rng.permutation(len(usable)), recipe.samples or len(usable))
    return usable[rows].jittered(recipe.jitter, rng)


def _cut_off(examples: Examples, rng: np.random.Generator) -> Examples:
    images = examples.images[examples.image_of]
    for image, head in zip(images, examples.heads, strict=True):
        cut_off(image, head, rng)
    return replace(examples, images=images, image_of=np.arange(len(images), dtype=np.int32))


def train_reader(recipe: StageRecipe, tiles: Examples, rng: np.random.Generator) -> Stage:
    return fit_stage(recipe, [_positives(recipe, tiles, rng)], rng)


def train_finder(
    recipe: StageRecipe,
    earlier: Sequence[Stage],
    tiles: Examples,
    miner: Miner,
    rng: np.random.Generator,
) -> Stage:
    """Also learns from false heads, the hardest of them mined with drafts of itself."""
    heads = _positives(recipe, tiles, rng)
    column = f.HEAD_ODDS if "head_odds" in recipe.estimates else f.FACE_ODDS
    wanted = len(heads) * 9 // 10
    bare = Stage(recipe.name, recipe.layout())

    def reaches(rows: np.ndarray) -> np.ndarray:
        return _holds(bare, rows, recipe.needs)

    # Stages that only judge heads do not pick the false ones, for the reason given at `screen`.
    # The exception is a stage that `needs` their doubt.
    scan, *later = earlier
    if not recipe.needs.keys() & JUDGEMENTS:
        earlier = [scan, *(stage for stage in later if stage.layout["fields"] != ["head_odds"])]
    false = miner.mine(earlier, wanted, recipe.passes, rng, reaches).jittered(recipe.jitter, rng)
    parts = [heads, false]
    if recipe.cut_off:
        parts += [_cut_off(heads[: int(recipe.cut_off * len(heads))], rng)]
        parts += [_cut_off(false[: int(recipe.cut_off * len(false) / 3)], rng)]
    for trees in recipe.rounds:
        assert recipe.boosted
        quick = recipe.boosted.model_copy(update={"trees": trees, "refits": 1})
        draft = fit_stage(recipe.model_copy(update={"boosted": quick, "keep": {}}), parts, rng)
        parts.append(
            miner.mine(
                [*earlier, draft],
                wanted // 3,
                recipe.passes,
                rng,
                lambda rows: rows[:, column] > HARD_ODDS + 1,
            )
        )
    log.info("%s: %d heads, %d false ones", recipe.name, len(heads), len(false))
    return fit_stage(recipe, parts, rng)
