"""Keeps each seat on its student's head.

On every frame, a found head is moved along with its glimpse, a thumbnail from when it was found,
and read from the face crop that the last frame settled on.

The dearer work is gathered into rounds, since 16 heads walk a forest as fast as one: heads whose
picture has changed are found afresh, as are the others in turn, and seats are searched. Finding
starts from a place and size alone, so a wrong pose cannot stick. A large change, such as a quick
turn, another face or an empty chair, starts a round on that very frame.

Places in the image are complex numbers, x + iy, and distances are in head sizes at the seat.
"""

import numpy as np

from edgevision import _core
from edgevision.geometry.layout import Layout
from edgevision.seats.assignment import Seating, assign
from edgevision.seats.filters import PerSeat, in_turn
from edgevision.seats.presence import SURE_ODDS, Occupancy, Presence
from edgevision.seats.searches import Searches
from edgevision.vision import fields as f
from edgevision.vision.evidence import CLEAR_FACE_ODDS, NO_FACE_ODDS, apart
from edgevision.vision.heads import HeadReader
from edgevision.vision.realign import realign

HEAD_ABOVE_NOSE = 0.17
FIND_ODDS, REFIND_ODDS, KEEP_ODDS = 0.0, -2.5, -3.0  # a head that bows or turns looks less like one

BUSY_SECONDS, QUIET_SECONDS = 0.29, 0.99  # between rounds, if little changes and if nothing does
CHECK_SECONDS = 3.0  # between findings of a clear face whose picture stays the same
SMALL_CHANGE, LARGE_CHANGE = 0.2, 0.35  # of a glimpse, where an unrelated picture differs by 1
SETTLED = 0.12  # a head that has moved further than this, or was found so far off, is found again
LARGEST_START = 1.0  # of the seat's head size
VOUCHING_ODDS, VOUCHED = 4.5, 1.15  # of a face, and head sizes for each of its own
REALIGNED = 8  # faces in a round: their looks fill two vectors
OVERLAP = 0.8
# A lost student is looked for so far below the rest, and so far around there.
SINKS, STRAYS, SURE_STRAYS = 0.35, 0.8, 1.15
RESEAT, RESEAT_SECONDS = 0.3, 1.5  # with no newcomer, heads keep their seats for so far and long
PROPOSALS_A_SEAT = 4  # searched; the scan's best
FADE = 0.03  # of odds, each time that a head is found afresh and keeps its earlier finding

NO_SEATS = np.zeros(0, int)


class Tracker(PerSeat):
    """Arrays cover all seats. An excluded one is not searched, and keeps its head from others."""

    def __init__(self, layout: Layout) -> None:
        count = len(layout.seat_ids)
        self._wanted = ~layout.excluded
        self._size = layout.face_px * f.HEAD_PER_FACE
        self._settled = SETTLED * self._size
        self._round_at = self._glanced_at = self._seated_at = -np.inf
        self._seated_from = np.zeros(count, complex)
        self._behind = True  # there are seats to search on the next frame
        self._homes = layout.seat_pixels @ np.array([1, 1j]) - 1j * HEAD_ABOVE_NOSE * self._size
        self.searches = Searches(self._wanted, self._size)
        self.occupancy = Occupancy(self._homes, self._size)
        self.heads = f.blank(count)  # as found, and moved along since
        self.refinement = np.zeros_like(self.heads)  # what the last frame's reading changed
        self.glimpses = f.no_glimpses(count)
        self.seen, self.clear, self.unaligned = np.zeros((3, count), bool)
        self.found_from = np.full(count, np.nan, complex)
        self.found_at = np.full(count, -np.inf)
        self._missed = self.seen.copy()  # seats whose head was lost a moment ago
        self._place = f.places(self.heads)

    def update(self, reader: HeadReader, seconds: float) -> tuple[np.ndarray, Presence | None]:
        """A row for each seat, read or blank; and if there was a round, what it showed."""
        change = reader.follow(self.heads, self.glimpses)
        if not reader.plan.follows:
            change += np.inf
        changed = stale = change > LARGE_CHANGE
        needed = self._behind
        if seconds >= self._glanced_at + BUSY_SECONDS:
            self._glanced_at, changed = seconds, change > SMALL_CHANGE
            stale = changed | (abs(self._place - self.found_from) > self._settled)
            self.searches.owed |= self._missed
            self.searches.watch(reader, self.seen, self.occupancy.rests)
            needed = self.occupancy.undecided or bool(np.count_nonzero(self.searches.owed))
            if needed or np.count_nonzero(stale) or seconds >= self._round_at + QUIET_SECONDS:
                self.searches.take_turns(self.clear, seconds)
                period = np.where(self.clear, CHECK_SECONDS, QUIET_SECONDS)
                needed, stale = True, stale | self.seen & in_turn(self.found_at, seconds, period)
        found, presence = NO_SEATS, None
        if needed or np.count_nonzero(stale):
            found, presence = self._round(reader, stale, changed, seconds)
            self._carried = self.clear[:, None] & reader.plan.carried  # others' crops wander
            self.refinement[stale >= self.clear] = self.refinement[found] = 0
        rows = self.heads + self.refinement
        reader.read_again(rows, found)
        if len(found):
            np.copyto(self.heads, rows, where=reader.plan.lasting)
        np.subtract(rows, self.heads, self.refinement, where=self._carried)
        return rows, presence

    def _round(
        self, reader: HeadReader, stale: np.ndarray, changed: np.ndarray, seconds: float
    ) -> tuple[np.ndarray, Presence]:
        since, self._round_at = min(max(seconds - self._round_at, 1e-3), 2), seconds
        before, again = self.heads.copy(), stale.nonzero()[0]
        self.found_at[again], self.found_from[again] = seconds, self._place[again]
        # When much changes at once, the searches wait a frame.
        crowded = 2 * len(again) > len(stale) > 8 and not self._behind
        rests = self.occupancy.rests
        proposals = f.blank(0) if crowded else self.searches.propose(reader, rests, seconds)
        found = self._find(reader, again, changed, self._unfollowed(proposals, stale), seconds)
        self.unaligned[found] |= (changed | ~self.seen)[found]
        if not crowded:
            found = self._realign(reader, found)

        seen = ~np.isnan(self._place)
        if len(lost := (self.seen > seen).nonzero()[0]):
            self.searches.owed[lost], self.searches.searched_at[lost] = True, -np.inf
            self.occupancy.lose(reader, lost, before[lost], seconds)
        self.seen, self._behind = seen, bool(np.count_nonzero(self.searches.owed))
        self.clear = np.fmin(self.heads[:, f.HEAD_ODDS], self.heads[:, f.FACE_ODDS]) > 0
        presence = self.occupancy.update(reader, self.heads, seconds, since)
        self._missed = ~(seen | presence.there | presence.gone)
        return found, presence

    def _realign(self, reader: HeadReader, found: np.ndarray) -> np.ndarray:
        """Looks once more at the faintest of the new faces, and adds their seats to `found`."""
        odds = self.heads[:, f.FACE_ODDS]
        self.unaligned &= (odds > NO_FACE_ODDS) & (odds < CLEAR_FACE_ODDS)
        # The best of several looks would make a face of hair or furniture.
        seats = (self.unaligned & (self.heads[:, f.HEAD_ODDS] > SURE_ODDS)).nonzero()[0]
        if not len(seats):
            return found
        seats = seats[odds[seats].argsort(kind="stable")[:REALIGNED]]
        rows = self.heads[seats]
        realign(reader, rows)
        self.heads[seats], self.glimpses[seats] = rows, reader.glimpse(rows)
        self.unaligned[seats], self.found_from[seats] = False, self._place[seats]
        return np.array(sorted({*found.tolist(), *seats.tolist()}))

    def _unfollowed(self, proposals: np.ndarray, stale: np.ndarray) -> np.ndarray:
        """Many proposals are of a clear face that is being followed."""
        if not len(proposals):
            return proposals
        rows = np.concatenate([self.heads, proposals])
        rows[: len(stale), f.HEAD_ODDS] = np.where(self.clear, 1e6, np.nan)
        best = [row for row in _core.best_apart(rows, 0.2, 1.4) if row >= len(stale)]
        return rows[best[: PROPOSALS_A_SEAT * self.searches.searching]]

    def _likely(self, newcomers: np.ndarray) -> np.ndarray:
        """A doubtful head that overlaps a followed one is usually that one's hair."""
        newcomers = newcomers[newcomers[:, f.HEAD_ODDS] > REFIND_ODDS]
        if not len(newcomers):
            return newcomers
        reach = OVERLAP * (newcomers[:, f.HEAD_SIZE, None] + self.heads[:, f.HEAD_SIZE]) / 2
        overlaps = (abs(f.places(newcomers)[:, None] - self._place) < reach) & self.clear
        return newcomers[(newcomers[:, f.HEAD_ODDS] > SURE_ODDS) | ~overlaps.any(1)]

    def _find(
        self,
        reader: HeadReader,
        again: np.ndarray,
        changed: np.ndarray,
        proposals: np.ndarray,
        seconds: float,
    ) -> np.ndarray:
        """Finds some seats' heads afresh, and the proposals. Returns the seats with a new row."""
        if not len(again) + len(proposals):
            return again
        count, starts = len(changed), np.concatenate([self.heads[again], proposals])
        found = f.placed(starts[:, f.HEAD], starts[:, f.HEAD_SIZE])
        # Big hair would grow with each finding until its face is lost, so only a clear face may
        # vouch for a head that is larger than the seat's.
        sizes, earlier = found[: len(again), f.HEAD_SIZE], starts[: len(again)]
        vouched = (earlier[:, f.FACE_ODDS] > VOUCHING_ODDS) * earlier[:, f.FACE_SIZE]
        usual = np.fmax(self._size[again], VOUCHED * vouched)
        np.minimum(sizes, LARGEST_START * usual, out=sizes)
        reader.find(found)
        found, newcomers = found[: len(again)], found[len(again) :]

        # Of two findings in the same picture the surer one stands, so a still head holds still.
        odds = self.heads[:, f.HEAD_ODDS]
        odds[again] -= FADE
        replaced = changed.copy()
        replaced[again] |= found[:, f.HEAD_ODDS] > odds[again]
        self.heads[replaced] = found[replaced[again]]
        odds[odds < KEEP_ODDS] = np.nan

        rows = np.concatenate([self.heads, self._likely(newcomers)])
        ranked = rows.copy()
        ranked[:count, f.HEAD_ODDS] += 4  # a followed head outranks a fresh proposal of itself
        kept = np.array(apart(ranked), int)
        seats, sources = self._seated(rows, kept, seconds)
        self.heads.fill(np.nan)
        self.heads[seats] = rows[sources]
        if len(arrived := seats[sources != seats]):
            self.found_at[arrived], self.found_from[arrived] = seconds, self._place[arrived]
            replaced[arrived] = True
        new = seats[replaced[seats]]
        self.glimpses[new] = reader.glimpse(self.heads[new])
        return new

    def _seated(
        self, rows: np.ndarray, kept: np.ndarray, seconds: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Seats, and which of the kept rows each gets. The seats' own rows come first."""
        count, occupancy = len(self.seen), self.occupancy
        if seconds < self._seated_at + RESEAT_SECONDS and kept.max(initial=0) < count:
            moved = abs(self._place - self._seated_from) > RESEAT * self._size
            if not np.count_nonzero(moved):
                return kept, kept
        taken, bereft = occupancy.sure | occupancy.stirred, occupancy.stayed > self.seen
        seating = Seating(self._homes, occupancy.rests, self._size, self._wanted, taken, bereft)
        seats, members = assign(rows[kept], kept, seating)
        sources = kept[members]
        place, odds = f.places(rows)[sources], rows[sources, f.HEAD_ODDS]
        self._seated_at, self._seated_from[seats] = seconds, place
        # Less is asked of a head at a seat that has only just lost one. But a student who bows or
        # turns stays or sinks, so a head elsewhere is a neighbour's or a passer-by's.
        strayed = abs((place - occupancy.rests[seats]) / self._size[seats] - 1j * SINKS)
        far = strayed > np.where(odds > SURE_ODDS, SURE_STRAYS, STRAYS)
        hidden = (bereft | occupancy.stirred) & (occupancy.rest_seconds > 0)
        astray = far & hidden[seats] & (sources != seats)
        enough = ((sources < count) | (odds > FIND_ODDS) | self._missed[seats]) > astray
        return seats[enough], sources[enough]
