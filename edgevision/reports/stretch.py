"""Adds a unit's summaries up over a stretch of time. Stretches add up in their turn."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, field

import sqlalchemy as sql

from edgevision.config.room import Room
from edgevision.events import Fields
from edgevision.recorder import reading
from edgevision.recorder.rows import LONGEST_SUMMARY_SECONDS
from edgevision.reports.spans import Span, joined
from edgevision.reports.tally import Tally


@dataclass(eq=False)
class Plan:
    """A room as it was for a time. `room` is None if the recorder never got it."""

    revision: int
    room: Room | None
    seat_ids: list[str]


@dataclass
class Stay:
    """The part of a stretch that was spent under one plan."""

    span: Span
    seconds: float = 0
    seats: defaultdict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))

    def seat_tallies(self, plan: Plan) -> dict[str, Tally]:
        """A seat's time that no summary accounts for is a gap, as after an erasure."""
        tallies = {seat: Tally() for seat in (*plan.seat_ids, *self.seats)}
        for seat, tally in tallies.items():
            tally.add(self.seats.get(seat, Tally()))
            tally.gap_seconds = max(round(self.seconds - tally.all_seconds, 3), 0)
        return tallies


@dataclass
class Stretch:
    span: Span
    tally: Tally = field(default_factory=Tally)
    seconds: float = 0  # by the clock, leaving out any time between its parts
    gaps: list[Span] = field(default_factory=list)
    stays: dict[Plan, Stay] = field(default_factory=dict)

    @classmethod
    def of(cls, parts: list["Stretch"], lesson: str = "") -> "Stretch":
        """The parts are in order, and do not overlap."""
        whole = cls(Span(parts[0].span.start_ms, parts[-1].span.end_ms, lesson))
        for part in parts:
            whole.tally.add(part.tally)
            whole.seconds += part.seconds
            for plan, stay in part.stays.items():
                ours = whole.stay(plan, stay.span)
                ours.seconds += stay.seconds
                for seat, tally in stay.seats.items():
                    ours.seats[seat].add(tally)
        whole.gaps = joined(gap for part in parts for gap in part.gaps)
        return whole

    @property
    def gap_seconds(self) -> float:
        return sum(gap.seconds for gap in self.gaps)

    def stay(self, plan: Plan, span: Span) -> Stay:
        stay = self.stays.get(plan) or self.stays.setdefault(plan, Stay(span))
        stay.span = Span(stay.span.start_ms, max(stay.span.end_ms, span.end_ms))
        return stay

    def seat_tallies(self) -> dict[str, Tally]:
        tallies: dict[str, Tally] = defaultdict(Tally)
        for plan, stay in self.stays.items():
            for seat, tally in stay.seat_tallies(plan).items():
                tallies[seat].add(tally)
        return tallies


class Track:
    """One unit's summaries, a day at a time."""

    def __init__(self, connection: sql.Connection, unit_id: int, seats: bool) -> None:
        self._connection, self._unit_id, self._seats = connection, unit_id, seats
        self._by_boot: dict[tuple[int, int], Plan] = {}
        self._by_content: dict[tuple[int, str], Plan] = {}
        self._summaries: list[Fields] = []
        self._ends_ms: list[int] = []

    def load(self, day: Span) -> None:
        self._summaries = list(
            reading.summaries(
                self._connection, self._unit_id, day.start_ms, day.end_ms, self._seats
            )
        )
        self._ends_ms = [summary["end_ms"] for summary in self._summaries]

    def stretch(self, span: Span) -> Stretch:
        """A summary that crosses an end of the span counts in proportion."""
        stretch = Stretch(span, seconds=span.seconds)
        first = bisect_right(self._ends_ms, span.start_ms)
        last = bisect_left(self._ends_ms, span.end_ms + LONGEST_SUMMARY_SECONDS * 1000)
        reached_ms = span.start_ms
        near = sorted(self._summaries[first:last], key=lambda summary: summary["start_ms"])
        for summary in near:
            start_ms = max(summary["start_ms"], span.start_ms)
            end_ms = min(summary["end_ms"], span.end_ms)
            if start_ms < end_ms:
                if reached_ms < start_ms:
                    self._count_gap(stretch, Span(reached_ms, start_ms))
                self._count(stretch, summary, Span(start_ms, end_ms))
                reached_ms = max(reached_ms, end_ms)
        if reached_ms < span.end_ms:
            self._count_gap(stretch, Span(reached_ms, span.end_ms))
        return stretch

    def _count(self, stretch: Stretch, summary: Fields, span: Span) -> None:
        seconds = span.seconds
        part, stay = seconds / summary["seconds"], stretch.stay(self._plan(summary), span)
        stay.seconds += seconds
        if summary["seat_seconds"] is None:
            stretch.tally.withheld_seconds += seconds * self._seat_count(summary)
        else:
            stretch.tally.count(summary, part)
        for seat, fields in (summary.get("seats") or {}).items():
            stay.seats[seat].count(fields, part)

    def _count_gap(self, stretch: Stretch, gap: Span) -> None:
        """The room is taken to be as it was before the gap, or else as it was after."""
        stretch.gaps.append(gap)
        if self._summaries:  # unless they have just been erased
            nearest = self._summaries[max(bisect_right(self._ends_ms, gap.start_ms) - 1, 0)]
            stretch.tally.gap_seconds += gap.seconds * self._seat_count(nearest)
            stretch.stay(self._plan(nearest), gap).seconds += gap.seconds

    def _seat_count(self, summary: Fields) -> int:
        if summary["seat_seconds"] and summary["seconds"]:
            return round(sum(summary["seat_seconds"].values()) / summary["seconds"])
        return len(self._plan(summary).seat_ids) or 1

    def _plan(self, summary: Fields) -> Plan:
        key = boot_id, revision = summary["boot_id"], summary["revision"]
        if key not in self._by_boot:
            room = reading.room(self._connection, self._unit_id, boot_id, revision)
            seat_ids = [seat.id for seat in room.seats if not seat.excluded] if room else []
            self._by_boot[key] = self._by_content.setdefault(
                (revision, room.to_json() if room else ""), Plan(revision, room, seat_ids)
            )
        return self._by_boot[key]
