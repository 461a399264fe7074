"""Trains the stage that scans: a cascade, each part on what the parts before it let through."""

import logging
from dataclasses import replace

import numpy as np

from edgevision import _core
from edgevision.training.boosting import Samples, boost
from edgevision.training.examples import Examples, features_of, in_parallel, shuffled_blocks
from edgevision.training.mining import Miner
from edgevision.training.recipe import Jitter, ScanRecipe
from edgevision.vision import fields as f
from edgevision.vision.evidence import SMALLEST_HEAD_PX
from edgevision.vision.model import Forest, Stage
from edgevision.vision.search import SCALE_STEP

log = logging.getLogger(__name__)

STEP = 1 / 48  # of odds, for one unit of a leaf
BETWEEN_FRAMES = Jitter(place=0.08, size=0.06)


def _running_sums(forest: Forest, features: np.ndarray) -> np.ndarray:
    """Each sample's sum at each floor."""
    sums, total = [], np.zeros(features.shape[1], np.int16)
    for tree, (tests, leaves) in enumerate(zip(forest.tests, forest.leaves, strict=True), 1):
        leaf = np.zeros(len(total), np.uint8)
        for a, b, threshold in tests.tolist():
            leaf += leaf + ((features[a] - features[b]).view(np.int8) > threshold)
        total += leaves[0][leaf]
        if tree % _core.TREES_PER_FLOOR == 0:
            sums.append(total.copy())
    return np.array(sums)


def _floors(sums: np.ndarray, miss: float, of_all: int) -> tuple[int, ...]:
    """Spends most of the allowed misses early, where rejecting saves the most work."""
    shares = 1 / (np.arange(of_all) + 6.0)
    allowed = np.cumsum(shares) / shares.sum() * miss * sums.shape[1]
    alive, floors = np.ones(sums.shape[1], bool), []
    for row, lost in zip(sums, allowed, strict=False):
        spare = max(0, int(lost - np.count_nonzero(~alive)))
        floors.append(int(np.partition(row[alive], spare)[spare]) - 1)
        alive &= row > floors[-1]
    return tuple(floors)


def train_scanner(
    recipe: ScanRecipe, tiles: Examples, miner: Miner, rng: np.random.Generator
) -> Stage:
    stage = Stage(recipe.name, recipe.layout())
    heads = tiles[: recipe.samples]
    # Wherever a head is, the nearest place scanned is within half a cell and half a step of scale.
    size = heads.truth[:, f.HEAD_SIZE] * SCALE_STEP ** rng.uniform(-0.5, 0.5, len(heads))
    cell = 2 * size * recipe.crop.span / recipe.crop.size
    centre = heads.truth[:, f.HEAD] + cell[:, None] * rng.uniform(-0.5, 0.5, (len(heads), 2))
    heads = replace(heads, heads=f.placed(centre, size))

    ends, earlier = [*recipe.rounds, recipe.boosted.trees], heads[:0]
    for done, end in zip([0, *ends], ends, strict=False):
        mined = miner.mine([stage] if done else [], len(heads) * 2 // 3, 1, rng)
        blocks = shuffled_blocks([heads, mined, earlier[: len(heads) // 4]], rng)
        features, earlier = features_of(stage, blocks), mined
        is_head = np.concatenate([block.truth[:, f.HEAD_ODDS] for block in blocks])
        weights = np.concatenate([block.weights for block in blocks])
        start = np.zeros(len(is_head))
        if done:
            start = STEP * _running_sums(stage.forests[0], features)[-1]
            start -= (np.median(start[is_head == 1]) + np.median(start[is_head == 0])) / 2
        samples = Samples(features, is_head[None], [True], np.ones(1), weights, start[None])
        forest = boost(
            stage, samples, recipe.boosted.model_copy(update={"trees": end - done}), rng, STEP
        )
        if done:
            tests = np.r_[stage.forests[0].tests, forest.tests]
            forest = replace(
                forest, trees=end, tests=tests, leaves=np.r_[stage.forests[0].leaves, forest.leaves]
            )
        sums = _running_sums(forest, features)
        floors = _floors(sums[:, is_head == 1], recipe.miss, ends[-1] // _core.TREES_PER_FLOOR)
        stage = replace(stage, forests=(forest,), floors=floors)
        passed = (sums[:, is_head == 0] > np.array(floors)[:, None]).all(0).mean()
        log.info(
            "%s: %d trees pass %.1f%% of %d false heads", stage.name, end, 100 * passed, len(mined)
        )
    return stage


def proposed(scan: Stage, tiles: Examples, rng: np.random.Generator) -> Examples:
    """Where the next stage starts: at a scan's proposal, or where the head was a frame ago."""
    start = replace(tiles, heads=f.placed(tiles.truth[:, f.HEAD], tiles.truth[:, f.HEAD_SIZE]))
    start = start.jittered(BETWEEN_FRAMES, rng)
    start.heads[:, f.HEAD_ODDS] = np.nan
    draws = rng.random(len(tiles))

    def scan_block(rows: np.ndarray) -> None:
        reader = _core.Reader()
        for row in rows:
            truth = tiles.truth[row]
            (x, y), size = truth[f.HEAD] + 2 * draws[row], truth[f.HEAD_SIZE]
            smallest = max(size * (0.68 + 0.3 * draws[row]), SMALLEST_HEAD_PX)
            window = [
                [
                    x - 0.3 * size,
                    y - 0.3 * size,
                    x + 0.3 * size,
                    y + 0.3 * size,
                    smallest,
                    1.3 * size,
                ]
            ]
            reader.show(tiles.images[tiles.image_of[row]])
            found = reader.scan(scan.core, np.array(window, np.float32))
            if len(found):
                start.heads[row, f.HEAD], start.heads[row, f.HEAD_SIZE] = found[0, :2], found[0, 2]

    in_parallel(scan_block, np.array_split(np.flatnonzero(draws < 0.5), 16))
    return start
