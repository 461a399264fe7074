"""The papers' forests: ordinary trees, each on its own bag of patches, with Gaussian leaves."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from edgevision import _core
from edgevision.training.boosting import Proposer
from edgevision.training.examples import Examples, features_of
from edgevision.training.recipe import StageRecipe
from edgevision.training.targets import (
    depth_in_contour,
    field_values,
    nearest_class,
    patch_targets,
    truth_in_view,
)
from edgevision.vision import fields as f
from edgevision.vision.model import Forest, Stage

RUN = 16  # heads whose patches at one place enter a bag together
TRIAL, MOST_STRETCH = 2000, 5  # patches on which the stretch is measured, and its limit
RAREST_SHARE = 0.1  # of the largest class: a smaller one weighs no more than one of this size

Term = tuple[np.ndarray, np.ndarray]  # see cpp_core/training/grower.h
Tree = tuple[np.ndarray, np.ndarray, np.ndarray]  # tests, children, and answers by leaf


class Patches(NamedTuple):
    starts: np.ndarray  # where each one's first feature is among the crops'
    local: np.ndarray  # see targets.py
    centres: np.ndarray
    seen: np.ndarray  # 2018's k: on the head, and not covered
    weights: np.ndarray


def _classes(recipe: StageRecipe, local: np.ndarray) -> np.ndarray:
    """Each head's class: the one that the stage decides, or else the one it lies under."""
    first = local[:, f.COLUMN[next(iter(recipe.estimates))]]
    if recipe.vote in ("class", "either"):
        return nearest_class(first, recipe.settings or (0, 1))
    classes = np.zeros(len(local), int)
    for name, edges in recipe.under.items():
        classes = classes * (len(edges) + 1) + np.searchsorted(edges, local[:, f.COLUMN[name]])
    return classes


def balanced(recipe: StageRecipe, stage: Stage, parts: Sequence[Examples]) -> list[Examples]:
    """Weighs each class by the inverse of its size. As printed, 2018's weight is the size."""
    classes = [1 + _classes(recipe, truth_in_view(stage, [part])) for part in parts]
    sizes = np.bincount(np.concatenate(classes))
    weights = 1 / np.maximum(sizes / sizes.max(), RAREST_SHARE)
    return [
        replace(part, weights=part.weights * weights[own].astype(np.float32))
        for part, own in zip(parts, classes, strict=True)
    ]


def covered(block: Examples, share: float, rng: np.random.Generator) -> tuple[Examples, np.ndarray]:
    """Puts a disc over some heads. Each is also returned, as a head whose size is its radius."""
    discs = f.blank(len(block))
    if not share:
        return block, discs
    images = block.images[block.image_of]
    for index in np.flatnonzero(rng.random(len(block)) < share):
        image, head = images[index], block.heads[index]
        centre = head[f.HEAD] + head[f.HEAD_SIZE] * rng.uniform(-0.4, 0.4, 2)
        radius = head[f.HEAD_SIZE] * rng.uniform(0.15, 0.3)
        mask = np.zeros_like(image)
        cv2.circle(mask, np.rint(centre - 0.5).astype(int).tolist(), round(radius), (1,), -1)
        other = block.images[rng.integers(len(block.images))]  # shifted so that no face shows
        shift = (len(other) * rng.uniform(0.4, 0.6, 2)).astype(int).tolist()
        np.copyto(image, np.roll(other, shift, (0, 1)), where=mask > 0)
        discs[index, f.HEAD], discs[index, f.HEAD_SIZE] = centre, radius
    return replace(block, images=images, image_of=np.arange(len(block), dtype=np.int32)), discs


def _term(classes: np.ndarray, values: np.ndarray | None = None) -> Term:
    values = np.zeros((0, len(classes))) if values is None else values
    classes = np.where(np.isnan(values).any(0), -1, classes)
    return classes.astype(np.int8), np.ascontiguousarray(values, np.float32)


def _entropy_terms(recipe: StageRecipe, bag: Patches) -> list[Term]:
    """2017's equation 6 for what the stage estimates, and 2018's equation 3 with `jointly`."""
    assert recipe.bagged
    seen, terms = bag.seen, [_term(bag.seen)]
    jointly = [{name: tolerance} for name, tolerance in recipe.bagged.jointly.items()]
    for group in (recipe.estimates, *jointly):
        values = field_values(recipe, list(group), bag.local, bag.centres)
        if f.COLUMN[next(iter(group))] >= f.HEAD_ODDS:
            terms.append(_term(np.where(seen, nearest_class(values[0], (0, 1)), -1)))
            continue
        decides = recipe.vote == "class" and group is recipe.estimates
        classes = nearest_class(values[0], recipe.settings) if decides else 0
        terms.append(_term(np.where(seen, classes, -1), values / np.c_[list(group.values())]))
    return terms


def _leaf_means(leaf_of: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """By row of `values` and leaf. A leaf with no labelled patch gets the mean of the bag."""
    means = []
    for row in values:
        known = np.where(np.isnan(row), 0, weights)
        sums, sizes = np.bincount(leaf_of, known * np.nan_to_num(row)), np.bincount(leaf_of, known)
        means.append((sums + 1e-6 * sums.sum() / (sizes.sum() + 1e-9)) / (sizes + 1e-6))
    return np.array(means)


class Bagger:
    """Holds each head's whole crop once. A patch is a place in it."""

    def __init__(
        self,
        recipe: StageRecipe,
        stage: Stage,
        blocks: Sequence[Examples],
        rng: np.random.Generator,
    ) -> None:
        assert recipe.bagged
        self.recipe, self.settings, self.rng = recipe, recipe.bagged, rng
        blocks, discs = zip(*(covered(b, self.settings.covered, rng) for b in blocks), strict=True)
        self.local = truth_in_view(stage, blocks)
        self.discs = truth_in_view(
            stage, [replace(b, truth=d) for b, d in zip(blocks, discs, strict=True)]
        )
        self.weights = np.concatenate([block.weights for block in blocks])
        self.centres = np.array(stage.core.centres, np.float32)
        self.proposer = Proposer(stage, recipe.crop.channels, rng)

        cells = stage.layout["size"] // 2
        whole = stage.layout | {"patch": cells, "patches": [(0, 0)], "neighbours": 1}
        blocks = [replace(block, patch_of=0 * block.patch_of) for block in blocks]
        self.features = features_of(Stage(stage.name, whole), blocks)
        rectangles, patch, channels, _ = self.proposer.shape
        index = np.arange(len(self.features), dtype=np.int32).reshape(
            rectangles, cells, channels, cells
        )
        self.in_crop = index[:, :patch, :, :patch].ravel()  # each feature of the top left patch
        self.corners = np.array([index[0, y, 0, x] for x, y in stage.layout["patches"]], np.int64)

    def _draw_bag(self) -> tuple[np.ndarray, np.ndarray]:
        """Each run's patch, and its first head."""
        heads = len(self.local)
        firsts = np.minimum(np.arange(0, heads, RUN), heads - RUN)
        runs = len(firsts) * len(self.corners)
        drawn = self.rng.choice(runs, max(1, round(self.settings.bag * runs)), replace=False)
        patch, run = np.divmod(np.sort(drawn), len(firsts))
        return patch, firsts[run]

    def _patches(self, heads: np.ndarray, patch: np.ndarray) -> Patches:
        local, centres = self.local[heads], self.centres[patch]
        from_disc = np.hypot(*(centres - self.discs[heads, f.HEAD]).T)
        hidden = from_disc < np.exp(self.discs[heads, f.HEAD_SIZE])
        if self.recipe.vote != "contour":
            hidden |= depth_in_contour(local, centres) < 0
        starts = self.corners[patch] * len(self.local) + heads
        return Patches(starts, local, centres, ~hidden, self.weights[heads])

    def _tree(self) -> Tree:
        recipe, settings = self.recipe, self.settings
        patch, first = self._draw_bag()
        bag = self._patches((first[:, None] + np.arange(RUN)).ravel(), patch.repeat(RUN))
        targets, _, tolerance = patch_targets(recipe, bag.local, bag.centres)
        if recipe.vote == "contour":  # 2017, equation 4
            terms = [_term(targets[0], targets[1:] / tolerance[1])]
        else:
            terms = _entropy_terms(recipe, bag)
        tests, children, leaf_of = _core.grow_tree(
            self.features,
            bag.starts[::RUN].copy(),
            bag.weights,
            terms,
            self.in_crop[self.proposer.pairs(settings.candidates)],
            settings.depth,
            settings.leaf,
            settings.judges,
            int(self.rng.integers(1 << 32)),
        )
        tests[:, :2] = np.searchsorted(self.in_crop, tests[:, :2])

        weights = bag.weights * bag.seen
        answers = _leaf_means(leaf_of, targets, weights)
        share_seen = _leaf_means(leaf_of, bag.seen[None], bag.weights)[0]
        if recipe.vote == "class":  # so a hidden patch votes for no class
            answers *= share_seen
        elif recipe.vote == "mode":  # and one with a wide Gaussian counts for little
            squares = ((targets - answers[:, leaf_of]) / tolerance[:, None])[:-1] ** 2
            variance = _leaf_means(leaf_of, squares, weights).mean(0)
            answers[-1] = share_seen / (1 + variance)
        return tests, children, answers.T

    def _answers(self, forest: Forest, starts: np.ndarray) -> np.ndarray:
        """By output and patch."""
        features, rows = self.features.ravel(), self.in_crop.astype(int) * len(self.local)
        a, b, threshold = rows[forest.tests[:, 0]], rows[forest.tests[:, 1]], forest.tests[:, 2]
        nodes, starts = np.arange(forest.trees).repeat(len(starts)), np.tile(starts, forest.trees)
        while (walking := np.flatnonzero(nodes >= 0)).size:
            node, start = nodes[walking], starts[walking]
            difference = (features[start + a[node]] - features[start + b[node]]).view(np.int8)
            nodes[walking] = forest.children[2 * node + (difference > threshold[node])]
        sums = forest.leaves[~nodes].reshape(forest.trees, -1, len(forest.step)).sum(0)
        return (forest.bias + sums * forest.step).T

    def _forest(self, trees: Sequence[Tree]) -> Forest:
        if self.recipe.vote != "mode":
            return joined(trees)
        # Weights are rounded first, so that rounding cannot change what a leaf votes for.
        step = max(max(answers[:, -1].max() for _, _, answers in trees), 1e-9) / 127
        weighted = []
        for tests, children, answers in trees:
            weight = step * np.rint(answers[:, -1:] / step)
            weighted.append((tests, children, np.c_[answers[:, :-1] * weight, weight]))
        return joined(weighted)

    def _stretch(self, trees: Sequence[Tree]) -> None:
        """Undoes the pull of a leaf's mean toward the mean of all, which more votes never cure."""
        heads, patch = (self.rng.integers(len(of), size=TRIAL) for of in (self.local, self.centres))
        trial = self._patches(heads, patch)
        targets = patch_targets(self.recipe, trial.local, trial.centres)[0]
        answers = self._answers(self._forest(trees), trial.starts)
        weights = trial.weights * trial.seen
        reach = 0.4 if self.recipe.vote == "either" else 1  # a probability must stay within 0 to 1
        if self.recipe.vote == "mode":
            answers, weights = answers / np.maximum(answers[-1], 1e-6), weights * answers[-1]
        for output, name in enumerate(self.recipe.estimates):
            known = ~np.isnan(targets[output]) & (weights > 0)
            # Patches all round a point err in opposite ways, so its votes need no stretch.
            if known.sum() < RUN or f.COLUMN[name] < f.YAW:
                continue
            both, own = np.array([targets[output], answers[output]])[:, known], weights[known]
            (spread, shared), _ = np.cov(both, aweights=own, bias=True)
            target, answer = np.average(both, 1, own)
            stretch = np.clip(reach * spread / max(shared, 1e-12), 1, MOST_STRETCH)
            for _, _, leaves in trees:
                leaves[:, output] = target + stretch * (leaves[:, output] - answer)

    def forest(self) -> Forest:
        count = tqdm(range(self.settings.trees), self.recipe.name, leave=False, disable=None)
        trees = [self._tree() for _ in count]
        if self.recipe.vote in ("mode", "either"):
            self._stretch(trees)
        return self._forest(trees)


def joined(trees: Sequence[Tree]) -> Forest:
    """One forest that answers with the trees' mean. The core wants all roots first."""
    tests, children, answers = (np.concatenate(arrays) for arrays in zip(*trees, strict=True))
    nodes, leaves = (np.array([len(tree[part]) for tree in trees]) for part in (0, 2))
    roots, first_leaves = nodes.cumsum() - nodes, leaves.cumsum() - leaves
    order = np.r_[roots, np.delete(np.arange(len(tests)), roots)]
    moved_to = np.argsort(order)[np.maximum(children, 0) + roots.repeat(2 * nodes)]
    children = np.where(children < 0, children - first_leaves.repeat(2 * nodes), moved_to)
    step = np.maximum(np.abs(answers).max(0), 1e-9) / 127
    return Forest(
        len(trees),
        tests[order],
        np.rint(answers / step).astype(np.int8, order="C"),
        (step / len(trees)).tolist(),
        [0.0] * len(step),
        children.reshape(-1, 2)[order].ravel().astype(np.int32),
    )


def bag(
    recipe: StageRecipe, stage: Stage, blocks: Sequence[Examples], rng: np.random.Generator
) -> Forest:
    return Bagger(recipe, stage, blocks, rng).forest()
