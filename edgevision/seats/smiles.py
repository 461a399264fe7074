"""Whether each seat shows a smile, with hysteresis."""

import numpy as np

from edgevision.seats.filters import PerSeat, RunningMean, Settled

HYSTERESIS = 0.12  # of probability, either side of a half
HOLD_SECONDS = 0.4


class Smiles(PerSeat):
    def __init__(self, seats: int) -> None:
        self.probability = RunningMean(seats, 1, jump=0.3, memory_seconds=1.0)
        self.smiling = Settled(seats)

    def update(
        self, smile: np.ndarray, seconds: float, elapsed: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """1, 0, or -1 where the mouth cannot be read; and the probability of that state."""
        mean = self.probability.update(smile[:, None], elapsed)[:, 0]
        state = self.smiling.state
        threshold = np.where(state < 0, 0.5, 0.5 + HYSTERESIS - 2 * HYSTERESIS * state)
        wanted = np.where(np.isnan(smile), -1, mean > threshold)
        state = self.smiling.update(wanted, seconds, HOLD_SECONDS)
        return state, np.where(state < 0, np.nan, np.where(state == 1, mean, 1 - mean))
