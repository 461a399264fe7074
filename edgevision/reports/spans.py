"""Which stretches of time a report covers: lessons, or else each day's recorded hours."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

import sqlalchemy as sql

from edgevision.errors import UserError
from edgevision.recorder import reading, schema
from edgevision.reports.timetable import DAY_SECONDS, Lesson

EARLIEST_MS, LATEST_MS = 10**11, 10**14  # any zone can name the dates between these
MOST_LESSONS_A_DAY = 100


@dataclass(frozen=True, order=True)
class Span:
    start_ms: int
    end_ms: int
    lesson: str = ""

    @property
    def seconds(self) -> float:
        return (self.end_ms - self.start_ms) / 1000


@dataclass(frozen=True)
class Calendar:
    """The school's days and clock. A zone of None is this computer's."""

    zone: tzinfo | None

    def moment(self, time_ms: int) -> datetime:
        return datetime.fromtimestamp(time_ms / 1000, self.zone).astimezone(self.zone)

    def at(self, day: date, seconds: int = 0) -> int:
        """When the clock on the wall shows this time."""
        moment = datetime.combine(day, time(), self.zone) + timedelta(seconds=seconds)
        return round(moment.timestamp() * 1000)

    def day_of(self, time_ms: int) -> Span:
        day = self.moment(time_ms).date()
        return Span(self.at(day), self.at(day, DAY_SECONDS))


def now_ms() -> int:
    return round(datetime.now().timestamp() * 1000)


def joined(spans: Iterable[Span]) -> list[Span]:
    """The same time, in order, with spans that touch or overlap made one."""
    found: list[Span] = []
    for span in sorted(spans):
        if found and span.start_ms <= found[-1].end_ms:
            found[-1] = Span(found[-1].start_ms, max(found[-1].end_ms, span.end_ms))
        else:
            found.append(Span(span.start_ms, span.end_ms))
    return found


def recorded(connection: sql.Connection, unit_id: int, within: Span) -> Span | None:
    """From a unit's first summary in a span to its last."""
    column = schema.summaries.c
    query = sql.select(column.time_ms, column.length_ms).limit(1)
    query = query.where(
        column.unit_id == unit_id, reading.overlapping(within.start_ms, within.end_ms)
    )
    first = connection.execute(query.order_by(column.time_ms)).first()
    last = connection.execute(query.order_by(column.time_ms.desc())).first()
    if not (first and last):
        return None
    start_ms = max(first.time_ms - first.length_ms, within.start_ms)
    return Span(start_ms, min(last.time_ms, within.end_ms))


def days_of(
    connection: sql.Connection,
    unit_id: int,
    period: Span,
    calendar: Calendar,
    lessons: list[Lesson] | None,
) -> Iterator[list[Span]]:
    """Each day's spans. A day on which the unit recorded nothing is taken for a holiday."""
    rest = Span(calendar.day_of(period.start_ms).start_ms, calendar.day_of(period.end_ms).end_ms)
    while rest.start_ms < period.end_ms and (ahead := recorded(connection, unit_id, rest)):
        day = calendar.day_of(ahead.start_ms)
        rest = Span(day.end_ms, rest.end_ms)
        hours = recorded(connection, unit_id, day) or day
        until_ms = min(period.end_ms, max(hours.end_ms, now_ms()))  # what is to come is no gap
        if lessons is None:
            spans = _hours(hours, day, period)
        else:
            spans = _lessons(lessons, calendar, calendar.moment(day.start_ms).date())
        inside = (
            Span(max(span.start_ms, period.start_ms), min(span.end_ms, until_ms), span.lesson)
            for span in spans
        )
        if kept := sorted({span for span in inside if span.seconds > 0}):
            yield kept


def _hours(hours: Span, day: Span, period: Span) -> list[Span]:
    """Time that was asked for by the clock counts, recorded or not."""
    start_ms, end_ms = (
        asked if day.start_ms < asked < day.end_ms else found
        for asked, found in ((period.start_ms, hours.start_ms), (period.end_ms, hours.end_ms))
    )
    return [Span(start_ms, end_ms)]


def _lessons(lessons: list[Lesson], calendar: Calendar, day: date) -> list[Span]:
    if len(todays := [lesson for lesson in lessons if lesson.is_on(day)]) > MOST_LESSONS_A_DAY:
        raise UserError(
            f"the timetable gives one room over {MOST_LESSONS_A_DAY} lessons on {day}; "
            "name each lesson's room in the column `unit`"
        )
    return [
        Span(
            calendar.at(day, lesson.start_seconds),
            calendar.at(day, lesson.end_seconds),
            lesson.name,
        )
        for lesson in todays
    ]
