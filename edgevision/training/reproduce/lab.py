"""Trains a recipe's stages on an experiment's faces alone, and keeps each one that is finished."""

import logging
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from edgevision.training.examples import Examples
from edgevision.training.recipe import Recipe, StageRecipe
from edgevision.training.reproduce.faces import multiplied
from edgevision.training.stages import train_reader
from edgevision.vision.model import Stage, load_stages, save_stages

log = logging.getLogger(__name__)

COPIES = 6  # of each face, for boosted trees: one is a sample to them, and 200 to bagged ones
OF_DETECTION = {"head_x", "head_odds", "face_odds"}


@dataclass
class Lab:
    name: str
    recipe: Recipe
    work: Path
    share: float = 1  # of each forest's trees

    @property
    def title(self) -> str:
        return f"{Path(self.name).stem.capitalize()} recipe"

    @cached_property
    def stages(self) -> list[StageRecipe]:
        """Those after detection. They learn from every face, since all are known to be heads."""
        return [
            self._fitted(stage)
            for stage in self.recipe.stages
            if not stage.estimates.keys() <= OF_DETECTION and "head_x" not in stage.estimates
        ]

    def _fitted(self, stage: StageRecipe) -> StageRecipe:
        kind, forest = ("bagged", stage.bagged) if stage.bagged else ("boosted", stage.boosted)
        assert forest
        fewer = forest.model_copy(update={"trees": max(2, round(self.share * forest.trees))})
        needs = {name: span for name, span in stage.needs.items() if name not in OF_DETECTION}
        return stage.model_copy(update={kind: fewer, "needs": needs, "samples": None})

    def until(self, *fields: str) -> list[StageRecipe]:
        """The stages up to the last that estimates one of these fields."""
        last = max(i for i, stage in enumerate(self.stages) if stage.estimates.keys() & fields)
        return self.stages[: last + 1]

    def multiplied(self, faces: Examples) -> Examples:
        return multiplied(faces, 1 if self.stages[-1].bagged else COPIES)

    def train(self, recipes: Sequence[StageRecipe], examples: Examples) -> list[Stage]:
        """Each stage learns from what those before it make of the examples."""
        self.work.mkdir(parents=True, exist_ok=True)
        lineage = str(zlib.crc32(np.c_[examples.heads, examples.truth].tobytes()))
        stages: list[Stage] = []
        done = 0  # of them, on the examples
        for recipe in recipes:
            lineage = recipe.digest(lineage, self.recipe.seed)
            checkpoint = self.work / f"{recipe.name}-{lineage}.stage"
            if not checkpoint.exists():
                start = time.process_time()
                examples, done = examples.after(stages[done:]), len(stages)
                rng = np.random.default_rng([self.recipe.seed, zlib.crc32(recipe.name.encode())])
                save_stages(checkpoint, (train_reader(recipe, examples, rng),))
                log.info("%s %s: %.0f s", self.name, recipe.name, time.process_time() - start)
            stages.append(load_stages(checkpoint)[0][0])
        return stages


def alone(recipe: StageRecipe, **crop: object) -> StageRecipe:
    """The stage with nothing taken from an earlier one's answer, and these changes to its crop."""
    changes = {"under": {}, "needs": {}, "keep": {}, "crop": recipe.crop.model_copy(update=crop)}
    return recipe.model_copy(update=changes)
