"""A recipe says how each stage of the chain is trained. docs/training.md describes its keys."""

import zlib
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, field_validator, model_validator

from edgevision._core import FIELDS
from edgevision.config.yaml_file import load_file
from edgevision.training.augment import Shares
from edgevision.vision.fields import HALF_HEAD
from edgevision.vision.model import Stage

RECIPES = Path(__file__).parent / "recipes"
Channel = Literal["grey", "sobel", "hog", "gabor", "histogram"]
USUAL_CHANNELS: list[Channel] = ["grey", "hog"]


def _known_fields(by_field: dict[str, Any]) -> dict[str, Any]:
    if unknown := by_field.keys() - set(FIELDS):
        raise ValueError(f"{min(unknown)} is not one of {', '.join(FIELDS)}")
    return by_field


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    def digest(self, *more: object) -> str:
        return f"{zlib.crc32(f'{self.model_dump_json()}{more}'.encode()):08x}"


class TileSettings(Settings):
    count: int = Field(gt=0)
    held_out: int = Field(gt=0)
    sets: dict[str, float]  # how often a head of each set is drawn
    favour_turned: float = 2
    favour_faceless: float = 2.5
    shares: Shares = Shares()


class Crop(Settings):
    anchor: Literal["head", "ellipse", "face", "nose", "mouth", "eyes"]
    span: float = Field(gt=0.1, lt=10)  # in units
    size: int = Field(ge=16, le=128, multiple_of=16)  # pixels
    upright: bool = False
    mirror: bool = False
    rectangles: list[tuple[int, int]] = [(2, 2)]  # cells of 2 pixels
    patch: int | None = None  # cells; the whole crop by default
    patches: int = Field(1, ge=1, le=32)  # along each side
    scattered: int = Field(0, ge=0, le=1024)  # this many at random places instead
    ring: int = Field(0, ge=0, le=1024)  # or this many along a typical head's contour
    channels: list[Channel] = Field(USUAL_CHANNELS, min_length=1)

    def layout(self) -> dict[str, Any]:
        patch = self.patch or self.size // 2
        spare, steps = self.size // 2 - patch, self.patches - 1
        along = [round(spare * i / steps) for i in range(self.patches)] if steps else [spare // 2]
        corners = [(x, y) for y in along for x in along]
        if self.scattered:
            drawn = np.random.default_rng(0).integers(max(spare, 0) + 1, size=(self.scattered, 2))
            corners = [(x, y) for y, x in sorted(drawn.tolist())]
        if self.ring:
            turn = 2 * np.pi * (np.arange(self.ring) + 0.5) / self.ring
            reach = HALF_HEAD * self.size / 2 / self.span
            around = np.rint(spare / 2 + reach * np.c_[np.cos(turn), np.sin(turn)]).astype(int)
            corners = [(x, y) for x, y in around.tolist()]
        unit = "head_size" if self.anchor in ("head", "ellipse") else "face_size"
        as_given = self.model_dump(exclude={"scattered", "ring", "channels"})
        return as_given | {"unit": unit, "patch": patch, "patches": corners}


class Boosted(Settings):
    """Oblivious trees, for the vector walker."""

    trees: int = Field(gt=0)
    depth: int = Field(6, ge=4, le=6)
    candidates: int = Field(256, gt=0, multiple_of=64)
    judges: int = Field(6000, gt=0)
    window: int = Field(6000, gt=0)
    rate: float = Field(0.2, gt=0, le=1)
    ridge: float = Field(1000, gt=0)
    refits: int = Field(2, ge=0)


class Bagged(Settings):
    """Ordinary trees, as in the papers, for the plain walker."""

    trees: int = Field(gt=0)
    depth: int = Field(15, ge=1, le=32)
    bag: float = Field(0.1, gt=0, le=1)  # the share of all patches that a tree learns from
    candidates: int = Field(512, gt=0, le=8192, multiple_of=64)
    judges: int = Field(1000, gt=1)  # the most patches on which a node compares them
    leaf: int = Field(10, gt=0, le=100_000)  # the fewest patches in one
    covered: float = Field(0, ge=0, le=1)  # the share of heads that are partly hidden
    jointly: dict[str, PositiveFloat] = {}  # like `estimates`, but they only guide the splits

    _fields = field_validator("jointly")(_known_fields)


class Jitter(Settings):
    """Spread added to what earlier stages produce: they are better on tiles than on new faces."""

    place: float = 0  # in sizes
    size: float = 0  # logarithm
    roll: float = 0
    pose: float = 0


class StageRecipe(Settings):
    name: str = Field(pattern=r"^\w+$")
    crop: Crop
    # Each field's error at which the loss stops growing squared. Odds have a logistic loss.
    estimates: dict[str, float]
    boosted: Boosted | None = None
    bagged: Bagged | None = None
    vote: Literal["mean", "contour", "class", "mode", "either"] = "mean"
    settings: list[float] = []
    neighbours: int = 1
    keep: dict[str, float] = {}  # the share of a field's earlier value that stays
    cut_off: float = Field(0, ge=0, le=1)  # share of heads shown again beside a picture's edge
    needs: dict[str, tuple[float, float]] = {}  # other heads pass the stage unchanged
    # Like `needs`, but only in the finished model. That saves time on what is plain either way,
    # while each stage still learns from everything, so that their mistakes differ.
    screen: dict[str, tuple[float, float]] = Field({}, exclude=True)
    under: dict[str, list[float]] = {}  # the edges of the parent's classes: a forest for each
    overlap: float = 0  # each forest also learns from this far into the next class
    samples: int | None = None  # all tiles by default
    jitter: Jitter = Jitter()
    rounds: list[int] = []  # trees after each round of mining, before the last
    passes: int = Field(1, gt=0)  # over the photos, in a round of mining
    weights: dict[str, float] = {}  # of each set's tiles; 1 by default

    _fields = field_validator("estimates", "keep", "needs", "screen", "under")(_known_fields)

    @model_validator(mode="after")
    def _can_be_trained(self) -> "StageRecipe":
        """Before hours go into the stages ahead of it."""
        if (self.boosted is None) == (self.bagged is None):
            raise ValueError("a stage needs either boosted or bagged")
        if self.bagged and self.rounds:
            raise ValueError("rounds of mining need boosted trees")
        if self.bagged and self.vote != "either" and any("_odds" in f for f in self.estimates):
            raise ValueError("bagged trees give odds only with vote: either")
        _ = Stage(self.name, self.layout()).core
        return self

    def layout(self) -> dict[str, Any]:
        keep = [self.keep.get(name, 0.0) for name in self.estimates]
        return self.crop.layout() | {
            "vote": self.vote,
            "fields": list(self.estimates),
            "keep": keep,
            "gain": [1 - share for share in keep],
            "settings": self.settings,
            "neighbours": self.neighbours,
        }


class ScanRecipe(StageRecipe):
    boosted: Boosted
    miss: float = Field(gt=0, lt=1)  # the share of true places that early rejection may lose

    @field_validator("crop")
    @classmethod
    def _usual_channels(cls, crop: Crop) -> Crop:
        if set(crop.channels) != set(USUAL_CHANNELS):
            raise ValueError("the stage that scans has the channels grey and hog")
        return crop


class Recipe(Settings):
    seed: int = 0
    tiles: TileSettings
    scan: ScanRecipe
    find: list[StageRecipe]
    read: list[StageRecipe]

    @model_validator(mode="after")
    def _names_differ(self) -> "Recipe":
        """A model's file keeps each stage's arrays under its name."""
        names = [stage.name for stage in self.stages]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two stages are called {repeated[0]}")
        return self

    @property
    def stages(self) -> list[StageRecipe]:
        return [self.scan, *self.find, *self.read]


def load_recipe(name: str) -> Recipe:
    """One of ours by name, or a file."""
    ours = RECIPES / f"{name}.yaml"
    return load_file(ours if ours.is_file() else Path(name), Recipe)
