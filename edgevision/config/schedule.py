"""The hours of the week in which the camera may be open."""

import re
from datetime import datetime
from functools import cached_property
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, model_validator

from edgevision.config.broker import one_or_more
from edgevision.config.fields import Invalid, Section

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DASH = r"\s*[-–—]\s*"
CLOCK = r"(\d{1,2}):([0-5]\d)"


def _day(name: str) -> int:
    for index, day in enumerate(DAYS):
        if len(name) >= 3 and day.startswith(name):
            return index
    raise ValueError(f"{name!r} is not a day; write days as mon, mon-fri or mon,wed")


def weekdays(text: str) -> set[int]:
    """Monday is 0. A range may pass the week's end, as sun-thu does."""
    days: set[int] = set()
    for part in text.lower().split(","):
        ends = [_day(name) for name in re.split(DASH, part.strip(), maxsplit=1)]
        days.update((ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1))
    return days


def minutes(text: str) -> range:
    """The minutes of the day in `08:30-15:30`."""
    if not (match := re.fullmatch(CLOCK + DASH + CLOCK, text.strip())):
        raise ValueError(f"{text!r} should be a start and an end, such as 08:30-15:30")
    start, end = (int(match[at]) * 60 + int(match[at + 1]) for at in (1, 3))
    if not start < end <= 24 * 60:
        raise ValueError(f"{text!r} should end after it starts and by 24:00, on the 24-hour clock")
    return range(start, end)


def known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone, such as Europe/London") from None
    return name


Periods = Annotated[list[str], BeforeValidator(one_or_more, json_schema_input_type=str | list[str])]


class Schedule(Section):
    """Outside these hours, and while the time is not known, the camera is closed."""

    time_zone: Annotated[str, AfterValidator(known_zone)]
    """An IANA name, such as Europe/London."""
    hours: dict[str, Periods]
    """Days (mon, mon-fri or mon,wed), each with periods such as 08:30-15:30."""

    @cached_property
    def week(self) -> frozenset[tuple[int, int]]:
        """Every open (weekday, minute of the day)."""
        week: set[tuple[int, int]] = set()
        for days, periods in self.hours.items():
            try:
                opened = {minute for period in set(periods) for minute in minutes(period)}
                week.update((day, minute) for day in weekdays(days) for minute in opened)
            except ValueError as error:
                raise Invalid(str(error), "hours", days) from None
        return frozenset(week)

    def is_open(self, time_ms: int) -> bool:
        local = datetime.fromtimestamp(time_ms / 1000, ZoneInfo(self.time_zone))
        return (local.weekday(), local.hour * 60 + local.minute) in self.week

    @model_validator(mode="after")
    def _has_hours(self) -> "Schedule":
        if not self.week:
            raise Invalid("lists no hours, so the camera would never open", "hours")
        return self
