"""How the stages' opinions become the odds of a head, and which rows are of one head."""

import numpy as np

from edgevision import _core
from edgevision.vision import fields as f
from edgevision.vision.model import Model

SMALLEST_HEAD_PX = 22
NO_FACE_ODDS, CLEAR_FACE_ODDS = -3.5, 3.0
APART_REACH, APART_RATIO = 0.55, 4.0
AT_ONCE = 1024  # rows, which bounds the memory


def calibrate(model: Model, rows: np.ndarray) -> None:
    """Replaces the head odds that the stages left with the true ones."""
    for_look, for_size, shift = model.head_calibration
    look, size = head_evidence(rows)
    rows[:, f.HEAD_ODDS] = for_look * look + for_size * size + shift


def head_evidence(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A mean of the head's odds and its face's, and the logarithm of its size.

    The larger a face, the more it shows and the more it counts beside the outline. A head may show
    no face, so the lack of one counts only so far against it.
    """
    size = log_size(rows)
    share = np.minimum(0.25 + 0.2 * size, 0.6)
    own, face = rows[:, f.HEAD_ODDS], np.fmax(rows[:, f.FACE_ODDS], NO_FACE_ODDS)
    return own + share * (face - own), size


def log_size(rows: np.ndarray) -> np.ndarray:
    """In doubles, since NumPy's logarithm of singles differs between arm64 and x86."""
    return np.log(rows[:, f.HEAD_SIZE] / SMALLEST_HEAD_PX, dtype=float)


def apart(rows: np.ndarray) -> list[int]:
    """The best of each set of rows that are on one head, or on a part of it."""
    return _core.best_apart(rows, APART_REACH, APART_RATIO)


def beside(rows: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """The rows that are apart from all of `heads`."""
    others, free = heads[:, f.HEAD_SIZE], np.ones(len(rows), bool)
    for start in range(0, len(rows), AT_ONCE):
        part = rows[start : start + AT_ONCE]
        sizes = part[:, f.HEAD_SIZE, None]
        near = abs(f.places(part)[:, None] - f.places(heads)) < APART_REACH / 2 * (sizes + others)
        alike = (sizes < APART_RATIO * others) & (others < APART_RATIO * sizes)
        free[start : start + AT_ONCE] = ~(near & alike).any(1)
    return rows[free]
