"""Steadiness over time, for all seats at once. Everything is in seconds, never in frames."""

import numpy as np


def in_turn(done_at: np.ndarray, seconds: float, period: np.ndarray) -> np.ndarray:
    """The seats that are due. Each has its own moment in the period, so that work is even."""
    return done_at < seconds - (seconds - period * np.arange(len(done_at)) / len(done_at)) % period


class PerSeat:
    """State whose array attributes all have a row for each seat."""

    def inherit(self, earlier: "PerSeat", seats: np.ndarray, were: np.ndarray) -> None:
        """Takes over the state of seats that a new room has left in place."""
        for name, value in vars(self).items():
            if isinstance(value, PerSeat):
                value.inherit(getattr(earlier, name), seats, were)
            elif isinstance(value, np.ndarray) and not name.startswith("_"):
                value[seats] = getattr(earlier, name)[were]


class RunningMean(PerSeat):
    """The mean since the last real change: quiet while a head is still, and quick when it moves.

    A median of three drops single bad frames. A value further than `jump` from the mean starts it
    afresh. A seat whose value is NaN repeats its last one.
    """

    def __init__(self, seats: int, width: int, jump: float, memory_seconds: float) -> None:
        self.jump, self.memory_seconds = jump, memory_seconds
        self.mean = np.full((seats, width), np.nan)
        self._across = np.ones((width, 1))
        self.last, self.before = self.mean.copy(), self.mean.copy()
        self.span = np.zeros((seats, 1))  # seconds in the mean

    def update(self, values: np.ndarray, elapsed: float) -> np.ndarray:
        values = np.where(np.isnan(values), self.last, values)
        # fmin and fmax pass over the NaN of a seat that has no history yet.
        low, high = np.fmin(self.last, self.before), np.fmax(self.last, self.before)
        median = np.fmin(np.fmax(values, low), high)
        change = median - self.mean
        same = (change * change).dot(self._across) < self.jump**2
        self.span = np.minimum(self.span * same + elapsed, max(self.memory_seconds, elapsed))
        self.mean = np.where(same, self.mean + change * (elapsed / self.span), median)
        self.before, self.last = self.last, values
        return self.mean

    def forget(self, seats: np.ndarray) -> None:
        self.mean[seats] = self.last[seats] = self.before[seats] = np.nan


class Settled(PerSeat):
    """A state that changes once another has been wanted without a break for long enough."""

    NEW = -2

    def __init__(self, seats: int) -> None:
        self.state = np.full(seats, self.NEW)
        self.wanted = self.state.copy()
        self.wanted_since = np.zeros(seats)
        self.differs_since = np.zeros(seats)

    def update(self, wanted: np.ndarray, seconds: float, hold: np.ndarray | float) -> np.ndarray:
        """A state that is not wanted gives way after twice the hold, even if no other is steady."""
        if wanted.tobytes() == self.state.tobytes() == self.wanted.tobytes():
            return self.state  # the times start afresh with the next wish
        self.wanted_since[wanted != self.wanted] = seconds
        self.differs_since[self.wanted == self.state] = seconds
        self.wanted = wanted
        waited = (
            seconds + 0.01 - np.minimum(self.wanted_since + hold, self.differs_since + 2 * hold)
        )
        self.state = np.where((waited >= 0) | (self.state == self.NEW), wanted, self.state)
        return self.state
