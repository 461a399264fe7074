"""Opens the recorder's database: a SQLite file or a PostgreSQL URL."""

import contextlib
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError

from edgevision.errors import UserError
from edgevision.events import to_json
from edgevision.recorder import schema

DB_HELP = "a SQLite file, or postgresql://user@host/name"


@contextlib.contextmanager
def open_database(target: str, create: bool = False) -> Iterator[sql.Engine]:
    """Inside the block, the database's own errors become one line."""
    engine = _postgresql(target) if "://" in target else _sqlite(Path(target), create)
    name = engine.url.set(query={}).render_as_string() if "://" in target else target
    try:
        _check_schema(engine, name, create)
        yield engine
    except DBAPIError as error:
        raise UserError(f"{name}: {cause_of(error)}") from None
    finally:
        engine.dispose()


@contextlib.contextmanager
def writing(engine: sql.Engine) -> Iterator[sql.Connection]:
    """A transaction that has the database to itself, so an erasure cannot race an insert."""
    with engine.begin() as connection:
        connection.execute(schema.edgevision.update().values(version=schema.edgevision.c.version))
        yield connection


def insert(connection: sql.Connection, table: sql.Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that knows ON CONFLICT."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def compact(engine: sql.Engine) -> None:
    """Rewrites the tables, since deleted rows stay in a database's files until then."""
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        if engine.dialect.name != "sqlite":
            connection.exec_driver_sql("VACUUM (FULL, ANALYZE) events, summaries")
            return
        connection.exec_driver_sql("VACUUM")
        if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            raise UserError("another program is still reading the old data; close it, erase again")


def cause_of(error: DBAPIError) -> str:
    return str(error.orig).strip().partition("\n")[0]


def _postgresql(target: str) -> sql.Engine:
    try:
        url = sql.make_url(target)
        if url.get_backend_name() not in ("postgresql", "postgres"):
            raise ArgumentError
        return sql.create_engine(
            url.set(drivername="postgresql+psycopg"),
            json_serializer=to_json,
            pool_pre_ping=True,
            connect_args={"connect_timeout": 10},
        )
    except (ArgumentError, ValueError):
        raise UserError(f"--db should be {DB_HELP}") from None
    except ImportError:
        raise UserError(
            "PostgreSQL needs edgevision's `postgres` extra, which is psycopg"
        ) from None


def _sqlite(path: Path, create: bool) -> sql.Engine:
    if not path.exists():
        if not create:
            raise UserError(f"{path}: there is no such database")
        path.touch(0o640)
    url = sql.URL.create("sqlite", database=str(path.absolute()))
    engine = sql.create_engine(url, json_serializer=to_json, connect_args={"timeout": 20})

    @sql.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.executescript("PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 8000000")

    return engine


def _check_schema(engine: sql.Engine, name: str, create: bool) -> None:
    with engine.begin() as connection:
        tables = set(sql.inspect(connection).get_table_names())
        if "edgevision" not in tables:
            if not create or tables & set(schema.metadata.tables):
                raise UserError(f"{name} is not an edgevision recording")
            if engine.dialect.name == "sqlite":
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")  # reports never block us
                connection.exec_driver_sql("BEGIN")  # Python's driver opens none for DDL
            schema.metadata.create_all(connection)
            first_row = {"version": schema.VERSION, "name": secrets.token_hex(4)}
            connection.execute(schema.edgevision.insert(), first_row)
        if connection.scalars(sql.select(schema.edgevision.c.version)).one() > schema.VERSION:
            raise UserError(f"{name} was written by a later release; upgrade edgevision")
