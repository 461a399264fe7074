"""A recipe says how each stage of the chain is trained. docs/training.md describes its keys."""

import zlib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from edgevision._core import FIELDS
from edgevision.config.yaml_file import load_file
from edgevision.training.augment import Shares

RECIPES = Path(__file__).parent / "recipes"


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
    anchor: Literal["head", "face", "nose", "mouth", "eyes"]
    span: float = Field(gt=0.1, lt=10)  # in head sizes around the head, else in face sizes
    size: int = Field(ge=16, le=128, multiple_of=16)  # pixels
    upright: bool = False
    mirror: bool = False
    rectangles: list[tuple[int, int]] = [(2, 2)]  # cells of 2 pixels
    patch: int | None = None  # cells; the whole crop by default
    patches: int = Field(1, ge=1, le=32)  # along each side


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
    boosted: Boosted
    vote: Literal["mean", "contour"] = "mean"
    settings: list[float] = []
    neighbours: int = 1
    keep: dict[str, float] = {}  # the share of a field's earlier value that stays
    plain_walls: float = Field(0, ge=0, le=1)  # share of turned heads shown again before a wall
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

    @field_validator("estimates", "keep", "needs", "screen", "under")
    @classmethod
    def _known_fields(cls, by_field: dict[str, Any]) -> dict[str, Any]:
        if unknown := by_field.keys() - set(FIELDS):
            raise ValueError(f"{min(unknown)} is not one of {', '.join(FIELDS)}")
        return by_field

    def layout(self) -> dict[str, Any]:
        crop, cells = self.crop, self.crop.size // 2
        patch = crop.patch or cells
        spare = cells - patch
        steps = crop.patches - 1
        corners = [round(spare * i / steps) for i in range(crop.patches)] if steps else [spare // 2]
        keep = [self.keep.get(name, 0.0) for name in self.estimates]
        return crop.model_dump(exclude={"patch", "patches"}) | {
            "unit": "head_size" if crop.anchor == "head" else "face_size",
            "patch": patch,
            "patches": [(x, y) for y in corners for x in corners],
            "vote": self.vote,
            "fields": list(self.estimates),
            "keep": keep,
            "gain": [1 - share for share in keep],
            "settings": self.settings,
            "neighbours": self.neighbours,
        }


class ScanRecipe(StageRecipe):
    miss: float = Field(gt=0, lt=1)  # the share of true places that early rejection may lose


class Recipe(Settings):
    seed: int = 0
    tiles: TileSettings
    scan: ScanRecipe
    find: list[StageRecipe]
    read: list[StageRecipe]

    @property
    def stages(self) -> list[StageRecipe]:
        return [self.scan, *self.find, *self.read]


def load_recipe(name: str) -> Recipe:
    """One of ours by name, or a file."""
    ours = RECIPES / f"{name}.yaml"
    return load_file(ours if ours.is_file() else Path(name), Recipe)
