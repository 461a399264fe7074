"""Drives the core's booster: proposes tests, grows trees, refits their leaves and rounds them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from edgevision import _core
from edgevision.training.channels import channels_of
from edgevision.training.recipe import USUAL_CHANNELS, Boosted
from edgevision.vision.model import Forest, Stage

TREES_AT_ONCE = 32


@dataclass
class Samples:
    features: np.ndarray  # (features, n)
    targets: np.ndarray  # (outputs, n), NaN where there is no label
    logistic: list[bool]
    tolerance: np.ndarray  # (outputs,)
    weights: np.ndarray
    start: np.ndarray | None = None  # (outputs, n): answers to add to


class Proposer:
    """Pairs of features to compare: mostly near each other, and some near pairs that did well."""

    def __init__(self, stage: Stage, channels: Sequence[str], rng: np.random.Generator) -> None:
        self.rng, self.patch = rng, stage.layout["patch"]
        self.rectangles = np.array(stage.layout["rectangles"])
        self.shape = (len(self.rectangles), self.patch, stage.core.channels, self.patch)
        self.channels = channels_of(channels)

    def _feature(self, *place: np.ndarray) -> np.ndarray:
        rectangle, y, channel, x = place
        width, height = self.rectangles[rectangle].T
        x, y = np.clip(x, 0, self.patch - width), np.clip(y, 0, self.patch - height)
        return np.ravel_multi_index((rectangle, y, channel, x), self.shape)

    def _near(self, feature: np.ndarray, spread: np.ndarray | float, change: float) -> np.ndarray:
        rng, count = self.rng, len(feature)
        rectangle, y, channel, x = np.unravel_index(feature, self.shape)
        dx, dy = np.rint(rng.standard_normal((2, count)) * spread).astype(int)
        other = rng.random((2, count)) < change
        channel = np.where(other[0], rng.choice(self.channels, count), channel)
        rectangle = np.where(other[1], rng.integers(self.shape[0], size=count), rectangle)
        return self._feature(rectangle, y + dy, channel, x + dx)

    def pairs(self, count: int, chosen: np.ndarray | None = None) -> np.ndarray:
        rng = self.rng
        rectangle, y = (rng.integers(length, size=count) for length in self.shape[:2])
        channel, x = rng.choice(self.channels, count), rng.integers(self.patch, size=count)
        first = self._feature(rectangle, y, channel, x)
        spread = self.patch * rng.choice([0.07, 0.14, 0.35], count)
        pairs = np.c_[first, self._near(first, spread, 0.35)]
        if chosen is not None and len(chosen):
            again = rng.random(count) < 0.4
            parents = chosen[rng.integers(len(chosen), size=again.sum())].ravel()
            pairs[again] = self._near(parents, 0.9, 0.15).reshape(-1, 2)
        return pairs.astype(np.int32)


def boost(
    stage: Stage,
    samples: Samples,
    settings: Boosted,
    rng: np.random.Generator,
    step: float | None = None,
    channels: Sequence[str] = USUAL_CHANNELS,
) -> Forest:
    """`step` fixes the leaves' unit, for trees that will be joined to others."""
    targets = np.ascontiguousarray(samples.targets / samples.tolerance[:, None], np.float32)
    weights = np.ascontiguousarray(samples.weights, np.float32)
    if samples.start is None:
        known = ~np.isnan(targets) * weights
        mean = (np.nan_to_num(targets) * known).sum(1) / np.maximum(known.sum(1), 1e-9)
        share = np.clip(mean, 1e-3, 1 - 1e-3)
        bias = np.where(samples.logistic, np.log(share / (1 - share)), mean)
        start = np.repeat(bias[:, None], targets.shape[1], axis=1)
    else:
        bias, start = np.zeros(len(targets)), samples.start / samples.tolerance[:, None]
    booster = _core.Booster(
        samples.features,
        targets,
        weights,
        np.ascontiguousarray(start, np.float32),
        samples.logistic,
        settings.depth,
        settings.ridge,
        int(rng.integers(1 << 32)),
    )
    proposer = Proposer(stage, channels, rng)
    for done in tqdm(
        range(0, settings.trees, TREES_AT_ONCE), stage.name, leave=False, disable=None
    ):
        trees = min(TREES_AT_ONCE, settings.trees - done)
        pairs = proposer.pairs(trees * settings.candidates, booster.tests[..., :2].reshape(-1, 2))
        booster.grow(pairs.reshape(trees, -1, 2), settings.window, settings.judges, settings.rate)
    for _ in range(settings.refits - 1):
        booster.refit(0.6)
    # The first trees' leaves are far the largest; clipping them leaves the rest more precision.
    largest = np.quantile(np.abs(booster.leaves), 0.9995, axis=(0, 2))
    steps = np.full(len(targets), step) if step else np.maximum(largest / 100, 1e-9)
    booster.refit(0.6 if settings.refits else 0, steps.tolist())
    leaves = np.rint(booster.leaves / steps[:, None]).astype(np.int8)
    scale = samples.tolerance
    return Forest(settings.trees, booster.tests, leaves, list(steps * scale), list(bias * scale))
