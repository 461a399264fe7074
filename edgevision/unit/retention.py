"""What the outbox may go on holding: nothing that privacy now forbids, nothing past keep_days."""

import logging
from typing import Any

from edgevision.config.room import Room
from edgevision.config.unit import Privacy
from edgevision.delivery.outbox import Outbox
from edgevision.events import SUMMARY, Fields, redact, without_seats
from edgevision.geometry.layout import Layout
from edgevision.unit.clock import Clock

PATIENCE_SECONDS = 3600  # with a clock that is never set, old events must still expire
CLOSING_MS = 2000  # states are closed a moment after the schedule ends

log = logging.getLogger(__name__)


def masked_seats(room: Room | None, masks: list[Any]) -> set[str]:
    if room is None or not masks:
        return set()
    layout = Layout(room)
    return {
        seat
        for seat, (u, v) in zip(
            layout.seat_ids, layout.seat_pixels / layout.frame_size, strict=True
        )
        if any(x <= u <= x + width and y <= v <= y + height for x, y, width, height in masks)
    }


def _saved_privacy(note: Any) -> Privacy:
    try:
        return Privacy.model_validate_json(note)
    except ValueError:
        return Privacy()  # the widest, so that a damaged note errs toward purging


class Narrowing:
    """How privacy is narrower than it was when the outbox was last used."""

    def __init__(self, old: Privacy, new: Privacy, room: Room | None) -> None:
        self._new = new
        self._hidden = masked_seats(room, [m for m in new.masks if m not in old.masks])
        self._schedule = new.schedule
        if (was := old.schedule) and (now := new.schedule) and was.time_zone == now.time_zone:
            self._schedule = None if was.week <= now.week else now
        less = (old.level, new.level) == ("seats", "room") or (old.smiles and not new.smiles)
        self.matters = bool(less or self._hidden or self._schedule)

    def apply(
        self, kind: str, seat: str | None, time_ms: int | None, fields: Fields
    ) -> Fields | None:
        if seat in self._hidden or not self._in_hours(time_ms):
            return None
        if kind == SUMMARY:
            fields = without_seats(fields, self._hidden.__contains__)
        return redact(kind, fields, self._new.level, self._new.smiles)

    def _in_hours(self, time_ms: int | None) -> bool:
        if self._schedule is None:
            return True
        return time_ms is not None and any(
            self._schedule.is_open(time_ms - slack) for slack in (0, CLOSING_MS)
        )


class Retention:
    def __init__(self, privacy: Privacy, room: Room | None, clock: Clock) -> None:
        self._privacy, self._room, self._clock = privacy, room, clock
        self._settings = privacy.model_dump_json()
        self._narrowing: Narrowing | None = None
        self._started = clock.monotonic()

    def enforce(self, outbox: Outbox) -> bool:
        """True if there is more to do at once."""
        if not outbox.is_open:
            return False
        old = outbox.notes.get("privacy", self._settings)
        if old != self._settings:
            self._narrowing = self._narrowing or Narrowing(
                _saved_privacy(old), self._privacy, self._room
            )
            if self._narrowing.matters:
                log.info("privacy is narrower than before; purging the outbox to match")
                if not outbox.purge(self._narrowing.apply, past_only=True):
                    return False
        outbox.notes["privacy"] = self._settings
        now_ms = self._clock.now_ms()
        if now_ms is None and self._clock.monotonic() - self._started > PATIENCE_SECONDS:
            now_ms = round(self._clock.wall() * 1000)
        return now_ms is not None and outbox.expire(now_ms, self._privacy.keep_days)
