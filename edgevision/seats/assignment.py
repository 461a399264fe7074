"""Gives each head to one seat at most.

Places in the image are complex numbers, x + iy, and distances are in head sizes at the seat.
"""

from typing import NamedTuple

import numpy as np

from edgevision.vision import fields as f

REACH = 1.9  # how far from its seat a head may be: about 40 cm
SIZE_REACH = np.log(1.75)
# Offsets that cost 1. Students differ more in height than in where they sit, and little in size.
ASIDE, ABOVE, GROWTH = 1.7, 2.3, 0.45
NEARER = 0.3  # a student gives way only to a head that is so much nearer to the seat
FIRM_ODDS = 2.0  # of a head that may push another into the next seat
LOYALTY = 0.25  # of the cost: a followed head changes seats only for a clearly nearer one


class Seating(NamedTuple):
    """By seat."""

    homes: np.ndarray  # where the room file puts the head
    rests: np.ndarray  # where it has been seen to rest
    sizes: np.ndarray
    wanted: np.ndarray  # not excluded
    taken: np.ndarray  # by a student who has stayed
    bereft: np.ndarray  # of a head that was lost a moment ago, which counts as its own still


def assign(rows: np.ndarray, held: np.ndarray, seating: Seating) -> tuple[np.ndarray, np.ndarray]:
    """Seats, and the row that each gets. `held` is each row's seat so far, or no seat's index."""
    place, odds = f.places(rows), rows[:, f.HEAD_ODDS].astype(float)
    offsets = place[:, None] - seating.rests
    heads, seats = (abs(offsets) < REACH * seating.sizes).nonzero()
    size, own = seating.sizes[seats], held[heads] == seats
    offset, growth = offsets[heads, seats] / size, np.log(rows[heads, f.HEAD_SIZE] / size)
    surprise = (offset.real / ASIDE) ** 2 + (offset.imag / ABOVE) ** 2 + (growth / GROWTH) ** 2
    surprise[(abs(offset) / REACH) ** 2 + 0.5 * (growth / SIZE_REACH) ** 2 > 1] = np.inf
    surprise[abs(growth) > SIZE_REACH] = np.inf

    # Someone who walks past a student takes neither the seat nor the student's place in the next.
    from_home = abs(place[heads] - seating.homes[seats]) / size
    limit, settled = np.full(len(seating.sizes), np.inf), own & seating.taken[seats]
    limit[seats[settled]] = from_home[settled] - NEARER
    surprise[(from_home > limit[seats]) > own] = np.inf
    # Nor does a student who stands up take the seat of the one behind.
    seated = np.zeros(len(rows), bool)
    seated[heads[settled]] = True
    surprise[(seated[heads] & seating.taken[seats]) > own] = np.inf

    cost = np.full(offsets.shape, np.inf)
    cost[heads, seats] = (
        surprise + (1 - f.probability(odds))[heads] - LOYALTY * (own | seating.bereft[seats])
    )
    return _match(cost, seating.wanted, odds > FIRM_ODDS)


def _match(cost: np.ndarray, wanted: np.ndarray, firm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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
        if not firm[loser]:
            totals[0] = np.inf
        mover, other = np.unravel_index(totals.argmin(), totals.shape)
        if np.isfinite(totals[mover, other]):
            holders[int(other)], holders[seat] = pair[mover], pair[1 - mover]
    return np.array(list(holders), int), np.array(list(holders.values()), int)
