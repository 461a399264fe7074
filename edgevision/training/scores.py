"""How far heads are from their truth."""

import numpy as np

from edgevision.training.datasets import facing
from edgevision.training.examples import Examples
from edgevision.vision import fields as f


def direction_error(heads: np.ndarray, truth: np.ndarray) -> np.ndarray:
    found, true = (facing(rows[:, f.YAW], rows[:, f.PITCH]) for rows in (heads, truth))
    return np.degrees(np.arccos(np.clip((found * true).sum(1), -1, 1)))


def field_error(heads: np.ndarray, truth: np.ndarray, name: str) -> np.ndarray:
    """Degrees for angles; otherwise percent: of the head's size, or wrong. NaN where unlabelled."""
    column = f.COLUMN[name]
    found, true = heads[:, column], truth[:, column]
    if column < f.YAW:
        where = f.point(name[:-2])
        return (
            100 * np.linalg.norm(heads[:, where] - truth[:, where], axis=1) / truth[:, f.HEAD_SIZE]
        )
    if column == f.YAW:
        return direction_error(heads, truth)
    if column in (f.PITCH, f.ROLL):
        return np.abs(found - true)
    if column < f.ROLL:
        return 100 * np.abs(np.log(found / true))
    return np.where(np.isnan(true + found), np.nan, 100.0 * ((found > 0) != (true > 0.5)))


def describe(examples: Examples, names: list[str]) -> str:
    errors = {
        "direction" if name == "yaw" else name.removesuffix("_x"): field_error(
            examples.heads, examples.truth, name
        )
        for name in names
        if not name.endswith("_y")
    }
    known = {name: error[~np.isnan(error)] for name, error in errors.items()}
    return ", ".join(f"{name} {error.mean():.2f}" for name, error in known.items() if len(error))
