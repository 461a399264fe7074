"""Keeps each seat on its student's head.

A found head is followed from where it was, and checked, on every frame. Seats without one are
searched in turn, so that no frame pays for them all. Places in the image are complex numbers,
x + iy, and distances are in head sizes at the seat.
"""

from typing import NamedTuple

import numpy as np

from edgevision.geometry.layout import Layout
from edgevision.seats.filters import PerSeat
from edgevision.vision import fields as f
from edgevision.vision.heads import HeadReader
from edgevision.vision.search import SCALE_STEP, apart

HEAD_ABOVE_NOSE = 0.17
REACH = 1.9  # how far from its seat a head may be: about 40 cm
SEARCH_REACH = 1.45
SIZE_REACH = np.log(1.75)
SMALLEST_HEAD_PX = 16
LOYALTY = 0.25  # of the cost: a followed head changes seats only for a clearly nearer one

FIND_ODDS, KEEP_ODDS = 0.0, -3.0  # a head that bows or turns round looks less like one
SEARCH_SECONDS = 0.35  # between searches of a seat with no clear face
RECHECK_SECONDS = 4.0  # and of one with a face, in case that is a poster's
GONE_SECONDS = 3.0
WALKING = 2.4  # head sizes a second: half a metre
REST_SECONDS = 30.0  # over which a seat learns where its student's head rests
FURTHEST_REST = 1.0
LOWERED = 0.4


class Presence(NamedTuple):
    """By seat."""

    seen: np.ndarray  # a head is there on this frame
    lowered: np.ndarray  # and is well below its resting place
    passing: np.ndarray  # or moves as fast as someone who walks
    gone: np.ndarray  # there has been none for a while


def _places(rows: np.ndarray) -> np.ndarray:
    return rows[:, f.HEAD].view(np.complex64)[:, 0]


class Tracker(PerSeat):
    """Arrays cover all seats. An excluded one is not searched, and keeps its head from others."""

    def __init__(self, layout: Layout) -> None:
        count = len(layout.seat_ids)
        self._wanted = ~layout.excluded
        self._size = layout.face_px * f.HEAD_PER_FACE
        self._home = layout.seat_pixels @ np.array([1, 1j]) - 1j * HEAD_ABOVE_NOSE * self._size
        self._credit = 0.0  # searches owed
        self.heads = f.blank(count)
        self.rest = np.zeros(count, complex)  # from home: sideways, and down for a small child
        self.seen_at = np.full(count, -np.inf)
        self.searched_at = np.full(count, -np.inf)

    def update(
        self, reader: HeadReader, seconds: float, elapsed: float
    ) -> tuple[np.ndarray, Presence]:
        """A row for each seat, blank where it has no head."""
        earlier = self.heads
        seats = np.flatnonzero(~np.isnan(earlier[:, f.HEAD_SIZE]))
        rows = f.placed(earlier[seats, f.HEAD], earlier[seats, f.HEAD_SIZE])
        due = self._due(seconds, elapsed)
        if len(due):
            proposals = reader.propose(self._windows(due))
            rows = np.concatenate([rows, proposals])
        reader.find(rows)
        self.heads = self._assign(rows, seats)

        seen = ~np.isnan(self.heads[:, f.HEAD_SIZE])
        self.seen_at[seen] = seconds
        gone = seconds - self.seen_at > GONE_SECONDS
        place = _places(self.heads)
        passing = abs(place - _places(earlier)) > (WALKING * elapsed) * self._size
        from_rest = (place - self._home) / self._size - self.rest
        lowered = from_rest.imag > LOWERED
        self._learn_rest(from_rest, gone, elapsed)
        return self.heads.copy(), Presence(seen, lowered, passing, gone)

    def _learn_rest(self, from_rest: np.ndarray, gone: np.ndarray, elapsed: float) -> None:
        """Only from heads that show a face, and only their place: never where they point."""
        pull = np.where(self.heads[:, f.FACE_ODDS] > 0, from_rest, -self.rest * gone)
        rest = self.rest + pull * min(1.0, elapsed / REST_SECONDS)
        self.rest = rest / np.maximum(abs(rest) / FURTHEST_REST, 1)

    def _due(self, seconds: float, elapsed: float) -> np.ndarray:
        """The seats to search on this frame, the most overdue first."""
        clear = np.minimum(self.heads[:, f.HEAD_ODDS], self.heads[:, f.FACE_ODDS]) > 0
        rate = self._wanted * np.where(clear, 1 / RECHECK_SECONDS, 1 / SEARCH_SECONDS)
        due = np.flatnonzero(self._wanted & np.isinf(self.searched_at))
        if not len(due):
            self._credit += rate.sum() * min(elapsed, SEARCH_SECONDS)
            count = min(int(self._credit), np.count_nonzero(self._wanted))
            self._credit %= 1
            overdue = np.minimum(seconds - self.searched_at, 1e6) * rate
            due = np.argsort(-overdue, kind="stable")[:count]
        self.searched_at[due] = seconds
        return due

    def _windows(self, seats: np.ndarray) -> np.ndarray:
        size = self._size[seats]
        centre, reach = self._home[seats] + self.rest[seats] * size, SEARCH_REACH * size
        smallest = np.maximum(size / SCALE_STEP, SMALLEST_HEAD_PX)
        x, y = centre.real, centre.imag
        bounds = [x - reach, y - reach, x + reach, y + reach, smallest, size * SCALE_STEP]
        return np.array(bounds, np.float32).T.copy()

    def _assign(self, rows: np.ndarray, followed: np.ndarray) -> np.ndarray:
        """Gives each head to one seat at most. The first rows are the heads of `followed`."""
        odds = rows[:, f.HEAD_ODDS]
        odds[len(followed) :][odds[len(followed) :] < FIND_ODDS] = np.nan
        odds[odds < KEEP_ODDS] = np.nan
        # A followed head outranks a fresh proposal of itself, so that it holds still.
        ranked = rows.copy()
        ranked[: len(followed), f.HEAD_ODDS] += 4
        kept = np.array(apart(ranked), int)
        heads = f.blank(len(self._size))
        if not len(kept):
            return heads
        rows = rows[kept]
        offset = (_places(rows)[:, None] - self._home) / self._size - self.rest
        growth = np.log(rows[:, f.HEAD_SIZE, None] / self._size) / SIZE_REACH
        cost = (offset.real**2 + offset.imag**2) / REACH**2 + 0.5 * growth * growth
        cost[(cost > 1) | (abs(growth) > 1)] = np.inf
        own = np.flatnonzero(kept < len(followed))
        cost[own, followed[kept[own]]] -= LOYALTY * self._wanted[followed[kept[own]]]
        doubt = 1 - f.probability(rows[:, f.HEAD_ODDS])
        seats, members = _match(cost + doubt[:, None], self._wanted)
        heads[seats] = rows[members]
        return heads


def _match(cost: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Seats, and the head that each gets. `cost` is by head and seat, infinite out of reach."""
    best = cost.argmin(1)
    heads = np.flatnonzero(np.isfinite(cost.min(1)) & wanted[best])
    if np.bincount(best[heads]).max(initial=0) <= 1:
        return best[heads], heads
    # Two heads are nearest to one seat, as when a tall student sits before a short one.
    holders: dict[int, int] = {}
    losers = []
    for head in heads[np.argsort(cost[heads, best[heads]], kind="stable")].tolist():
        if holders.setdefault(int(best[head]), head) != head:
            losers.append(head)
    for loser in losers:
        seat = int(best[loser])
        free = np.where(wanted, 0, np.inf)
        free[list(holders)] = np.inf
        pair = [holders[seat], loser]
        totals = cost[pair] + free + cost[pair[::-1], seat, None]  # by who moves, and where to
        mover, other = np.unravel_index(totals.argmin(), totals.shape)
        if np.isfinite(totals[mover, other]):
            holders[int(other)], holders[seat] = pair[mover], pair[1 - mover]
    return np.array(list(holders), int), np.array(list(holders.values()), int)
