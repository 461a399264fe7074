"""Where each seat's head points: a mixture over targets, with the prior state (2018, section 5)."""

import numpy as np

from edgevision.geometry.layout import Layout
from edgevision.readings import BUILT_IN_TARGETS
from edgevision.seats.filters import PerSeat, RunningMean, Settled
from edgevision.seats.tracking import Presence

ERROR = np.radians(5.0)  # the standard deviation of a pose on each axis
SLACK = np.radians(2.0)  # eyes do the last of a turn, so a head this far off a target counts
DESK_BELOW = np.radians(-12.0)  # as read: from above, a bowed head is read some 14° short
# How much likelier than any other the present target is taken to be: at first, and more when still.
FRESH_PRIOR, PRIOR = 1.3, 1.5
JUMP = np.radians(7.0)
MEMORY_SECONDS = 2.0
HOLD_SECONDS, UNREAD_HOLD_SECONDS = 0.4, 0.6


def _share_below(angle: np.ndarray) -> np.ndarray:
    """The normal distribution of the pose's error, to within 1%."""
    return 0.5 + 0.5 * np.tanh(angle * (0.851 / ERROR))


class Targets:
    """The room's upright rectangles. Places on the floor plan are complex numbers, x + iy."""

    def __init__(self, corners: np.ndarray) -> None:
        self.ends = (corners[..., 0] + 1j * corners[..., 1]).T[:, None]  # (2, 1, targets)
        self.heights = np.sort(corners[..., 2]).T[:, None]

    def chances(self, nose: np.ndarray, facing: np.ndarray) -> np.ndarray:
        """(seats, targets): the chance that the true ray, of which `facing` is a reading, hits."""
        level = facing[:, :1] + 1j * facing[:, 1:2]
        elevation = np.arctan2(facing[:, 2:], abs(level))
        first, second = self.ends - (nose[:, :1] + 1j * nose[:, 1:2])
        spread = np.angle(second * first.conj())
        middle = first * np.exp(0.5j * spread)
        aside, half = np.angle(level * middle.conj()), 0.5 * abs(spread)
        # Where the ray, or the nearest one that meets the target, crosses the target's line.
        turn = 0.5 * spread + np.minimum(np.maximum(aside, -half), half)
        near, far = abs(first), abs(second)
        across = near * np.sin(turn) + far * np.sin(spread - turn)
        distance = abs(near * far * np.sin(spread)) / (abs(across) + 1e-12)
        low, high = np.arctan2(self.heights - nose[:, 2:], distance) - elevation
        inside = _share_below(np.array([half - aside, half + aside, high, -low]) + SLACK)
        return (inside[0] + inside[1] - 1) * (inside[2] + inside[3] - 1)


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
        self._seats = np.arange(seats)

    def inherit(self, earlier: PerSeat, seats: np.ndarray, were: np.ndarray) -> None:
        assert isinstance(earlier, Attention)
        super().inherit(earlier, seats, were)
        now = [self.names.index(n) if n in self.names else Settled.NEW for n in earlier.names]
        self.target.state[seats] = np.array([*now, Settled.NEW, Settled.NEW])[
            self.target.state[seats]
        ]
        self.target.wanted = self.target.state.copy()

    def update(
        self,
        nose: np.ndarray,
        facing: np.ndarray,
        presence: Presence,
        blind: bool,
        seconds: float,
        elapsed: float,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each seat's target and its probability. `facing` is NaN where no face can be read."""
        mean, state = self.facing.update(facing, elapsed), self.target.state
        if not self._prior_state:
            mean = np.where(np.isnan(facing), mean, facing)
        chances = np.zeros((len(state), len(self.names)))
        chances[:, : self.desk] = hits = self.targets.chances(nose, mean)
        elsewhere = np.maximum(1 - hits.sum(1), 0)
        chances[:, self.desk] = elsewhere * _share_below(np.sin(DESK_BELOW) - mean[:, 2])
        chances[:, self.away] = elsewhere - chances[:, self.desk]
        chances /= chances.sum(1, keepdims=True)
        weighted = chances.copy()
        # What a head faced before it last moved says little, so the prior grows as it holds still.
        weighted[self._seats, state] *= (
            FRESH_PRIOR + PRIOR * (self.facing.span[:, 0] / MEMORY_SECONDS) ** 2
        )
        wanted, unread = weighted.argmax(1), np.isnan(facing[:, 0])
        hold: np.ndarray | float = HOLD_SECONDS
        if unread.any():
            bowed = presence.seen & ((mean[:, 2] < np.sin(DESK_BELOW)) | presence.lowered)
            empty = presence.gone | ((state == self.absent) & ~presence.seen)
            nobody = self.unknown if blind else self.absent
            hidden = np.where(bowed, self.desk, np.where(empty, nobody, self.unknown))
            wanted = np.where(unread, hidden, wanted)
            hold = np.where(unread, UNREAD_HOLD_SECONDS, HOLD_SECONDS)
            self.facing.forget(presence.gone)
        wanted[(state == self.absent) & presence.passing] = self.absent
        if not self._prior_state:
            wanted, hold = np.where(unread, wanted, chances.argmax(1)), 0
        state = self.target.update(wanted, seconds, hold)
        return state, np.where(state >= self.unknown, np.nan, chances[self._seats, state])
