"""What an erasure covers. The unit and the recorder apply the same rule."""

import hashlib
from functools import lru_cache
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from edgevision.events import SUMMARY, Fields, without_seats


@lru_cache(maxsize=4096)
def seat_digest(seat: str) -> str:
    """Stands for a seat in the record of its erasure, which outlives the seat's data."""
    return hashlib.sha256(seat.encode()).hexdigest()


class Erasure(BaseModel):
    """The payload of erase/request: one seat or all, from `start_ms` up to `end_ms`."""

    model_config = ConfigDict(frozen=True, extra="forbid")  # a misspelt key would erase too much

    id: Annotated[str, Field(max_length=64)]
    seat_sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")] | None
    start_ms: int
    end_ms: int

    def covers(self, seat: str) -> bool:
        return self.seat_sha256 is None or self.seat_sha256 == seat_digest(seat)

    def apply(
        self, kind: str, seat: str | None, time_ms: int | None, fields: Fields
    ) -> Fields | None:
        """What is left of a message. One without a time may be from the period, so it goes."""
        if kind == SUMMARY:
            if not self._reaches(time_ms, fields["seconds"]):
                return fields
            return without_seats(fields, self.covers) if self.seat_sha256 else None
        if not self.covers(seat or ""):
            return fields
        if time_ms is None or self.start_ms <= time_ms < self.end_ms:
            return None
        # The seat's next event tells what state it was in, and for how long.
        if self._reaches(time_ms, fields.get("previous_seconds") or fields.get("seconds") or 0):
            return fields | dict.fromkeys(
                fields.keys() & {"previous", "previous_seconds", "seconds"}
            )
        return fields

    def _reaches(self, time_ms: int | None, seconds: float) -> bool:
        """Whether the seconds that ended at this time overlap the period."""
        return time_ms is None or self.start_ms < time_ms < self.end_ms + round(seconds * 1000)
