"""The search of a whole frame, and how the stages' opinions become the odds of a head."""

from typing import TYPE_CHECKING

import numpy as np

from edgevision import _core
from edgevision.vision import fields as f
from edgevision.vision.company import odds_from_company
from edgevision.vision.model import Model

if TYPE_CHECKING:
    from edgevision.vision.heads import HeadReader

SMALLEST_HEAD_PX = 22
FOUND_ODDS = -2.0  # 85% of the heads found in held-out crowds are then real
SECOND_LOOK_ODDS = 1.5  # how far short of that a first look may fall
SURE_HEAD_ODDS = 3.0
HASTE = 1.1 * SMALLEST_HEAD_PX**2  # the scan asks for 1.1 more odds of the smallest heads
APART_REACH, APART_RATIO = 0.55, 4.0
HOPELESS_ODDS, HOPE_PER_SIZE = -0.7, 1.5
SCALE_STEP = 2 ** (1 / 3)
NO_FACE_ODDS = -3.5
CLEAR_FACE_ODDS = 3.0
# Other places to start from, as a step right and down in head sizes, and a change of size.
STARTS = np.array([(0.13, 0.08, 0.85), (-0.13, 0.08, 0.85), (0.1, 0, 1.18), (-0.1, 0, 1.18)])
SAME_HEAD = 0.35  # head sizes


def search(
    reader: "HeadReader", least_odds: float = FOUND_ODDS, calibrating: bool = False
) -> np.ndarray:
    """Every head in the frame, the surest first, not yet read.

    Calibrating gives up on no proposal early, and judges each head as if it were alone.
    """
    hopeless = -np.inf if calibrating else HOPELESS_ODDS
    scales = np.log(1.3 * min(reader.size) / SMALLEST_HEAD_PX) / np.log(SCALE_STEP)
    sizes = SMALLEST_HEAD_PX * SCALE_STEP ** np.arange(max(0, int(scales) + 1))
    windows = np.array([(0, 0, *reader.size, size, size) for size in sizes], np.float32)
    rows = reader.propose(windows.reshape(-1, 6), HASTE)
    rows = rows[_core.best_apart(rows, 0.25, 1.4)]
    # Most proposals are small and false, and a small one needs better odds to pass in the end.
    for stage in reader.model.find:
        reader.run((stage,), rows)
        rows = rows[rows[:, f.HEAD_ODDS] + HOPE_PER_SIZE * _log_size(rows) > hopeless]
        if stage.layout["fields"] == ["head_odds"]:  # of those that met on one spot, the best
            rows = rows[_core.best_apart(rows, 0.12, 1.2)]
    calibrate(reader.model, rows)
    rows = rows[rows[:, f.HEAD_ODDS] > least_odds - SECOND_LOOK_ODDS]
    rows = _looked_at_twice(reader, rows[_core.best_apart(rows, 0.15, 1.25)])
    rows = rows[apart(rows)]
    if not calibrating:
        rows[:, f.HEAD_ODDS] += odds_from_company(rows)
        rows = rows[np.argsort(-rows[:, f.HEAD_ODDS], kind="stable")]
    rows = rows[rows[:, f.HEAD_ODDS] > least_odds]
    realign(reader, rows)
    return rows


def _looked_at_twice(reader: "HeadReader", rows: np.ndarray) -> np.ndarray:
    """A proposal that was far off, as on a profile, is judged badly: look from where it settled.

    Sure heads need no second look, and what lies on one is dropped without it.
    """
    sure = rows[rows[:, f.HEAD_ODDS] > SURE_HEAD_ODDS]
    sizes, sure_sizes = rows[:, f.HEAD_SIZE, None], sure[:, f.HEAD_SIZE]
    distance = np.linalg.norm(rows[:, None, f.HEAD] - sure[:, f.HEAD], axis=2)
    alike = (sizes < APART_RATIO * sure_sizes) & (sure_sizes < APART_RATIO * sizes)
    rows = rows[~(alike & (distance < APART_REACH * (sizes + sure_sizes) / 2)).any(1)]
    again = f.placed(rows[:, f.HEAD], rows[:, f.HEAD_SIZE])
    reader.find(again)
    mean = (rows[:, f.HEAD_ODDS] + again[:, f.HEAD_ODDS]) / 2
    rows = np.where(again[:, f.HEAD_ODDS, None] > rows[:, f.HEAD_ODDS, None], again, rows)
    rows[:, f.HEAD_ODDS] = mean
    return np.concatenate([sure, rows])


def realign(reader: "HeadReader", rows: np.ndarray) -> None:
    """Finds each doubtful face again from around its head, and keeps the clearest.

    Most large errors of pose are faces that the alignment lost. The head keeps its own odds, which
    the best of several looks would overstate.
    """
    face = rows[:, f.FACE_ODDS]
    doubtful = np.flatnonzero((face > NO_FACE_ODDS) & (face < CLEAR_FACE_ODDS))
    if not len(doubtful):
        return
    first = rows[doubtful]
    centre, size = first[:, f.HEAD], first[:, f.HEAD_SIZE]
    centres = centre + STARTS[:, None, :2] * size[:, None]
    looks = f.placed(centres.reshape(-1, 2), (STARTS[:, 2:] * size).ravel())
    reader.find(looks)
    looks = np.concatenate([first, looks]).reshape(-1, *first.shape)
    near = np.linalg.norm(looks[..., f.HEAD] - centre, axis=2) < SAME_HEAD * size
    best = np.where(near, np.fmax(looks[..., f.FACE_ODDS], -np.inf), -np.inf).argmax(0)
    looks[..., f.HEAD_ODDS] = first[:, f.HEAD_ODDS]
    rows[doubtful] = looks[best, np.arange(len(first))]


def calibrate(model: Model, rows: np.ndarray) -> None:
    """Replaces the head odds that the stages left with the true ones."""
    for_look, for_size, shift = model.head_calibration
    look, size = head_evidence(rows)
    rows[:, f.HEAD_ODDS] = for_look * look + for_size * size + shift


def apart(rows: np.ndarray) -> list[int]:
    """The best of each set of rows that are on one head, or on a part of it."""
    return _core.best_apart(rows, APART_REACH, APART_RATIO)


def head_evidence(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A mean of the head's odds and its face's, and the logarithm of its size.

    The larger a face, the more it shows and the more it counts beside the outline. A head may show
    no face, so the lack of one counts only so far against it. Size is evidence too, because a
    picture has far more small things than large ones that could be mistaken for a head.
    """
    size = _log_size(rows)
    share = np.minimum(0.25 + 0.2 * size, 0.6)
    own, face = rows[:, f.HEAD_ODDS], np.fmax(rows[:, f.FACE_ODDS], NO_FACE_ODDS)
    return own + share * (face - own), size


def _log_size(rows: np.ndarray) -> np.ndarray:
    """In doubles, since NumPy's logarithm of singles differs between arm64 and x86."""
    return np.log(rows[:, f.HEAD_SIZE] / SMALLEST_HEAD_PX, dtype=float)
