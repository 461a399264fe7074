"""Makes docs/images/report.png from a scripted school day."""

import tempfile
from pathlib import Path

from edgevision import cli
from edgevision.recorder.database import open_database
from tests.support.school_days import ZONE, lively, record
from tests.support.scripted_unit import room_of
from tests.support.setup_page import chromium

ROOT = Path(__file__).parents[2]


def main():
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        db, out = f"{folder}/school.db", Path(folder, "report.html")
        with open_database(db, create=True) as engine:
            for seed, (start, seconds) in enumerate((("09:00", 9600), ("11:50", 12600))):
                states = lively(seed=seed)
                record(engine, f"2026-03-02 {start}", seconds, states, room_of(30), step=30)
        timetable = ["--timetable", str(ROOT / "configs/school/timetable.csv")]
        cli.main(["report", "--db", db, "--time-zone", ZONE, *timetable, "--out", str(out)])
        page = browser.new_page(viewport={"width": 1040, "height": 1236})
        page.goto(out.as_uri())
        page.screenshot(path=ROOT / "docs/images/report.png")


if __name__ == "__main__":
    main()
