"""Notices that the camera no longer points where it did when the room was calibrated.

The room is remembered as landmarks: in each cell of a grid, the place and direction of one edge.
They hold no brightness, and a cell is larger than a face, so they can be kept on disk. People and
furniture hide some landmarks. Only a knock displaces all of them, so the camera has moved when they
fit much better somewhere else, or fit no better in their own place than anywhere.
"""

import json
import logging
import math
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edgevision.cameras.edges import DIRECTIONS, THUMBNAIL, Edges
from edgevision.files import write_atomically

log = logging.getLogger(__name__)

FORMAT = 1
WIDTH, HEIGHT = THUMBNAIL
CELL_PX = 12
COLUMNS = math.ceil(WIDTH / CELL_PX)
CELLS = COLUMNS * math.ceil(HEIGHT / CELL_PX)
FEWEST_LANDMARKS = 40
PROVEN = 120  # sightings, or ten minutes. These are never replaced, so a slow sag shows too.
REACH_PX, STEP_PX = 24, 2  # of the search for a better fit; one step is no knock
ROLLS = np.radians([0, -1.5, 1.5, -3, 3])
LOOKS_TO_AGREE = 3
AGREE_SECONDS = 2.0


class AimWatch:
    def __init__(self, file: Path, revision: int) -> None:
        self.moved = False
        self._file, self._revision = file, revision
        self._landmarks = np.zeros((4, CELLS), np.int32)  # x, y, direction, sightings (0: none)
        self._looks = 0
        self._dissent: list[float] = []  # when the latest looks disagreed with `moved`
        self._load()

    @property
    def in_doubt(self) -> bool:
        return bool(self._dissent) or self._looks < LOOKS_TO_AGREE

    def look(self, edges: Edges, seconds: float) -> None:
        self._looks += 1
        x, y, direction, sightings = self._landmarks
        sightings[edges.shown[y, x] == 0] = 0  # under a mask that is new
        nearby = directions_nearby(edges)
        seen = nearby[y + REACH_PX, x + REACH_PX] >> direction & 1 == 1
        plain = np.count_nonzero(sightings) < FEWEST_LANDMARKS or self._fit(seen) > 0.6
        moved = False if plain else self._search(nearby)
        if moved is False and not self.moved:
            self._learn(edges, seen)

        if moved is None or moved == self.moved:
            self._dissent.clear()
        else:
            self._dissent.append(seconds)
        agreed = (
            len(self._dissent) >= LOOKS_TO_AGREE and seconds - self._dissent[0] >= AGREE_SECONDS
        )
        knocked_while_off = self._looks == 1 and self._dissent and moved
        if agreed or knocked_while_off:
            self.moved = not self.moved
            self._dissent.clear()
            self._save()
        elif self._looks.bit_count() == 1:  # ever more rarely, to spare the SD card
            self._save()

    def _fit(self, seen: np.ndarray) -> np.ndarray:
        """The share of landmarks seen, on the worst of four axes: an edge slides along itself."""
        _, _, direction, sightings = self._landmarks
        weights = AXIS_WEIGHTS[:, direction] * sightings.astype(np.float32)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-6)
        return (weights @ seen.astype(np.float32)).min(axis=0)

    def _search(self, nearby: np.ndarray) -> bool | None:
        """Whether the camera has moved, or None when too much is hidden to tell."""
        x, y, direction, _ = self._landmarks
        side = 2 * REACH_PX + 1
        windows = sliding_window_view(nearby, (side, side))[..., ::STEP_PX, ::STEP_PX]
        bits = (1 << direction).astype(np.uint16)[:, None, None]

        def fits(roll: float) -> np.ndarray:
            rows = np.rint(y + roll * (x - WIDTH / 2)).astype(int).clip(0, HEIGHT - 1)
            columns = np.rint(x - roll * (y - HEIGHT / 2)).astype(int).clip(0, WIDTH - 1)
            seen = windows[rows, columns] & bits != 0
            return self._fit(seen.reshape(CELLS, -1)).reshape(seen.shape[1:])

        level = fits(0)
        centre = slice(REACH_PX // STEP_PX - 1, REACH_PX // STEP_PX + 2)
        chance = np.percentile(level, 90)
        here = level[centre, centre].max() - chance
        if here < 0.06:
            return True
        best = max(level.max(), *(fits(roll).max() for roll in ROLLS[1:])) - chance
        if here < 0.62 * best:
            return True
        return False if here > 0.12 and here > 0.8 * best else None

    def _learn(self, edges: Edges, seen: np.ndarray) -> None:
        """Trusts what stays, and swaps what does not for its cell's strongest edge."""
        sightings = self._landmarks[3]
        unproven = sightings < PROVEN
        sightings[:] = np.where(unproven, (sightings + 1) * (seen & (sightings > 0)), sightings)
        cell = edges.y // CELL_PX * COLUMNS + edges.x // CELL_PX
        wanted = np.flatnonzero(sightings[cell] == 0)
        wanted = wanted[np.argsort(-edges.strength[wanted])]
        cells, first = np.unique(cell[wanted], return_index=True)
        best = wanted[first]
        direction = np.rint(edges.direction[best]) % DIRECTIONS
        self._landmarks[:3, cells] = edges.x[best], edges.y[best], direction
        sightings[cells] = 1

    def _load(self) -> None:
        try:
            saved = json.loads(self._file.read_bytes())
            if saved["format"] == FORMAT and saved["revision"] == self._revision:
                landmarks = np.array(saved["landmarks"], np.int32).reshape(4, CELLS)
                limits = [[WIDTH - 1], [HEIGHT - 1], [DIRECTIONS - 1], [PROVEN]]
                self._landmarks, self.moved = landmarks.clip(0, limits), bool(saved["moved"])
        except FileNotFoundError:
            pass
        except (OSError, ValueError, LookupError, TypeError) as error:
            log.warning("%s is unreadable (%s); learning the camera's aim anew", self._file, error)

    def _save(self) -> None:
        saved = {"format": FORMAT, "revision": self._revision, "moved": self.moved}
        text = json.dumps(saved | {"landmarks": self._landmarks.tolist()}, separators=(",", ":"))
        try:
            write_atomically(self._file, text.encode())
        except OSError as error:
            log.warning("The camera's aim cannot be saved: %s", error)


AXIS_WEIGHTS = (
    np.cos(np.pi * (2 * np.arange(DIRECTIONS) / DIRECTIONS - np.arange(4)[:, None] / 4)) ** 4
).astype(np.float32)


def directions_nearby(edges: Edges) -> np.ndarray:
    """An image, with a border of REACH_PX: a bit for each edge direction within one pixel."""
    below = np.floor(edges.direction).astype(np.int32)
    bits = np.zeros((HEIGHT + 2 * REACH_PX + 2, WIDTH + 2 * REACH_PX + 2), np.uint16)
    either_side = 1 << (below & DIRECTIONS - 1) | 1 << (below + 1 & DIRECTIONS - 1)
    bits.put((edges.y + REACH_PX + 1) * bits.shape[1] + edges.x + REACH_PX + 1, either_side)
    rows = bits[:-2] | bits[1:-1] | bits[2:]
    return rows[:, :-2] | rows[:, 1:-1] | rows[:, 2:]
