"""Opening the database, on SQLite or PostgreSQL, and bringing it up to this release's schema."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.dialects import postgresql, sqlite

from edge_mtmvis.errors import InputError
from edge_mtmvis.server.sqlite_file import sqlite_engine
from edge_mtmvis.server.tables import people, settings

DEFAULT_URL = "sqlite:///edge-mtmvis.db"
URL_VARIABLE = "EDGE_MTMVIS_DATABASE"
_MIGRATION_LOCK = 0x6D746D76
PASSING_TROUBLE = (sa.exc.SQLAlchemyError, OSError, MemoryError)
"""Errors that say nothing about the job in hand, which is tried again."""


def _url(given: str | None) -> sa.URL:
    try:
        url = sa.make_url(given or os.environ.get(URL_VARIABLE) or DEFAULT_URL)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(database=str(Path(str(url.database)).resolve()))
    raise InputError("--database must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME.")


def _engine(url: sa.URL, create: bool) -> sa.Engine:
    if url.drivername == "sqlite":
        return sqlite_engine(url, create)
    return sa.create_engine(url, pool_pre_ping=True, hide_parameters=True)


def database_exists() -> bool:
    """Whether there is one to open where --database names none."""
    return bool(os.environ.get(URL_VARIABLE)) or Path(str(_url(None).database)).exists()


@contextmanager
def exclusively(engine: sa.Engine) -> Iterator[sa.Connection]:
    """A transaction that waits for any other such transaction, on any machine."""
    with engine.begin() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        yield connection


def open_database(given: str | None, create: bool = True) -> sa.Engine:
    """The database at that URL, or at $EDGE_MTMVIS_DATABASE, or the default one."""
    url = _url(given)
    engine, config = _engine(url, create), Config()
    config.set_main_option("script_location", "edge_mtmvis.server:migrations")
    try:
        with exclusively(engine) as config.attributes["connection"]:
            command.upgrade(config, "head")
    except CommandError:
        raise InputError(f"{url} was written by a newer edge-mtmvis, or by another program.") from None
    except sa.exc.DBAPIError as error:
        raise InputError(f"The database {url} cannot be opened: {error.orig}".split("\n")[0]) from None
    return engine


@contextmanager
def opened(given: str | None, create: bool = False) -> Iterator[sa.Engine]:
    engine = open_database(given, create)
    try:
        yield engine
    finally:
        engine.dispose()


def put(connection: sa.Connection, table: sa.Table, **row: object) -> None:
    """Insert a row, or replace the one that has its key."""
    insert = (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table).values(row)
    new = {name: insert.excluded[name] for name in row}
    connection.execute(insert.on_conflict_do_update(index_elements=table.primary_key, set_=new))


def setting(connection: sa.Connection, name: str) -> str | None:
    value: str | None = connection.scalar(sa.select(settings.c.value).where(settings.c.name == name))
    return value


def lock_person(connection: sa.Connection, person: str) -> bool:
    """Whether they exist. Every transaction locks a person before their other rows, so none deadlocks."""
    return connection.scalar(sa.select(people.c.id).filter_by(id=person).with_for_update()) is not None


def as_date(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
