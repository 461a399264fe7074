"""What a stage's forests must answer, for each kind of vote. cpp_core/voting.cpp counts them."""

from collections.abc import Sequence

import numpy as np

from edgevision.training.examples import Examples
from edgevision.training.recipe import StageRecipe
from edgevision.vision import fields as f
from edgevision.vision.model import Stage

# Of the probability of being on the head, and of the distance to the contour in head sizes.
CONTOUR_TOLERANCE = np.array([0.5, 0.05])


def targets_of(
    recipe: StageRecipe, stage: Stage, blocks: Sequence[Examples]
) -> tuple[np.ndarray, list[bool], np.ndarray]:
    """Targets by output and sample, which outputs are logistic, and each one's tolerance."""
    local = np.concatenate([stage.core.in_view(block.heads, block.truth) for block in blocks])
    centres = np.array(stage.core.centres)[np.concatenate([block.patch_of for block in blocks])]
    if recipe.vote == "contour":
        half = np.exp(local[:, [f.HALF_WIDTH, f.HALF_HEIGHT]])
        radius = np.linalg.norm((centres - local[:, f.ELLIPSE]) / half, axis=1)
        inside = (1 - radius) * np.sqrt(half.prod(1))
        return np.array([inside > 0, inside]), [False, False], CONTOUR_TOLERANCE
    columns = [f.COLUMN[name] for name in recipe.estimates]
    logistic = [column >= f.HEAD_ODDS for column in columns]
    return local[:, columns].T, logistic, np.array(list(recipe.estimates.values()))
