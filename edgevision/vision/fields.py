"""The columns of the core's heads: a float32 row per head. cpp_core/head.h gives their meaning."""

import numpy as np

from edgevision._core import FIELDS, GLIMPSE_BYTES

COLUMN = {name: index for index, name in enumerate(FIELDS)}


def point(name: str) -> slice:
    return slice(COLUMN[f"{name}_x"], COLUMN[f"{name}_y"] + 1)


HEAD, FACE, NOSE, MOUTH, EYES, ELLIPSE = map(
    point, ("head", "face", "nose", "mouth", "eyes", "ellipse")
)
YAW, PITCH, ROLL = COLUMN["yaw"], COLUMN["pitch"], COLUMN["roll"]
HEAD_SIZE, FACE_SIZE = COLUMN["head_size"], COLUMN["face_size"]
HALF_WIDTH, HALF_HEIGHT = COLUMN["half_width"], COLUMN["half_height"]
HEAD_ODDS, FACE_ODDS = COLUMN["head_odds"], COLUMN["face_odds"]
MOUTH_ODDS, SMILE_ODDS = COLUMN["mouth_odds"], COLUMN["smile_odds"]
POINTS, SIZES = slice(0, YAW), slice(HEAD_SIZE, ROLL)
ELLIPSE_FIELDS = np.r_[ELLIPSE, HALF_WIDTH, HALF_HEIGHT, ROLL]
OF_FACE = np.isin(range(len(FIELDS)), np.r_[FACE, NOSE, MOUTH, EYES, YAW, PITCH, ROLL, SMILE_ODDS])

HEAD_PER_FACE = 1.36  # a head's size over its face's
HALF_HEAD = np.array([0.44, 0.565])  # a typical head's half width and half height, in its sizes


def blank(count: int) -> np.ndarray:
    rows = np.empty((count, len(FIELDS)), np.float32)
    rows.fill(np.nan)
    return rows


def no_glimpses(count: int) -> np.ndarray:
    return np.zeros((count, GLIMPSE_BYTES), np.uint8)


def placed(centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Heads of which only the place and size are known."""
    rows = blank(len(sizes))
    rows[:, HEAD], rows[:, HEAD_SIZE] = centres, sizes
    return rows


def places(rows: np.ndarray) -> np.ndarray:
    """As complex numbers, x + iy. A view, which moves with the rows."""
    return rows[:, HEAD].view(np.complex64)[:, 0]


def probability(odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * odds)
