"""Which seats to search, and when: in turn, so that no frame pays for them all."""

import numpy as np

from edgevision.seats.filters import PerSeat
from edgevision.vision import fields as f
from edgevision.vision.heads import HeadReader
from edgevision.vision.search import SCALE_STEP

SEARCH_REACH = 1.45  # head sizes
SMALLEST_HEAD_PX = 16
SEARCH_SECONDS = 0.35  # between searches of a seat with no clear face
RECHECK_SECONDS = 6.0  # and of one with a face, in case that is a poster's
STILL_SECONDS = 1.5  # and of one whose picture is as it was when it was last searched
STILL_LEVELS = 14  # of grey, by which no part of such a picture differs
AREA_SPAN = 3.6  # head sizes


class Searches(PerSeat):
    def __init__(self, wanted: np.ndarray, sizes: np.ndarray) -> None:
        self._wanted, self._sizes = wanted, sizes
        self._rates = wanted / SEARCH_SECONDS
        self._most = np.count_nonzero(wanted)
        self._rate = self._most / SEARCH_SECONDS
        self.owed = float(self._most)
        self.turn_at = np.full(len(sizes), -np.inf)
        self.searched_at = self.turn_at.copy()
        self.areas = f.no_glimpses(len(sizes))

    def wait(self, elapsed: float) -> None:
        self.owed = min(self.owed + self._rate * elapsed, self._most)

    def pace(self, clear: np.ndarray) -> None:
        self._rates = self._wanted * np.where(clear, 1 / RECHECK_SECONDS, 1 / SEARCH_SECONDS)
        self._rate = float(self._rates.sum())

    def hurry(self, seats: np.ndarray) -> None:
        self.turn_at[seats] = self.searched_at[seats] = -np.inf
        self.owed += len(seats)

    def propose(self, reader: HeadReader, rests: np.ndarray, seconds: float) -> np.ndarray:
        """Searches the seats that are owed it, the most overdue first."""
        count, self.owed = divmod(self.owed, 1)
        if not count:
            return f.blank(0)
        overdue = np.minimum(seconds - self.turn_at, 1e6) * self._rates
        seats = (-overdue).argsort(kind="stable")[: int(count)]
        self.turn_at[seats] = seconds
        centres, sizes = rests[seats, None].view(float), self._sizes[seats]
        areas = reader.glimpse(f.placed(centres, AREA_SPAN * sizes))
        needed = abs(areas - self.areas[seats].astype(np.int16)).max(1) > STILL_LEVELS
        needed |= self.searched_at[seats] < seconds - STILL_SECONDS
        seats = seats[needed]
        if not len(seats):
            return f.blank(0)
        self.searched_at[seats], self.areas[seats] = seconds, areas[needed]
        centres, sizes = centres[needed], sizes[needed, None]
        reach, smallest = SEARCH_REACH * sizes, np.maximum(sizes / SCALE_STEP, SMALLEST_HEAD_PX)
        bounds = centres - reach, centres + reach, smallest, sizes * SCALE_STEP
        return reader.propose(np.concatenate(bounds, axis=1, dtype=np.float32))
