"""A report as CSV: a row for each state, in each lesson or day, of the class and of each seat."""

import csv
import io
from collections.abc import Iterator

from edgevision.readings import ABSENT, AWAY, DESK, UNKNOWN
from edgevision.reports.gather import Report
from edgevision.reports.tally import Share, Tally

HEADER = (
    *("unit", "lesson", "start", "end", "seat", "kind", "state", "seat_seconds"),
    *("share", "lower", "upper", "coverage"),
)
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def to_csv(report: Report) -> str:
    text, calendar = io.StringIO(), report.question.calendar
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(HEADER)
    for unit in report.units:
        for part in unit.parts:
            ends = (part.span.start_ms, part.span.end_ms)
            when = [calendar.moment(ms).isoformat(timespec="seconds") for ms in ends]
            head = [_as_text(unit.name), _as_text(part.span.lesson), *when]
            seats = part.seat_tallies() if report.question.seats else {}
            for seat, tally in [("", part.tally), *seats.items()]:
                rows = _rows(tally, unit.whole.tally)
                writer.writerows([*head, _as_text(seat), *row] for row in rows)
    return text.getvalue()


def _rows(tally: Tally, whole: Tally) -> Iterator[list[str]]:
    for target in (*whole.targets, DESK, AWAY):
        yield ["facing", _as_text(target), *_figures(tally.facing(target))]
    for kind, state, seconds in (
        ("unread", UNKNOWN, tally.seconds.get(UNKNOWN, 0)),
        ("unread", "withheld", tally.withheld_seconds),
        ("unread", "not_recorded", tally.gap_seconds),
        ("empty", ABSENT, tally.seconds.get(ABSENT, 0)),
    ):
        yield [kind, state, f"{seconds:.3f}", "", "", "", ""]
    if whole.has_smiles:
        yield ["smile", "smiling", *_figures(tally.smiling())]


def _figures(share: Share) -> list[str]:
    shares = (share.value, share.lower, share.upper, share.coverage)
    return [f"{share.seconds:.3f}", *("" if value is None else f"{value:.4f}" for value in shares)]


def _as_text(name: str) -> str:
    """Or a spreadsheet would run it as a formula."""
    return f"'{name}" if name.startswith(FORMULA_STARTS) else name
