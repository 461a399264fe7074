import pytest

from tests.support.broker import broker, heard
from tests.support.postgres import PostgreSQL

__all__ = ["broker", "heard"]


@pytest.fixture(scope="session")
def postgresql():
    with PostgreSQL() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def db(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "school.db")
    return request.getfixturevalue("postgresql").new_database()
