"""Keeps each seat on its student's head.

On every frame, a found head is moved along with its glimpse, a thumbnail from when it was found.
The dearer work is gathered into rounds, a few a second, since 16 heads walk a forest as fast as
one: heads whose picture has changed are found afresh, as are the others in turn, and seats are
searched. Finding starts from a place and size alone, so a wrong pose cannot stick. A large change,
such as a quick turn, another face or an empty chair, starts a round on that very frame.

Places in the image are complex numbers, x + iy, and distances are in head sizes at the seat.
"""

import numpy as np

from edgevision import _core
from edgevision.geometry.layout import Layout
from edgevision.seats.assignment import assign, places
from edgevision.seats.filters import PerSeat
from edgevision.seats.presence import Occupancy, Presence
from edgevision.seats.searches import Searches
from edgevision.vision import fields as f
from edgevision.vision.heads import HeadReader
from edgevision.vision.search import apart

HEAD_ABOVE_NOSE = 0.17
FIND_ODDS, KEEP_ODDS = 0.0, -3.0  # a head that bows or turns round looks less like one

ROUND_SECONDS = 0.29
ROUND_SEARCHES = 4  # this many start a round early
CHECK_SECONDS = 2.0  # between findings of a clear face whose picture stays the same
SMALL_CHANGE, LARGE_CHANGE = 0.2, 0.35  # of a glimpse, where an unrelated picture differs by 1
FADE = 0.25  # of odds, each time that a head is found afresh and keeps its earlier finding
SETTLED = 0.1  # a head that is further than this from where it was last found is found again


class Tracker(PerSeat):
    """Arrays cover all seats. An excluded one is not searched, and keeps its head from others."""

    def __init__(self, layout: Layout) -> None:
        count = len(layout.seat_ids)
        self._wanted = ~layout.excluded
        self._size = layout.face_px * f.HEAD_PER_FACE
        homes = layout.seat_pixels @ np.array([1, 1j]) - 1j * HEAD_ABOVE_NOSE * self._size
        self._round_at = self._next_round = -np.inf
        self.searches = Searches(self._wanted, self._size)
        self.heads = f.blank(count)  # as found, and moved along since
        self.glimpses = f.no_glimpses(count)
        self.occupancy = Occupancy(homes, self._size)
        self.seen, self.doubtful = np.zeros((2, count), bool)
        self.found_place = np.full(count, np.nan, complex)
        self.found_at = np.full(count, -np.inf)

    def update(
        self, reader: HeadReader, seconds: float, elapsed: float
    ) -> tuple[np.ndarray, Presence | None]:
        """A row for each seat, read or blank; and if there was a round, what it showed."""
        change = reader.follow(self.heads, self.glimpses)
        if not reader.plan.follows:
            change += np.inf
        self.searches.wait(elapsed)
        regular = seconds >= self._next_round or self.searches.owed >= ROUND_SEARCHES
        changed = change > (SMALL_CHANGE if regular else LARGE_CHANGE)
        if not regular and not np.count_nonzero(changed):
            return reader.read_again(self.heads), None
        found, presence = self._round(reader, changed, regular, seconds)
        return reader.read_again(self.heads, found), presence

    def _round(
        self, reader: HeadReader, changed: np.ndarray, regular: bool, seconds: float
    ) -> tuple[np.ndarray, Presence]:
        since, self._round_at = min(max(seconds - self._round_at, 1e-3), 1), seconds
        rests = self.occupancy.rests()
        proposals, stale = f.blank(0), changed
        if regular:
            self._next_round = seconds + ROUND_SECONDS
            stale = changed | self.seen & self._due(seconds)
            proposals = self.searches.propose(reader, rests, seconds)
        before = self.heads.copy()
        found = self._find(reader, stale, changed, proposals, rests)

        place, face_odds = places(self.heads), self.heads[:, f.FACE_ODDS]
        seen = ~np.isnan(place)
        if len(lost := (self.seen > seen).nonzero()[0]):
            self.searches.hurry(lost)
            self._next_round = seconds
            self.occupancy.lose(reader, lost, before[lost])
        self.seen, checked = seen, np.concatenate([found, stale.nonzero()[0]])
        self.found_at[checked], self.found_place[checked] = seconds, place[checked]
        clear = np.minimum(self.heads[:, f.HEAD_ODDS], face_odds) > 0
        self.doubtful = ~(clear & (abs(place - places(before)) < SETTLED * self._size))
        self.searches.pace(clear)
        return found, self.occupancy.update(reader, self.heads, seconds, since)

    def _due(self, seconds: float) -> np.ndarray:
        """The heads to find afresh though their glimpses are the same."""
        due = self.doubtful | (abs(places(self.heads) - self.found_place) > SETTLED * self._size)
        # Each seat has its own moment in the period, so that a still class is checked evenly.
        turns = np.arange(len(due)) / len(due)
        latest = (np.floor(seconds / CHECK_SECONDS - turns) + turns) * CHECK_SECONDS
        return due | (self.found_at < latest)

    def _find(
        self,
        reader: HeadReader,
        stale: np.ndarray,
        changed: np.ndarray,
        proposals: np.ndarray,
        rests: np.ndarray,
    ) -> np.ndarray:
        """Finds the stale heads and the proposals, and returns the seats that get one of them."""
        count, again = len(stale), stale.nonzero()[0]
        if len(proposals):  # most are of a face that is being followed
            rows = np.concatenate([self.heads, proposals])
            rows[:count, f.HEAD_ODDS] = np.where(stale | self.doubtful, np.nan, 1e6)
            proposals = rows[[row for row in _core.best_apart(rows, 0.2, 1.4) if row >= count]]
        if not len(again) + len(proposals):
            return again
        starts = np.concatenate([self.heads[again], proposals])
        found = f.placed(starts[:, f.HEAD], starts[:, f.HEAD_SIZE])
        reader.find(found)
        # Of two findings in the same picture the surer one stands, and a still head holds still.
        self.heads[again, f.HEAD_ODDS] -= FADE
        better = changed[again] | (
            found[: len(again), f.HEAD_ODDS] > self.heads[again, f.HEAD_ODDS]
        )
        self.heads[again[better]] = found[: len(again)][better]
        replaced = changed.copy()
        replaced[again] = better
        rows = np.concatenate([self.heads, found[len(again) :]])

        # A followed head outranks a fresh proposal of itself, so that it holds still.
        ranked, odds = rows.copy(), rows[:, f.HEAD_ODDS]
        ranked[:count, f.HEAD_ODDS] = np.where(odds[:count] < KEEP_ODDS, np.nan, odds[:count] + 4)
        ranked[count:, f.HEAD_ODDS][odds[count:] < FIND_ODDS] = np.nan
        kept = np.array(apart(ranked), int)
        seats, members = assign(rows[kept], kept, rests, self._size, self._wanted)
        sources = kept[members]
        self.heads.fill(np.nan)
        self.heads[seats] = rows[sources]
        new = seats[replaced[seats] | (sources != seats)]
        self.glimpses[new] = reader.glimpse(self.heads[new])
        return new
