"""Trains the chain stage by stage. Finished stages are kept, so a stopped run can go on."""

import logging
import time
import zlib
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from edgevision.errors import UserError
from edgevision.training import datasets
from edgevision.training.examples import Examples
from edgevision.training.mining import Miner
from edgevision.training.recipe import Recipe, StageRecipe
from edgevision.training.scanner import proposed, train_scanner
from edgevision.training.scores import describe
from edgevision.training.stages import train_finder, train_reader
from edgevision.training.tiles import Tiles, load_tiles
from edgevision.vision import fields as f
from edgevision.vision.model import Model, Stage, load_stages, save_stages

log = logging.getLogger(__name__)


class Trainer:
    def __init__(self, recipe: Recipe, data: Path, work: Path) -> None:
        self.recipe, self.data, self.work = recipe, data, work
        work.mkdir(parents=True, exist_ok=True)
        self.stages: list[Stage] = []
        self._progress: dict[bool, tuple[int, Examples]] = {}
        self._tiles: dict[bool, Tiles] = {}

    @cached_property
    def miner(self) -> Miner:
        return Miner([photo for photo in datasets.load_photos(self.data) if not photo.held_out])

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.recipe.seed, zlib.crc32(purpose.encode())])

    def tiles(self, held_out: bool) -> Tiles:
        if held_out not in self._tiles:
            settings, seed = self.recipe.tiles, self.recipe.seed
            self._tiles[held_out] = load_tiles(self.data, self.work, settings, seed, held_out)
        return self._tiles[held_out]

    def examples(self, held_out: bool) -> Examples:
        """The tiles as the stages so far leave them."""
        tiles = self.tiles(held_out)
        bare = Examples.of(tiles.images, f.blank(len(tiles.truth)), tiles.truth)
        done, examples = self._progress.get(held_out, (0, bare))
        for index, stage in list(enumerate(self.stages))[done:]:
            examples = (
                examples.after([stage]) if index else proposed(stage, examples, self.rng("scan"))
            )
        self._progress[held_out] = len(self.stages), examples
        return examples

    def fit(self, recipe: StageRecipe) -> Stage:
        tiles, rng = self.examples(held_out=False), self.rng(recipe.name)
        weights = np.ones(len(tiles), np.float32)
        for source, weight in recipe.weights.items():
            weights[self.tiles(False).source == source] = weight
        tiles = replace(tiles, weights=weights)
        if not self.stages:
            return train_scanner(self.recipe.scan, tiles, self.miner, rng)
        if recipe.estimates.keys() & {"head_odds", "face_odds"}:
            return train_finder(recipe, self.stages, tiles, self.miner, rng)
        return train_reader(recipe, tiles, rng)

    def train(self, only: Collection[str] = (), base: Model | None = None) -> Model:
        """With `only`, those stages are trained and the others come from `base`."""
        names = [recipe.name for recipe in self.recipe.stages]
        given = {stage.name: stage for stage in base.stages} if base else {}
        for name in [*only, *(names if only else ())]:
            if name not in names:
                raise UserError(f"no stage is called {name}; the recipe has {', '.join(names)}")
            if name not in only and name not in given:
                raise UserError(f"the model has no stage {name} to keep; train that too")
        lineage = self.recipe.tiles.digest(self.recipe.seed, sorted(only))
        for number, recipe in enumerate(self.recipe.stages, 1):
            lineage = recipe.digest(lineage)
            checkpoint = self.work / f"{recipe.name}-{lineage}.stage"
            if only and recipe.name not in only:
                self.stages.append(_unscreened(given[recipe.name], recipe))
            elif checkpoint.exists() and not only:
                self.stages.append(load_stages(checkpoint)[0][0])
            else:
                log.info("training %s, stage %d of %d", recipe.name, number, len(names))
                start = time.monotonic()
                self.stages.append(self.fit(recipe))
                save_stages(checkpoint, (self.stages[-1],))
                figures = describe(self.examples(held_out=True), list(recipe.estimates))
                log.info(
                    "%s took %.0f s; held out: %s", recipe.name, time.monotonic() - start, figures
                )
        end = 1 + len(self.recipe.find)
        stages = tuple(map(_screened, self.stages, self.recipe.stages))
        return Model(stages[0], stages[1:end], stages[end:])


def _screened(stage: Stage, recipe: StageRecipe) -> Stage:
    forests = tuple(replace(forest, under=recipe.screen | forest.under) for forest in stage.forests)
    return replace(stage, forests=forests)


def _unscreened(stage: Stage, recipe: StageRecipe) -> Stage:
    forests = tuple(
        replace(forest, under={k: v for k, v in forest.under.items() if k not in recipe.screen})
        for forest in stage.forests
    )
    return replace(stage, forests=forests)
