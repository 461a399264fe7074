"""faces.jpg: average faces by look, expression and pose. training/average_faces.py makes it.

Each is the mean of dozens of people from FairFace (Kärkkäinen and Joo, CC BY 4.0), so no real
person shows. All turn to the picture's right; the other side is their mirror image.
"""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

PATH = Path(__file__).with_name("faces.jpg")
LOOKS = 6
YAWS = (0, 15, 30, 45, 60)
PITCHES = (-38, -24, -10, 5)
FACE_PX = 64
TILE_PX = 96  # the middle of the eyes and the mouth is at a tile's centre
GRID = (LOOKS, 2, len(PITCHES), len(YAWS))  # the second axis is plain, then smiling


def save(tiles: np.ndarray, path: Path) -> None:
    rows = tiles.reshape(LOOKS * 2, -1, TILE_PX, TILE_PX, 3)
    sheet = np.vstack([np.hstack(list(row)) for row in rows])
    cv2.imwrite(str(path), sheet, [cv2.IMWRITE_JPEG_QUALITY, 88, cv2.IMWRITE_JPEG_OPTIMIZE, 1])


@cache
def load() -> np.ndarray:
    """BGR tiles, indexed as GRID."""
    sheet = np.asarray(cv2.imread(str(PATH)))
    rows = sheet.reshape(LOOKS * 2, TILE_PX, -1, TILE_PX, 3).swapaxes(1, 2)
    return rows.reshape(*GRID, TILE_PX, TILE_PX, 3)
