"""Opening the database, on SQLite or PostgreSQL, and bringing it up to this release's schema."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.dialects import postgresql, sqlite

from edge_mtmvis.errors import InputError
from edge_mtmvis.server.tables import settings

DEFAULT_URL = "sqlite:///edge-mtmvis.db"
URL_VARIABLE = "EDGE_MTMVIS_DATABASE"
_MIGRATION_LOCK = 0x6D746D76
_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")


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
    if url.drivername != "sqlite":
        return sa.create_engine(url, pool_pre_ping=True, hide_parameters=True)
    path = Path(str(url.database))
    if not path.exists():
        if not create:
            raise InputError(f"{path} does not exist. Name the server's database with --database.")
        path.touch(mode=0o600)
    engine = sa.create_engine(url, connect_args={"timeout": 30}, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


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


def scrub(engine: sa.Engine) -> None:
    """SQLite zeroes deleted rows, but its log keeps their old pages until it is emptied."""
    if engine.name == "sqlite":
        with engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
