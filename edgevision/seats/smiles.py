"""Whether each seat shows a smile: against its own resting mouth, and with hysteresis."""

import numpy as np

from edgevision.seats.filters import PerSeat, RunningMean, Settled
from edgevision.vision import fields as f

HYSTERESIS = 0.12  # of probability, either side of a half
HOLD_SECONDS = 0.4
# By state: no smile, a smile, and from the end, new and unread.
THRESHOLDS = 0.5 + HYSTERESIS * np.array([1, -1, 0, 0])
OPPOSITES = np.array([1, 0, np.nan, np.nan])

# In odds. With this rise from rest, 1% of the views of held-out serious faces read as smiling. Most
# held-out smiles read above the highest bar, and such a smile counts however long it lasts.
RISE, HIGHEST_BAR = 5.5, 3.0
BARS = np.linspace(0, HIGHEST_BAR, 13)
AT_REST = 0.15  # the least share of the time for which a mouth is taken to rest
REST_SECONDS, SAMPLE_SECONDS = 120.0, 0.25
PRIOR_SECONDS = 0.75  # for which a newcomer is taken to have shown a usual mouth


class RestingMouths(PerSeat):
    """Some mouths curve upward at rest, and more so from above. Such a seat's bar is raised."""

    def __init__(self, seats: int) -> None:
        self._rests = f.probability(BARS - RISE)
        self._sampled_at = -np.inf
        # For how long the mouth has read under the rest that goes with each bar, and at all.
        self.under = np.full((seats, len(BARS)), PRIOR_SECONDS)
        self.against = np.ones(seats)  # the bar, as a ratio of chances

    def discount(self, smile: np.ndarray, seconds: float) -> np.ndarray:
        """The probability of a smile, given how this mouth usually looks."""
        if (since := seconds - self._sampled_at) >= SAMPLE_SECONDS:
            self._sampled_at = seconds
            self._learn(smile, min(since, 1) if since < np.inf else 0)
        return smile / (smile + (1 - smile) * self.against)

    def _learn(self, smile: np.ndarray, since: float) -> None:
        read = since * (smile >= 0)[:, None]
        under = smile[:, None] < self._rests
        under[:, -1] = True
        self.under += read * (under - self.under / REST_SECONDS)
        self.against = np.exp(BARS[(self.under >= AT_REST * self.under[:, -1:]).argmax(1)])

    def forget(self, seats: np.ndarray) -> None:
        self.under[seats], self.against[seats] = PRIOR_SECONDS, 1


class Smiles(PerSeat):
    def __init__(self, seats: int) -> None:
        self.probability = RunningMean(seats, 1, jump=0.3, memory_seconds=1.0)
        self.smiling = Settled(seats)

    def update(
        self, smile: np.ndarray, seconds: float, elapsed: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """1, 0, or -1 where the mouth cannot be read; and the probability of that state."""
        mean = self.probability.update(smile[:, None], elapsed)[:, 0]
        wanted = np.where(np.isnan(smile), -1, mean > THRESHOLDS[self.smiling.state])
        state = self.smiling.update(wanted, seconds, HOLD_SECONDS)
        return state, abs(mean - OPPOSITES[state])
