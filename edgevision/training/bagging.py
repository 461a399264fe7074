"""The papers' forests: ordinary trees, each on its own bag of patches, with Gaussian leaves."""

from collections.abc import Sequence
from dataclasses import replace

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
RAREST_SHARE = 0.1  # of the largest class: a smaller one weighs no more than one of this size

Term = tuple[np.ndarray, np.ndarray]  # see cpp_core/training/grower.h
Tree = tuple[np.ndarray, np.ndarray, np.ndarray]  # tests, children, and answers by leaf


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
        shift = (len(other) * rng.uniform(0.4, 0.6, 2)).astype(int)
        np.copyto(image, np.roll(other, shift, (0, 1)), where=mask > 0)
        discs[index, f.HEAD], discs[index, f.HEAD_SIZE] = centre, radius
    return replace(block, images=images, image_of=np.arange(len(block), dtype=np.int32)), discs


def _term(classes: np.ndarray, values: np.ndarray | None = None) -> Term:
    values = np.zeros((0, len(classes))) if values is None else values
    classes = np.where(np.isnan(values).any(0), -1, classes)
    return classes.astype(np.int8), np.ascontiguousarray(values, np.float32)


def _entropy_terms(
    recipe: StageRecipe, local: np.ndarray, centres: np.ndarray, seen: np.ndarray
) -> list[Term]:
    """2017's equation 6 for what the stage estimates, and 2018's equation 3 with `jointly`."""
    assert recipe.bagged
    terms = [_term(seen)]
    jointly = [{name: tolerance} for name, tolerance in recipe.bagged.jointly.items()]
    for group in (recipe.estimates, *jointly):
        values = field_values(recipe, list(group), local, centres)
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

    def tree(self) -> Tree:
        recipe, settings = self.recipe, self.settings
        patch, first = self._draw_bag()
        heads = (first[:, None] + np.arange(RUN)).ravel()
        local, centres = self.local[heads], self.centres[patch.repeat(RUN)]
        targets, _, tolerance = patch_targets(recipe, local, centres)
        if recipe.vote == "contour":  # 2017, equation 4
            seen, terms = np.ones(len(heads), bool), [_term(targets[0], targets[1:] / tolerance[1])]
        else:
            from_disc = np.hypot(*(centres - self.discs[heads, f.HEAD]).T)
            hidden = from_disc < np.exp(self.discs[heads, f.HEAD_SIZE])
            seen = ~(hidden | (depth_in_contour(local, centres) < 0))
            terms = _entropy_terms(recipe, local, centres, seen)
        weights = self.weights[heads]
        tests, children, leaf_of = _core.grow_tree(
            self.features,
            self.corners[patch] * len(self.local) + first,
            weights,
            terms,
            self.in_crop[self.proposer.pairs(settings.candidates)],
            settings.depth,
            settings.leaf,
            settings.judges,
            int(self.rng.integers(1 << 32)),
        )
        tests[:, :2] = np.searchsorted(self.in_crop, tests[:, :2])

        answers = _leaf_means(leaf_of, targets, weights * seen)
        share_seen = _leaf_means(leaf_of, seen[None], weights)[0]
        if recipe.vote == "class":  # so a hidden patch votes for no class
            answers *= share_seen
        elif recipe.vote == "mode":  # and one with a wide Gaussian counts for little
            squares = ((targets - answers[:, leaf_of]) / tolerance[:, None])[:-1] ** 2
            variance = _leaf_means(leaf_of, squares, weights * seen).mean(0)
            answers[-1] = share_seen / (1 + variance)
        return tests, children, answers.T


def joined(trees: Sequence[Tree]) -> Forest:
    """One forest that answers with the trees' mean. The core wants all roots first."""
    tests, children, answers = (np.concatenate(arrays) for arrays in zip(*trees, strict=True))
    nodes, leaves = (np.array([len(tree[part]) for tree in trees]) for part in (0, 2))
    roots, first_leaves = nodes.cumsum() - nodes, leaves.cumsum() - leaves
    order = np.r_[roots, np.delete(np.arange(len(tests)), roots)]
    moved_to = np.argsort(order)[np.maximum(children, 0) + roots.repeat(2 * nodes)]
    children = np.where(children < 0, children - first_leaves.repeat(2 * nodes), moved_to)
    low, high = answers.min(0), answers.max(0)
    middle, step = (low + high) / 2, np.maximum(high - low, 1e-9) / 254
    return Forest(
        len(trees),
        tests[order],
        np.rint((answers - middle) / step).astype(np.int8),
        (step / len(trees)).tolist(),
        middle.tolist(),
        children.reshape(-1, 2)[order].ravel().astype(np.int32),
    )


def bag(
    recipe: StageRecipe, stage: Stage, blocks: Sequence[Examples], rng: np.random.Generator
) -> Forest:
    bagger = Bagger(recipe, stage, blocks, rng)
    trees = tqdm(range(bagger.settings.trees), stage.name, leave=False, disable=None)
    return joined([bagger.tree() for _ in trees])
