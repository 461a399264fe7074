"""Which heads to report from frame to frame of a video that has no room."""

import numpy as np

from edgevision.vision import fields as f

LIKELY_ODDS = 0.0
TRUST_SECONDS = 2.0
SAME_HEAD = 0.5  # head sizes


class Persistence:
    """A photo has one chance, so its doubtful heads are reported. In a video, a real head soon
    looks likelier than not, and a chair's back never does: doubtful ones have to have done so.
    """

    def __init__(self) -> None:
        self._heads: np.ndarray | None = None
        self._likely_at = np.zeros(0)

    def keep(self, rows: np.ndarray, seconds: float) -> np.ndarray:
        likely_at = np.where(rows[:, f.HEAD_ODDS] > LIKELY_ODDS, seconds, -np.inf)
        earlier = self._heads
        if earlier is not None:
            for index in np.flatnonzero(likely_at < seconds):
                distance = np.linalg.norm(earlier[:, f.HEAD] - rows[index, f.HEAD], axis=1)
                same = distance < SAME_HEAD * rows[index, f.HEAD_SIZE]
                likely_at[index] = self._likely_at[same].max(initial=-np.inf)
        trusted = likely_at > seconds - TRUST_SECONDS
        self._heads, self._likely_at = rows[trusted], likely_at[trusted]
        return rows if earlier is None else rows[trusted]
