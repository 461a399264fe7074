"""Which seats to search, and when: a few at a time, so that no frame pays for them all."""

import numpy as np

from edgevision.seats.filters import PerSeat, in_turn
from edgevision.vision import fields as f
from edgevision.vision.heads import HeadReader
from edgevision.vision.search import SCALE_STEP

SEARCH_REACH = 1.45  # head sizes
SMALLEST_HEAD_PX = 16
HALF_STEP = SCALE_STEP**0.5  # the two scales searched lie either side of the seat's
SEARCH_SECONDS = 2.0  # between searches of a seat with no clear face, if its picture stays the same
RECHECK_SECONDS = 24.0  # and of one with a face, in case that is a poster's
AREA_SPAN = 3.6  # head sizes: the picture around an empty seat that is watched
AREA_LEVELS = 14  # of grey: a change in any part of it that may be somebody
AT_ONCE, SHARE_AT_ONCE = 8, 0.13  # seats that one frame searches, or this share if that is more


class Searches(PerSeat):
    def __init__(self, wanted: np.ndarray, sizes: np.ndarray) -> None:
        self._wanted, self._sizes = wanted, sizes
        self._most = len(sizes)  # the first frame searches them all
        self.searching = 0  # seats, in the last call of `propose`
        self.owed = wanted.copy()
        self.searched_at = np.full(len(sizes), -np.inf)
        self.areas = f.no_glimpses(len(sizes))

    def watch(self, reader: HeadReader, seen: np.ndarray, rests: np.ndarray) -> None:
        """Notes the seats without a head whose picture has changed since they were searched."""
        if len(seats := (self._wanted > (seen | self.owed)).nonzero()[0]):
            change = self._areas(reader, seats, rests) - self.areas[seats].astype(np.int16)
            self.owed[seats] = abs(change).max(1) > AREA_LEVELS

    def take_turns(self, clear: np.ndarray, seconds: float) -> None:
        period = np.where(clear, RECHECK_SECONDS, SEARCH_SECONDS)
        self.owed |= self._wanted & in_turn(self.searched_at, seconds, period)

    def propose(self, reader: HeadReader, rests: np.ndarray, seconds: float) -> np.ndarray:
        """Searches the seats that are owed it, first those that have waited longest."""
        seats = self.owed.nonzero()[0]
        if not len(seats):
            return f.blank(0)
        seats = seats[self.searched_at[seats].argsort(kind="stable")[: self._most]]
        self.searching = len(seats)
        self._most = max(AT_ONCE, round(SHARE_AT_ONCE * len(rests)))
        self.owed[seats], self.searched_at[seats] = False, seconds
        self.areas[seats] = self._areas(reader, seats, rests)
        centres, sizes = rests[seats, None].view(float), self._sizes[seats, None]
        reach, smallest = SEARCH_REACH * sizes, np.maximum(sizes / HALF_STEP, SMALLEST_HEAD_PX)
        bounds = centres - reach, centres + reach, smallest, sizes * HALF_STEP
        return reader.propose(np.concatenate(bounds, axis=1, dtype=np.float32))

    def _areas(self, reader: HeadReader, seats: np.ndarray, rests: np.ndarray) -> np.ndarray:
        centres = rests[seats, None].view(float)
        return reader.glimpse(f.placed(centres, AREA_SPAN * self._sizes[seats]))
