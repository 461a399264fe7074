"""Which of a model's reading stages a followed head needs on every frame, from their layouts."""

from itertools import groupby

import numpy as np

from edgevision._core import FIELDS
from edgevision.vision import fields as f
from edgevision.vision.model import Stage

SHAPE = {*FIELDS[f.POINTS], *FIELDS[f.SIZES]}
ANGLES = {"yaw", "pitch", "roll"}


def _written(stage: Stage) -> set[str]:
    """The core writes a point whole."""
    fields = set(stage.layout["fields"])
    points = {name[:-1] for name in fields if name in FIELDS[f.POINTS]}
    return fields | {point + axis for point in points for axis in "xy"}


class ReadingPlan:
    """Points and sizes last while a head's picture stays the same. Angles and odds never do."""

    def __init__(self, stages: tuple[Stage, ...]) -> None:
        lasting = set(SHAPE)
        for _ in stages:  # nothing lasts that comes from a stage which runs on every frame
            lasting -= {name for s in stages if not _written(s) <= lasting for name in _written(s)}
        by_kind = groupby(stages, lambda stage: _written(stage) <= lasting)
        self.runs = [(lasts, tuple(run)) for lasts, run in by_kind]
        self.every_frame = tuple(stage for lasts, run in self.runs if not lasts for stage in run)
        self.lasting = np.isin(FIELDS, list(lasting))
        # A better crop can be handed to the next frame, if that frame's reading replaces it whole.
        keeps = {
            name: keep
            for stage in reversed(self.every_frame)
            for name, keep in zip(stage.layout["fields"], stage.layout["keep"], strict=True)
        }
        self.carried = np.array(
            [keeps.get(name) == 0 and name in SHAPE | ANGLES for name in FIELDS]
        )
        # Where finding alone gives the pose, every head has to be found on every frame.
        self.follows = keeps.keys() >= {"yaw", "pitch"}
