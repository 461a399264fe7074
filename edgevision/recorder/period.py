"""The --from, --to and --time-zone options of commands that work on a recording."""

import argparse
import re
from datetime import datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from edgevision.config.schedule import known_zone
from edgevision.errors import UserError

MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d?)(:\d\d.*))?", re.IGNORECASE)


def add_period_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--from", dest="start", metavar="WHEN", help="2026-03-02, or '2026-03-02 09:00'"
    )
    parser.add_argument("--to", dest="end", metavar="WHEN", help="a date includes that whole day")
    parser.add_argument(
        "--time-zone", metavar="NAME", help="such as Europe/London (default: this computer's)"
    )


def zone_from(args: argparse.Namespace) -> tzinfo | None:
    """None stands for the computer's own, as it does in `datetime`."""
    try:
        return ZoneInfo(known_zone(args.time_zone)) if args.time_zone else None
    except ValueError as error:
        raise UserError(f"--time-zone: {error}") from None


def period_from(args: argparse.Namespace) -> tuple[int | None, int | None]:
    """Unix milliseconds, or None for an end that was left open."""
    zone = zone_from(args)
    start_ms = None if args.start is None else _moment_ms(args.start, zone, is_end=False)
    end_ms = None if args.end is None else _moment_ms(args.end, zone, is_end=True)
    if start_ms is not None and end_ms is not None and end_ms <= start_ms:
        raise UserError("--to should be later than --from")
    return start_ms, end_ms


def _moment_ms(text: str, zone: tzinfo | None, is_end: bool) -> int:
    """A time that comes twice, as the clocks go back, is read so that the period holds both."""
    try:
        if not (match := MOMENT.fullmatch(text.strip())):
            raise ValueError
        day, hour, rest = match.groups()
        if hour is None:
            moment = datetime.fromisoformat(day) + timedelta(days=is_end)
        else:
            moment = datetime.fromisoformat(
                f"{day}T{hour:0>2}{rest.upper().replace('Z', '+00:00')}"
            )
        moment = moment.replace(tzinfo=moment.tzinfo or zone, fold=int(is_end))
        return round(moment.timestamp() * 1000)
    except (ValueError, OverflowError):
        option = "--to" if is_end else "--from"
        raise UserError(f"{option}: write {text!r} as 2026-03-02 or '2026-03-02 09:00'") from None
