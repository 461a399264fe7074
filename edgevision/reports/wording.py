"""Numbers, times and states, as the page words them."""

import math
from datetime import datetime

from edgevision.reports.spans import Calendar, Span
from edgevision.reports.tally import Share


def percent(value: float | None) -> str:
    """Only all is 100%, and only none is 0%."""
    if value is None:
        return "–"
    rounded = round(value * 100)
    if rounded == 0 and value > 1e-9:
        return "<1%"
    return ">99%" if rounded == 100 and value < 1 - 1e-9 else f"{rounded}%"


def bounds(share: Share) -> str:
    """Rounded outward, so that they still hold."""
    if share.lower is None or share.upper is None:
        return "–"
    return f"{math.floor(share.lower * 100 + 1e-7)}–{math.ceil(share.upper * 100 - 1e-7)}%"


def duration(seconds: float) -> str:
    if 0 < seconds < 0.5:
        return "under 1 s"
    if (whole := round(seconds)) < 3600:
        amounts = zip(divmod(whole, 60), ("min", "s"), strict=True)
    else:
        amounts = zip(divmod(round(seconds / 60), 60), ("h", "min"), strict=True)
    return " ".join(f"{amount:,} {unit}" for amount, unit in amounts if amount) or "0 s"


def listed(names: list[str], last_word: str) -> str:
    return f" {last_word} ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def short_date(moment: datetime) -> str:
    return f"{moment:%a} {moment.day} {moment:%b}"


def dates(span: Span, calendar: Calendar) -> str:
    first, last = (
        f"{moment:%A} {moment.day} {moment:%B %Y}"
        for moment in map(calendar.moment, (span.start_ms, span.end_ms - 1))
    )
    return first if first == last else f"{first} to {last}"


def hours(span: Span, calendar: Calendar, dated: bool = False) -> str:
    """A span of more than a day is always dated."""
    start, end, last = map(calendar.moment, (span.start_ms, span.end_ms, span.end_ms - 1))
    clock = "%H:%M:%S" if span.seconds < 600 and (start.second or end.second) else "%H:%M"
    if start.date() != last.date():
        return f"{short_date(start)}, {start:{clock}} to {short_date(end)}, {end:{clock}}"
    return f"{short_date(start) + ', ' if dated else ''}{start:{clock}}–{end:{clock}}"
