"""Whether each seat has a student, from the heads that are found there and what stirs.

A clear face is a student once it stays. A doubtful head may be a coat, and a lost one may be under
a hood, so the picture there is watched: a person keeps stirring, and a chair does not.
Distances are in head sizes at the seat.
"""

from typing import NamedTuple

import numpy as np

from edgevision.seats.filters import PerSeat
from edgevision.vision import fields as f
from edgevision.vision.heads import HeadReader

GONE_SECONDS = 3.0
STAY, STAY_SECONDS = 0.35, 0.4  # a head that does not stay this near for this long is passing
BACK = 0.6  # from its rest: a head that was lost and is found so near need not stay again
SURE_ODDS = 2.0  # of a head with a face that need not stir
FAINT_ODDS = -5.0  # of a head: most backs of heads reach them, and few bodies
FIRST_STIR, STIR = 0.035, 0.012  # a move of 7 mm to fill a seat, and of 2.5 mm to keep it
STIR_CHANGE = 0.3  # or this change of a glimpse
# Leaving changes the picture. One that has stirred for a while without changing is a person, who
# may then hold still for longer.
PROOF_SECONDS, STILL_SECONDS = 2.0, 20.0
# Hair can look like a faint face, which points anywhere. A plain face has these odds; or, for a
# student whose face is never so clear, 1 more than this share of its usual ones.
PLAIN_ODDS, PLAIN_SHARE = 4.5, 0.45
TURNED_YAW = 55
REST_SECONDS = 30.0  # over which a seat learns where its student's head rests
FURTHEST_REST = 1.2
LOWERED = 0.4
LOWERED_LEARNING = 0.1  # of the usual pace: a bowed head is not at rest
SEATED = 1.1  # a head that is lost further than this from where it would be if lowered has left


class Presence(NamedTuple):
    """By seat, as of the last round."""

    seen: np.ndarray  # something like a head is there
    there: np.ndarray  # somebody is, seen or not
    lowered: np.ndarray  # and is well below the resting place
    bowed: np.ndarray  # a plain face has sunk, and faded
    turned: np.ndarray  # a plain face has turned aside, and faded
    gone: np.ndarray  # nobody has been there for a while


class Occupancy(PerSeat):
    def __init__(self, homes: np.ndarray, sizes: np.ndarray) -> None:
        count = len(sizes)
        self._homes, self._sizes = homes, sizes
        self.rests = homes.copy()  # where each head rests: lower for a small child
        self.undecided = False  # some seat has a head that is passing, doubtful or lost
        self.rest_seconds = np.zeros(count)  # for which it has been learnt
        self.usual_odds = np.zeros(count)
        self.stay_place = np.full(count, np.nan, complex)
        self.stays_since = np.zeros(count)
        self.there_at = np.full(count, np.nan)  # NaN before the first round
        self.sure, self.stayed, self.aside, self.stirred, self.proven = np.zeros((5, count), bool)
        self.changed_at = np.zeros(count)  # the watched picture, by more than a stir
        self.watched, self.glimpses = f.blank(count), f.no_glimpses(count)

    def lose(self, reader: HeadReader, seats: np.ndarray, rows: np.ndarray, seconds: float) -> None:
        """`rows` are these seats' heads as they were last seen."""
        offset = (f.places(rows) - self.rests[seats]) / self._sizes[seats]
        own = (self.sure | self.stirred)[seats]
        seated = own & (abs(offset - 1j * LOWERED) < SEATED)
        self.there_at[seats[self.sure[seats]]] = seconds
        self._look(reader, seconds)
        # A seat that has just lost its student may try a neighbour's head, and must go on watching.
        settled = own | ~(self.there_at[seats] > seconds - GONE_SECONDS)
        self.sure[seats], self.watched[seats[settled]] = False, np.nan
        self._watch(reader, seats[seated], rows[seated])

    def update(
        self, reader: HeadReader, heads: np.ndarray, seconds: float, since: float
    ) -> Presence:
        place, face_odds = f.places(heads), heads[:, f.FACE_ODDS]
        seen, plain = (
            ~np.isnan(place),
            face_odds > np.minimum(1 + PLAIN_SHARE * self.usual_odds, PLAIN_ODDS),
        )
        moved = ~(abs(place - self.stay_place) < STAY * self._sizes)
        np.copyto(self.stay_place, place, where=moved)
        self.stays_since[moved] = seconds
        passing = seen & (self.stays_since > seconds - STAY_SECONDS)

        self.there_at[seen & np.isnan(self.there_at)] = seconds
        np.fmax(self.there_at, -np.inf, out=self.there_at)
        self.proven &= self.stirred
        gone = self.there_at < seconds - np.where(self.proven, STILL_SECONDS, GONE_SECONDS)
        self.stayed = (self.stayed > gone) | (seen > passing)
        settled = self.stayed > (passing & (abs(place - self.rests) > BACK * self._sizes))
        self.sure |= settled & (heads[:, f.HEAD_ODDS] > SURE_ODDS) & ~(face_odds < 0)
        self.there_at[self.sure] = seconds
        doubted = self.sure & (heads[:, f.HEAD_ODDS] < 0)  # it may have slipped onto the chair
        self.sure[doubted], self.stirred[doubted] = False, True
        gone &= self.there_at < seconds
        evident = self.sure | (gone > seen)  # that the seat is taken, or that it is empty
        self.stirred &= ~(evident | gone)
        self.watched[evident, f.HEAD_SIZE] = np.nan
        self.undecided = bool(np.count_nonzero(evident) < len(seen))
        if self.undecided:
            gone[self._stirring(reader, heads, seen, gone, seconds)] = False
            place = np.where(seen, place, f.places(self.watched))

        from_rest = (place - self.rests) / self._sizes
        there = self.sure | self.stirred
        lowered = there & (from_rest.imag > LOWERED)
        sunk = lowered & (self.rest_seconds > 0)
        turning = (abs(heads[:, f.YAW]) > TURNED_YAW) & (self.usual_odds > 0)
        self.aside = turning | (self.aside > (plain | gone))
        weight = (plain > passing) * np.where(sunk, LOWERED_LEARNING * since, since)
        self._learn(from_rest, face_odds, weight, gone)
        return Presence(seen, there, lowered, sunk > plain, self.aside > plain, gone)

    def _watch(self, reader: HeadReader, seats: np.ndarray, rows: np.ndarray) -> None:
        if len(seats):
            self.watched[seats], self.glimpses[seats] = rows, reader.glimpse(rows)

    def _look(self, reader: HeadReader, seconds: float) -> tuple[np.ndarray, np.ndarray]:
        """How much each watched picture has changed, and where it is now. A change ends a proof."""
        moved = self.watched.copy()
        change = reader.follow(moved, self.glimpses)
        changed = ~(change <= STIR_CHANGE)
        self.there_at[self.proven & changed] = seconds
        self.proven[changed], self.changed_at[changed] = False, seconds
        return change, moved

    def _stirring(
        self,
        reader: HeadReader,
        heads: np.ndarray,
        seen: np.ndarray,
        gone: np.ndarray,
        seconds: float,
    ) -> np.ndarray:
        change, moved = self._look(reader, seconds)
        shift = abs(f.places(moved) - f.places(self.watched)) / self._sizes
        seats = ((change > STIR_CHANGE) | (shift > np.where(gone, FIRST_STIR, STIR))).nonzero()[0]
        self._watch(reader, seats, np.where(seen[seats, None], heads[seats], self.watched[seats]))
        new = ((seen > self.sure) & np.isnan(change)).nonzero()[0]
        self._watch(reader, new, heads[new])
        seats = seats[self.stayed[seats]]
        known = (seen | self.proven)[seats]
        if np.count_nonzero(known) < len(seats):  # or is it the student behind?
            rows = f.placed(self.watched[seats, f.HEAD], self.watched[seats, f.HEAD_SIZE])
            reader.find(rows)
            seats = seats[known | (rows[:, f.HEAD_ODDS] > FAINT_ODDS)]
        self.there_at[seats], self.stirred[seats] = seconds, True
        self.proven[seats] = self.changed_at[seats] < seconds - PROOF_SECONDS
        return seats

    def _learn(
        self, from_rest: np.ndarray, face_odds: np.ndarray, weight: np.ndarray, gone: np.ndarray
    ) -> None:
        """Only from plain faces, and never where they point."""
        self.rest_seconds = np.minimum(self.rest_seconds + weight, REST_SECONDS)
        share = weight / (self.rest_seconds + 1e-9)
        usual = self.usual_odds
        np.add(usual, share * (face_odds - usual), usual, where=share > 0)
        rest = (self.rests - self._homes) / self._sizes
        np.add(rest, share * from_rest, rest, where=share > 0)
        rest[gone] = self.rest_seconds[gone] = self.usual_odds[gone] = 0
        self.rests = self._homes + rest * (self._sizes / np.maximum(abs(rest) / FURTHEST_REST, 1))
