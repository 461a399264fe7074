"""Times `edgevision report`, start to finish, on a year's recording of a room of 30 seats.

One day goes through the real intake, and is then copied to the other days, events and all.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import sqlalchemy as sql

from edgevision.delivery.outbox import DAY_MS
from edgevision.recorder import schema
from edgevision.recorder.database import open_database
from tests.support.recording import count
from tests.support.school_days import ZONE, lively, record
from tests.support.scripted_unit import room_of

SCHOOL_DAYS = 190
DAY = ["--from", "2026-03-02", "--to", "2026-03-02"]
TIMETABLE = Path(__file__).parents[2] / "configs/school/timetable.csv"
CASES = {
    "a day": (DAY, 5),
    "a day, by timetable, with seats": ([*DAY, "--seats", "--timetable", TIMETABLE], 5),
    "one lesson, all year": (
        ["--from", "2025-09-01", "--timetable", TIMETABLE, "--lesson", "Period 3"],
        1,
    ),
    "the whole year": (["--from", "2025-09-01"], 1),
}


def fill(db):
    with open_database(db, create=True) as engine:
        record(engine, "2025-09-01 08:30", 7 * 3600, lively(), room_of(30), step=3)
        with engine.begin() as connection:
            for day in range(1, SCHOOL_DAYS):
                for table in (schema.events, schema.summaries):
                    shifts = {"seq": day * 10**6, "time_ms": (day // 5 * 7 + day % 5) * DAY_MS}
                    copy = [
                        each + shifts[each.name] if each.name in shifts else each
                        for each in table.c
                    ]
                    first_day = sql.select(*copy).where(table.c.boot_id == 1, table.c.seq < 10**6)
                    connection.execute(table.insert().from_select(table.c.keys(), first_day))
        print(f"{count(engine, schema.events)} events, {count(engine, schema.summaries)} summaries")


def timed(command):
    """Seconds by the clock, and of the processor."""
    before, began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.monotonic()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", type=Path, help="a SQLite file to fill once and use again")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        db = args.db or Path(folder, "year.db")
        if not db.exists():
            fill(str(db))
        print(f"{db.stat().st_size / 1e6:.0f} MB")
        command = [sys.executable, "-m", "edgevision", "report", "--db", db, "--time-zone", ZONE]
        for name, (options, runs) in CASES.items():
            times = [timed([*command, *options, "--out", f"{folder}/r.html"]) for _ in range(runs)]
            clock, processor = map(statistics.median, zip(*times, strict=True))
            print(f"{name}: {clock:.2f} s ({processor:.2f} s of processor)", flush=True)


if __name__ == "__main__":
    main()
