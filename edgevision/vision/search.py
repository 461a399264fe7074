"""The search of a whole frame."""

from collections.abc import Sequence

import numpy as np

from edgevision import _core
from edgevision.vision import fields as f
from edgevision.vision.company import odds_from_company, odds_from_share
from edgevision.vision.evidence import (
    SMALLEST_HEAD_PX,
    apart,
    beside,
    calibrate,
    log_size,
)
from edgevision.vision.heads import HeadReader
from edgevision.vision.realign import realign

FOUND_ODDS = -1.8  # 85% of the heads found in held-out crowds are then real
SECOND_LOOK_ODDS = 1.5  # how far short of that a first look may fall
SURE_HEAD_ODDS = 2.5
HASTE = 1.8 * SMALLEST_HEAD_PX**2  # the scan asks for 1.8 more odds of the smallest heads
HOPELESS_ODDS, HOPE_PER_SIZE = -0.7, 1.5
SCALE_STEP = 2**0.5  # the core's
# The smallest scale would cost as much as all the others, so only the far rows of a room get it.
LONE_HEAD_PX, FAR_HEAD_PX, FAR_REACH_PX = 30, 32, 25

Window = tuple[float, ...]


def search(
    reader: HeadReader, least_odds: float = FOUND_ODDS, calibrating: bool = False
) -> np.ndarray:
    """Every head in the frame, the surest first, not yet read.

    Calibrating gives up on no proposal early, and judges each head as if it were alone.
    """
    hopeless = -np.inf if calibrating else HOPELESS_ODDS
    width, height = reader.size
    scales = np.log(1.3 * min(width, height) / LONE_HEAD_PX) / np.log(SCALE_STEP)
    sizes = LONE_HEAD_PX * SCALE_STEP ** np.arange(max(0, int(scales) + 1))
    everywhere = [(0, 0, width, height, size, size) for size in sizes]
    rows = _with_more(reader, f.blank(0), everywhere, hopeless)
    if far := [(0, a, width, b, SMALLEST_HEAD_PX, SMALLEST_HEAD_PX) for a, b in _far_rows(rows)]:
        rows = _with_more(reader, rows, far, hopeless)
    rows = rows[rows[:, f.HEAD_ODDS] > least_odds - SECOND_LOOK_ODDS]
    rows = _looked_at_twice(reader, rows[_core.best_apart(rows, 0.15, 1.25)])
    rows = rows[apart(rows)]
    if not calibrating:
        rows[:, f.HEAD_ODDS] += odds_from_company(rows) + odds_from_share(rows, reader.size)
        rows = rows[np.argsort(-rows[:, f.HEAD_ODDS], kind="stable")]
    rows = rows[rows[:, f.HEAD_ODDS] > least_odds]
    realign(reader, rows)
    return rows


def _with_more(
    reader: HeadReader, known: np.ndarray, windows: Sequence[Window], hopeless: float
) -> np.ndarray:
    """A head draws many proposals, so the best on each spot goes first, and may spare the rest."""
    rows = reader.propose(np.array(windows, np.float32).reshape(-1, 6), HASTE)
    rows = beside(rows[_core.best_apart(rows, 0.25, 1.4)], _clear(known))
    first = apart(rows)
    best = _judged(reader, rows[first], hopeless)
    others = _judged(reader, beside(np.delete(rows, first, 0), _clear(best)), hopeless)
    return np.concatenate([known, best, others])


def _clear(rows: np.ndarray) -> np.ndarray:
    return rows[(rows[:, f.HEAD_ODDS] > SURE_HEAD_ODDS) & (rows[:, f.FACE_ODDS] > 0)]


def _judged(reader: HeadReader, rows: np.ndarray, hopeless: float) -> np.ndarray:
    # Most proposals are small and false, and a small one needs better odds to pass in the end.
    for stage in reader.model.find:
        reader.run((stage,), rows)
        rows = rows[rows[:, f.HEAD_ODDS] + HOPE_PER_SIZE * log_size(rows) > hopeless]
        if stage.layout["fields"] == ["head_odds"]:  # of those that met on one spot, the best
            rows = rows[_core.best_apart(rows, 0.12, 1.2)]
    calibrate(reader.model, rows)
    return rows


def _far_rows(rows: np.ndarray) -> list[list[float]]:
    """The top and bottom of each band of the picture that has small heads, and may have smaller."""
    small = rows[(rows[:, f.HEAD_ODDS] > 0) & (rows[:, f.HEAD_SIZE] < FAR_HEAD_PX)]
    bands: list[list[float]] = []
    for y in sorted(small[:, f.HEAD][:, 1].tolist()):
        if not bands or y - FAR_REACH_PX > bands[-1][1]:
            bands.append([y - FAR_REACH_PX, 0])
        bands[-1][1] = y + FAR_REACH_PX
    return bands


def _looked_at_twice(reader: HeadReader, rows: np.ndarray) -> np.ndarray:
    """A proposal that was far off, as on a profile, is judged badly: look from where it settled.

    Sure heads need no second look, and what lies on one is dropped without it.
    """
    sure = rows[rows[:, f.HEAD_ODDS] > SURE_HEAD_ODDS]
    rows = beside(rows, sure)
    again = f.placed(rows[:, f.HEAD], rows[:, f.HEAD_SIZE])
    reader.find(again)
    mean = (rows[:, f.HEAD_ODDS] + again[:, f.HEAD_ODDS]) / 2
    rows = np.where(again[:, f.HEAD_ODDS, None] > rows[:, f.HEAD_ODDS, None], again, rows)
    rows[:, f.HEAD_ODDS] = mean
    return np.concatenate([sure, rows])
