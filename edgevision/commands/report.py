"""Report where a class's heads pointed, as one HTML page or as CSV.

Without --from or --to, it covers the last day that was recorded.
"""

import argparse
from pathlib import Path

from edgevision.delivery.options import unit_id
from edgevision.errors import UserError
from edgevision.files import write_atomically
from edgevision.recorder.database import DB_HELP, open_database
from edgevision.recorder.period import add_period_arguments, period_from, zone_from
from edgevision.reports.gather import Question, gather
from edgevision.reports.page import to_html
from edgevision.reports.spans import Calendar
from edgevision.reports.table import to_csv
from edgevision.reports.timetable import read_timetable

WRITERS = {".html": to_html, ".htm": to_html, ".csv": to_csv}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--db", required=True, help=DB_HELP)
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="ending in .html or .csv (default: print CSV)"
    )
    parser.add_argument(
        "--unit", type=unit_id, action="append", help="only this unit; may be repeated"
    )
    add_period_arguments(parser)
    parser.add_argument(
        "--timetable",
        type=Path,
        metavar="FILE",
        help="a CSV file with columns lesson, day, start, end and, if rooms differ, unit",
    )
    parser.add_argument(
        "--lesson", action="append", metavar="NAME", help="only this lesson; may be repeated"
    )
    parser.add_argument("--seats", action="store_true", help="give each seat's figures too")


def main(args: argparse.Namespace) -> None:
    if args.out:
        _check_out(args.out, [Path(args.db), args.timetable])
    if args.lesson and not args.timetable:
        raise UserError("--lesson needs a --timetable; or give its times with --from and --to")
    lessons = read_timetable(args.timetable, args.lesson) if args.timetable else None
    question = Question(
        Calendar(zone_from(args)), args.unit, *period_from(args), lessons, args.seats
    )
    with open_database(args.db) as engine, engine.connect() as connection:
        report = gather(connection, question)
    if args.out is None:
        print(to_csv(report), end="")
        return
    text = WRITERS[args.out.suffix.lower()](report)
    # Excel takes a file for UTF-8 only if it starts with a byte order mark.
    write_atomically(args.out, text.encode("utf-8" if text.isascii() else "utf-8-sig"), 0o640)
    print(args.out)


def _check_out(out: Path, inputs: list[Path | None]) -> None:
    if out.suffix.lower() not in WRITERS:
        raise UserError(f"--out: {out} should end in .html or .csv")
    if not out.parent.is_dir():
        raise UserError(f"--out: there is no folder {out.parent}")
    if any(path and path.resolve() == out.resolve() for path in inputs):
        raise UserError(f"--out: {out} is what the report is made from; choose another name")
