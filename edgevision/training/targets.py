"""What a stage's forests must answer, for each kind of vote. cpp_core/voting.cpp counts them.

`local` is the truth in the crop's coordinates, and `centres` are the patches': a row each.
"""

from collections.abc import Sequence

import numpy as np

from edgevision.training.examples import Examples
from edgevision.training.recipe import StageRecipe
from edgevision.vision import fields as f
from edgevision.vision.model import Stage

# Of the probability of being on the head, and of the distance to the contour in head sizes.
CONTOUR_TOLERANCE = np.array([0.5, 0.05])


def truth_in_view(stage: Stage, blocks: Sequence[Examples]) -> np.ndarray:
    return np.concatenate([stage.core.in_view(block.heads, block.truth) for block in blocks])


def depth_in_contour(local: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The signed distance of 2017, section 3.1, along the ray from the ellipse's centre."""
    half = np.exp(local[:, [f.HALF_WIDTH, f.HALF_HEIGHT]])
    radius = np.hypot(*((centres - local[:, f.ELLIPSE]) / half).T)
    return (1 - radius) * np.sqrt(half[:, 0] * half[:, 1])


def nearest_class(values: np.ndarray, centres: Sequence[float]) -> np.ndarray:
    """-1 where there is no value."""
    nearest = np.abs(values[..., None] - np.array(centres)).argmin(-1)
    return np.where(np.isnan(values), -1, nearest)


def field_values(
    recipe: StageRecipe, names: Sequence[str], local: np.ndarray, centres: np.ndarray
) -> np.ndarray:
    """By field and patch. A vote for the mode gives points as offsets from the patch."""
    columns = [f.COLUMN[name] for name in names]
    values = local[:, columns].T.copy()
    for row, column in zip(values, columns, strict=True):
        if recipe.vote == "mode" and column < f.YAW:
            row -= centres[:, column % 2]
    return values


def patch_targets(
    recipe: StageRecipe, local: np.ndarray, centres: np.ndarray
) -> tuple[np.ndarray, list[bool], np.ndarray]:
    """Targets by output and patch, which outputs are logistic, and each one's tolerance."""
    if recipe.vote == "contour":
        depth = depth_in_contour(local, centres)
        return np.array([depth > 0, depth]), [False, False], CONTOUR_TOLERANCE
    values = field_values(recipe, list(recipe.estimates), local, centres)
    tolerance = np.array(list(recipe.estimates.values()))
    if recipe.vote == "class":
        classes = nearest_class(values[0], recipe.settings)
        values = np.where(classes < 0, np.nan, classes == np.c_[: len(recipe.settings)])
        tolerance = np.ones(len(values))
    elif recipe.vote == "mode":  # the last output is the vote's weight
        values, tolerance = np.r_[values, np.ones_like(values[:1])], np.r_[tolerance, 1]
    elif recipe.vote == "mean":
        return values, [f.COLUMN[name] >= f.HEAD_ODDS for name in recipe.estimates], tolerance
    return values, [False] * len(values), tolerance


def targets_of(
    recipe: StageRecipe, stage: Stage, blocks: Sequence[Examples]
) -> tuple[np.ndarray, list[bool], np.ndarray]:
    """`patch_targets` for the one patch that each example names."""
    centres = np.array(stage.core.centres)[np.concatenate([block.patch_of for block in blocks])]
    return patch_targets(recipe, truth_in_view(stage, blocks), centres)
