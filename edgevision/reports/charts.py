"""The shapes of the pie chart and the timeline. The page's template draws them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta

from edgevision.readings import ABSENT, AWAY, DESK, UNKNOWN
from edgevision.reports import wording
from edgevision.reports.gather import UnitReport
from edgevision.reports.spans import Calendar, Span
from edgevision.reports.tally import Tally

TARGET_TONES = 6  # as many as the style sheet has
TICK_SECONDS = (10, 20, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600)
MOST_TICKS = 8


@dataclass(frozen=True)
class Slice:
    label: str
    tone: str  # a class in the style sheet
    seconds: float
    target: str | None = None  # for time that was read
    start: float = 0  # percent of the whole, as is the size
    size: float = 0


@dataclass(frozen=True)
class Bar:
    """Percent of the timeline's width."""

    left: float
    width: float
    label: str
    slices: list[Slice] = field(default_factory=list)


@dataclass(frozen=True)
class Timeline:
    columns: list[Bar]
    ticks: list[Bar]
    lessons: list[Bar]


def target_tone(target: str, targets: list[str]) -> str:
    return f"target-{targets.index(target) % TARGET_TONES}" if target in targets else "absent"


def states(tally: Tally, targets: list[str]) -> list[Slice]:
    """Every state, in the order in which charts stack them."""
    of = tally.seconds.get
    return [
        *(Slice(name, target_tone(name, targets), of(name, 0), name) for name in targets),
        Slice("Desk", "desk", of(DESK, 0), DESK),
        Slice("Elsewhere", "away", of(AWAY, 0), AWAY),
        Slice("Unknown", "unknown", of(UNKNOWN, 0)),
        Slice("Withheld", "withheld", tally.withheld_seconds),
        Slice("Not recorded", "gap", tally.gap_seconds),
        Slice("Empty seat", "absent", of(ABSENT, 0)),
    ]


def stacked(slices: list[Slice]) -> list[Slice]:
    whole, start, placed = sum(piece.seconds for piece in slices), 0.0, []
    for piece in slices:
        if piece.seconds > 0:
            size = 100 * piece.seconds / whole
            place = round(start, 2), round(size, 2)
            placed.append(Slice(piece.label, piece.tone, piece.seconds, piece.target, *place))
            start += size
    return placed


def pie(tally: Tally, targets: list[str]) -> list[Slice]:
    """Without empty seats, so that each slice is its share's lower bound."""
    return stacked(states(tally, targets)[:-1])


def timeline(unit: UnitReport, calendar: Calendar) -> Timeline:
    axis, by_days = unit.whole.span, unit.step_seconds is None
    if by_days:
        axis = Span(
            calendar.day_of(axis.start_ms).start_ms, calendar.day_of(axis.end_ms - 1).end_ms
        )

    def place(span: Span) -> tuple[float, float]:
        left = (span.start_ms - axis.start_ms) / 1000
        return round(100 * left / axis.seconds, 3), round(100 * span.seconds / axis.seconds, 3)

    targets = unit.whole.tally.targets
    columns = [
        Bar(
            *place(calendar.day_of(column.span.start_ms) if by_days else column.span),
            wording.hours(column.span, calendar, dated=by_days),
            stacked(states(column.tally, targets)),
        )
        for column in unit.timeline
    ]
    ticks = (_day_ticks if by_days else _clock_ticks)(axis, calendar)
    lessons: list[Span] = []
    for span in (part.span for part in unit.parts if part.span.lesson and not by_days):
        if not lessons or lessons[-1].end_ms <= span.start_ms:
            lessons.append(span)
    return Timeline(
        columns,
        [Bar(*place(Span(time_ms, time_ms)), label) for time_ms, label in ticks],
        [Bar(*place(span), span.lesson) for span in lessons],
    )


def _clock_ticks(axis: Span, calendar: Calendar) -> Iterator[tuple[int, str]]:
    step_ms = 1000 * next(step for step in TICK_SECONDS if axis.seconds < step * MOST_TICKS)
    first_ms = axis.start_ms + (calendar.day_of(axis.start_ms).start_ms - axis.start_ms) % step_ms
    for time_ms in range(first_ms, axis.end_ms + 1, step_ms) or [axis.start_ms]:
        yield (
            time_ms,
            calendar.moment(time_ms).strftime("%H:%M" if step_ms >= 60_000 else "%H:%M:%S"),
        )


def _day_ticks(axis: Span, calendar: Calendar) -> Iterator[tuple[int, str]]:
    first, days = calendar.moment(axis.start_ms).date(), round(axis.seconds / 86400)
    step = math.ceil(days / MOST_TICKS)
    for offset in range(0, days, step if step <= 2 else 7 * math.ceil(step / 7)):
        day = first + timedelta(days=offset)
        yield calendar.at(day, 12 * 3600), f"{day.day} {day:%b}"
