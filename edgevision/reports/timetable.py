"""A timetable: a CSV file of lessons, each on days of the week or on one date."""

import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from edgevision.config.schedule import weekdays
from edgevision.config.spreadsheet import Spreadsheet
from edgevision.errors import UserError

SHEET = Spreadsheet(
    noun="lesson",
    most_rows=20_000,
    columns=("lesson", "day", "start", "end", "unit"),
    required=("lesson", "day", "start", "end"),
    other_names={
        **dict.fromkeys(("name", "period"), "lesson"),
        **dict.fromkeys(("days", "date", "weekday"), "day"),
        **dict.fromkeys(("from", "start_time"), "start"),
        **dict.fromkeys(("to", "end_time"), "end"),
        **dict.fromkeys(("room", "unit_id"), "unit"),
    },
    remarks=("note", "notes", "comment", "comments", "remarks", "subject", "teacher", "class"),
)
CLOCK = re.compile(r"(\d\d?)[:.]([0-5]\d)(?::([0-5]\d))?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE)
DAY_SECONDS = 86400


@dataclass(frozen=True)
class Lesson:
    name: str
    days: date | frozenset[int]  # Monday is 0
    start_seconds: int  # on the clock face, from midnight
    end_seconds: int
    unit: str | None  # None for every unit

    def is_on(self, day: date) -> bool:
        return day == self.days if isinstance(self.days, date) else day.weekday() in self.days


def read_timetable(path: Path, wanted: list[str] | None = None) -> list[Lesson]:
    """Every lesson, or those with the wanted names, in any case."""
    lessons = []
    for row in SHEET.read(path):
        try:
            lessons.append(_lesson(row.cells))
        except ValueError as error:
            raise UserError(f"{path}:{row.line}: {error}") from None
    names = {lesson.name.casefold(): lesson.name for lesson in lessons}
    for name in wanted or ():
        if name.casefold() not in names:
            known = ", ".join(list(names.values())[:20])
            raise UserError(f"{path} has no lesson {name!r}; it has {known}")
    kept = {name.casefold() for name in wanted or names}
    return [lesson for lesson in dict.fromkeys(lessons) if lesson.name.casefold() in kept]


def _lesson(cells: dict[str, str]) -> Lesson:
    start, end = _seconds(cells["start"]), _seconds(cells["end"])
    if end <= start:
        raise ValueError(f"{cells['end']} is not after {cells['start']}; use the 24-hour clock")
    if start < 7 * 3600 and not re.match(r"0|.*m", cells["start"], re.IGNORECASE):
        raise ValueError(f"{cells['start']} may be the afternoon; use the 24-hour clock, as HH:MM")
    name = re.sub(r"[\s\x00-\x1f]+", " ", cells["lesson"]).strip()
    return Lesson(name, _days(cells["day"]), start, end, cells.get("unit"))


def _days(text: str) -> date | frozenset[int]:
    if not any(character.isdigit() for character in text):
        return frozenset(weekdays(text))
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ValueError(f"write the day {text!r} as mon, mon-fri or 2026-03-02") from None


def _seconds(text: str) -> int:
    if match := CLOCK.fullmatch(text):
        hour, minute, second = (int(part or 0) for part in match.groups()[:3])
        if match[4] and hour <= 12:
            hour = hour % 12 + 12 * (match[4].lower() == "p")
        if (seconds := hour * 3600 + minute * 60 + second) <= DAY_SECONDS:
            return seconds
    raise ValueError(f"write the time {text!r} as 09:00 or 14:30")
