import csv
import io

import pytest

from edgevision.cli import main
from edgevision.recorder.database import open_database
from tests.support.broker import broker
from tests.support.postgres import PostgreSQL
from tests.support.school_days import ZONE

__all__ = ["broker"]


@pytest.fixture
def db(request, tmp_path):
    if getattr(request, "param", None) == "postgresql":
        with PostgreSQL() as server:
            yield server.new_database()
    else:
        yield str(tmp_path / "school.db")


@pytest.fixture
def engine(db):
    with open_database(db, create=True) as opened:
        yield opened


@pytest.fixture
def report(db, capsys):
    """Runs the command, and returns its CSV rows, or its complaint."""

    def run(*arguments):
        status = main(["report", "--db", db, "--time-zone", ZONE, *map(str, arguments)])
        out, err = capsys.readouterr()
        return err if status else list(csv.DictReader(io.StringIO(out)))

    return run
