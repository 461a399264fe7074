"""A report as one HTML page, with no script and nothing to fetch."""

from functools import partial

import jinja2

from edgevision.reports import charts, wording
from edgevision.reports.gather import Report
from edgevision.reports.seat_map import seat_map
from edgevision.reports.spans import Span, now_ms


def to_html(report: Report) -> str:
    calendar = report.question.calendar
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=wording.percent,
        bounds=wording.bounds,
        duration=wording.duration,
        listed=wording.listed,
        quoted="“{}”".format,
        day=lambda span: wording.short_date(calendar.moment(span.start_ms)),
        dates=partial(wording.dates, calendar=calendar),
        hours=partial(wording.hours, calendar=calendar),
    )
    environment.globals.update(
        states=charts.states,
        pie=charts.pie,
        timeline=partial(charts.timeline, calendar=calendar),
        seat_map=seat_map,
    )
    spans = [unit.whole.span for unit in report.units]
    period = Span(min(span.start_ms for span in spans), max(span.end_ms for span in spans))
    lessons = {part.span.lesson for unit in report.units for part in unit.parts}
    return environment.get_template("report.html").render(
        units=report.units,
        silent_units=report.silent_units,
        by_seat=report.question.seats,
        by_lesson=bool(report.question.lessons),
        lesson=lessons.pop() if len(lessons) == 1 else "",
        period=period,
        zone=calendar.zone or calendar.moment(period.start_ms).tzname(),
        made=calendar.moment(now_ms()).strftime("%Y-%m-%d %H:%M"),
    )
