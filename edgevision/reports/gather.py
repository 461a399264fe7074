"""Gathers everything that a report says, before any of it is worded or drawn."""

import logging
from dataclasses import dataclass
from itertools import pairwise

import sqlalchemy as sql

from edgevision.errors import UserError
from edgevision.recorder import reading, schema
from edgevision.recorder.progress import boots_where
from edgevision.reports.spans import (
    EARLIEST_MS,
    LATEST_MS,
    Calendar,
    Span,
    days_of,
    joined,
    now_ms,
    recorded,
)
from edgevision.reports.stretch import Stretch, Track
from edgevision.reports.timetable import DAY_SECONDS, Lesson

STEPS_SECONDS = (10, 20, 30, 60, 120, 300, 600, 900)
MOST_STEPS = 104  # 26 hours at the longest step; past that, the timeline goes by days

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Question:
    calendar: Calendar
    units: list[str] | None = None
    start_ms: int | None = None
    end_ms: int | None = None
    lessons: list[Lesson] | None = None
    seats: bool = False


@dataclass(frozen=True)
class UnitReport:
    name: str
    whole: Stretch
    parts: list[Stretch]  # each lesson, or else each day
    timeline: list[Stretch]
    step_seconds: int | None  # None when the timeline has a column a day
    owed: int  # messages that the recorder has yet to fetch


@dataclass(frozen=True)
class Report:
    question: Question
    units: list[UnitReport]
    silent_units: list[str]


def gather(connection: sql.Connection, question: Question) -> Report:
    known = reading.unit_ids(connection)
    ids = {name: reading.find_unit(connection, name) for name in question.units or ()} or known
    lessons_by_unit: dict[str | None, list[Lesson]] = {None: []}
    for lesson in question.lessons or ():
        lessons_by_unit.setdefault(lesson.unit, []).append(lesson)
    if strangers := [name for name in lessons_by_unit if name and name not in known]:
        log.warning("the recording lacks the timetable's units %s", ", ".join(strangers[:20]))
    period = _period(connection, list(ids.values()), question)
    reports, silent = [], []
    for name, unit_id in ids.items():
        lessons = question.lessons and lessons_by_unit[None] + lessons_by_unit.get(name, [])
        if days := list(days_of(connection, unit_id, period, question.calendar, lessons)):
            reports.append(_unit_report(connection, name, unit_id, days, question))
        elif lessons != []:
            silent.append(name)
    if not reports:
        raise UserError(_why_empty(connection, list(ids.values()), question))
    return Report(question, reports, silent)


def _extent(connection: sql.Connection, unit_ids: list[int], end_ms: int) -> Span | None:
    found = (recorded(connection, unit_id, Span(EARLIEST_MS, end_ms)) for unit_id in unit_ids)
    spans = joined(span for span in found if span)
    return Span(spans[0].start_ms, spans[-1].end_ms) if spans else None


def _period(connection: sql.Connection, unit_ids: list[int], question: Question) -> Span:
    """With neither end given, the last day recorded. A clock that ran ahead does not choose it."""
    day_of = question.calendar.day_of
    first, last = day_of(EARLIEST_MS).end_ms, day_of(LATEST_MS).start_ms
    if question.start_ms is None and question.end_ms is None:
        today = day_of(now_ms())
        for end_ms in (today.end_ms, last):
            if extent := _extent(connection, unit_ids, end_ms):
                return day_of(extent.end_ms - 1)
    start_ms = first if question.start_ms is None else question.start_ms
    end_ms = last if question.end_ms is None else question.end_ms
    return Span(min(max(start_ms, first), last), min(max(end_ms, first), last))


def _why_empty(connection: sql.Connection, unit_ids: list[int], question: Question) -> str:
    if (extent := _extent(connection, unit_ids, LATEST_MS)) is None:
        return "there is nothing to report: no summary with a time has been recorded yet"
    first, last = (question.calendar.moment(ms) for ms in (extent.start_ms, extent.end_ms))
    what = "no lesson falls on a recorded day" if question.lessons else "nothing was recorded"
    asked = question.start_ms is not None or question.end_ms is not None
    return (
        f"{what} in {'that period' if asked else 'the default period, the last day'}; "
        f"the recording runs from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M %Z}"
    )


def _unit_report(
    connection: sql.Connection, name: str, unit_id: int, days: list[list[Span]], question: Question
) -> UnitReport:
    seconds = (max(span.end_ms for span in days[-1]) - days[0][0].start_ms) / 1000
    steps = (step for step in STEPS_SECONDS if seconds <= step * MOST_STEPS)
    step = next(steps, None) if len(days) == 1 or seconds < DAY_SECONDS / 2 else None
    track, parts, timeline = Track(connection, unit_id, question.seats), [], []
    for spans in days:
        day = question.calendar.day_of(spans[0].start_ms)
        track.load(day)
        edges = {ms for span in spans for ms in (span.start_ms, span.end_ms)}
        if step:
            edges.update(range(day.start_ms, day.end_ms, step * 1000))
        covered = joined(spans)
        cuts = (Span(*ends) for ends in pairwise(sorted(edges)))
        pieces = [track.stretch(cut) for cut in cuts if any(_holds(span, cut) for span in covered)]
        for span in spans:
            parts.append(Stretch.of([p for p in pieces if _holds(span, p.span)], span.lesson))
        timeline += pieces if step else [Stretch.of(pieces)]
    boots = schema.boots.c
    owing = boots_where(connection, boots.unit_id == unit_id, ~boots.complete)
    owed = sum(last - first + 1 for boot in owing for first, last in boot.gaps())
    whole = Stretch.of(timeline)
    for plan in whole.stays:  # summaries name no targets while they are withheld, or have no view
        for target in plan.room.targets if plan.room else ():
            whole.tally.seconds.setdefault(target.id, 0)
    return UnitReport(name, whole, parts, timeline, step, owed)


def _holds(outer: Span, inner: Span) -> bool:
    return outer.start_ms <= inner.start_ms and inner.end_ms <= outer.end_ms
