"""Where each seat's head points: a mixture over targets, with the prior state (2018, section 5)."""

import numpy as np

from edgevision.geometry.layout import Layout
from edgevision.readings import BUILT_IN_TARGETS
from edgevision.seats.filters import PerSeat, RunningMean, Settled
from edgevision.seats.presence import Presence

ERROR = np.radians(5.0)  # the standard deviation of a pose on each axis
SLACK = np.radians(3.25)  # eyes do the last of a turn, so a head this far off a target counts
DESK_SINE = np.sin(np.radians(-12.0))  # well short of a desk, since bowed heads are read short
PRIOR = 1.8  # how much likelier than another the present target is taken to be, less 1, when still
JUMP = np.radians(5.5)
MEMORY_SECONDS = 2.0
HOLD_SECONDS, UNREAD_HOLD_SECONDS = 0.3, 0.6


def _lean_below(angle: np.ndarray) -> np.ndarray:
    """The normal distribution of the pose's error, from -1 to 1, to within 1%."""
    return np.tanh(angle * (0.851 / ERROR))


class Targets:
    """The room's upright rectangles. Places on the floor plan are complex numbers, x + iy."""

    def __init__(self, corners: np.ndarray) -> None:
        self.ends = (corners[..., 0] + 1j * corners[..., 1]).T[..., None]  # (2, targets, 1)
        self.heights = np.sort(corners[..., 2]).T[..., None]

    def see_from(self, nose: np.ndarray) -> None:
        first, second = self.ends - (nose[:, 0] + 1j * nose[:, 1])
        between = second * first.conj()
        spread = np.arctan2(between.imag, between.real)
        self._half = 0.5 * abs(spread)
        self._to_middle = first.conj() * np.exp(-0.5j * spread)
        # The nearest point of the target's line: its bearing from the middle, and its distance.
        along = (second - first) / abs(second - first)
        foot = 1j * along * (first * along.conj()).imag
        turned = foot * self._to_middle
        self._foot = np.arctan2(turned.imag, turned.real)
        self._slopes = (self.heights - nose[:, 2]) / (abs(foot) + 1e-9)

    def chances(self, facing: np.ndarray) -> np.ndarray:
        """(targets, seats): the chance that the true ray, of which `facing` is a reading, hits."""
        level = facing[:, :2].view(complex)[:, 0]
        turned, half = level * self._to_middle, self._half
        aside = np.arctan2(turned.imag, turned.real)
        # Where the ray, or the nearest one that meets the target, crosses the target's line.
        nearness = np.cos(np.minimum(np.maximum(aside, -half), half) - self._foot)
        low, high = np.arctan(self._slopes * nearness) - np.arctan2(facing[:, 2], abs(level))
        inside = _lean_below(np.array([half - aside, half + aside, high, -low]) + SLACK)
        return (inside[0] + inside[1]) * (inside[2] + inside[3]) * 0.25


class Attention(PerSeat):
    def __init__(self, layout: Layout, seats: int, prior_state: bool) -> None:
        self._prior_state = prior_state
        self.names = (*layout.target_ids, *BUILT_IN_TARGETS)
        self.desk, self.away, self.unknown, self.absent = range(
            len(layout.target_ids), len(self.names)
        )
        self.targets = Targets(layout.target_corners)
        self.facing = RunningMean(seats, 3, JUMP, MEMORY_SECONDS)
        self.target = Settled(seats)
        self._seats, self._read_targets = np.arange(seats), np.arange(self.unknown)[:, None]
        self._table = np.full((len(self.names), seats), np.nan)

    def inherit(self, earlier: PerSeat, seats: np.ndarray, were: np.ndarray) -> None:
        assert isinstance(earlier, Attention)
        super().inherit(earlier, seats, were)
        now = [self.names.index(n) if n in self.names else Settled.NEW for n in earlier.names]
        self.target.state[seats] = np.array([*now, Settled.NEW, Settled.NEW])[
            self.target.state[seats]
        ]
        self.target.wanted = self.target.state.copy()

    def place(self, presence: Presence, blind: bool) -> None:
        """Who is there, until the next call."""
        self.facing.forget(presence.gone)
        self._presence, self._nobody = presence, self.unknown if blind else self.absent

    def update(
        self, facing: np.ndarray, seconds: float, elapsed: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each seat's target and its probability. `facing` is NaN where no face can be read."""
        mean, state = self.facing.update(facing, elapsed), self.target.state
        if not self._prior_state:
            mean = np.where(np.isnan(facing), mean, facing)
        chances = self._chances(mean)
        weighted = chances[: self.unknown]
        if self._prior_state:
            # What a head faced before it last moved says little: the prior grows as it holds still.
            prior = self.facing.span[:, 0] ** 2 * (PRIOR / MEMORY_SECONDS**2)
            weighted = weighted * (1 + prior * (state == self._read_targets))
        wanted, unread = weighted.argmax(0), np.isnan(facing[:, 0]) | self._presence.gone
        hold = np.where(unread, UNREAD_HOLD_SECONDS, HOLD_SECONDS) * self._prior_state
        presence, absent = self._presence, state == self.absent
        wanted[presence.turned] = self.away
        wanted[presence.bowed] = self.desk
        if np.count_nonzero(unread):
            hidden = np.where(presence.gone | (absent > presence.there), self._nobody, self.unknown)
            hidden[presence.there & (mean[:, 2] < DESK_SINE) | presence.lowered] = self.desk
            np.copyto(wanted, hidden, where=unread)
        hold[absent & presence.there] = 0  # a newcomer has already had to stay
        state = self.target.update(wanted, seconds, hold)
        return state, chances[state, self._seats]

    def _chances(self, facing: np.ndarray) -> np.ndarray:
        """By name and seat. Those of `unknown` and `absent` are NaN."""
        chances, hits = self._table, self.targets.chances(facing)
        total = np.add.reduce(hits)
        whole = np.maximum(total, 1)  # more where targets overlap
        chances[: self.desk] = hits / whole
        half = 0.5 - 0.5 * total / whole
        down = half * _lean_below(DESK_SINE - facing[:, 2])
        chances[self.desk], chances[self.away] = half + down, half - down
        return chances
