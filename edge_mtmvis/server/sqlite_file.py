"""What SQLite needs beyond PostgreSQL: its file may vanish, and its log keeps deleted rows."""

import sqlite3
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from edge_mtmvis.errors import InputError

_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")
_LOCK_WAIT_S = 30
_CHECKPOINT_WAIT_MS = 100
"""Short, since a checkpoint that waits for readers holds up every writer."""


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except FileNotFoundError:
        return None
    return found.st_dev, found.st_ino


class _Watch:
    """SQLite goes on writing to a file that has lost its name, and all of that is gone when it closes."""

    def __init__(self, path: Path) -> None:
        self.log = path.with_name(f"{path.name}-wal")
        self._path, self._opened_as = path, _identity(path)
        self._lost: Path | None = None

    def check(self, log_opened_as: tuple[int, int] | None = None) -> None:
        """Once a file has been lost, this always raises: a new connection would not see the old log."""
        if _identity(self._path) != self._opened_as:
            self._lost = self._path
        elif log_opened_as and _identity(self.log) != log_opened_as:
            self._lost = self.log
        if self._lost:
            cause = f"{self._lost} was deleted or replaced while in use. Restart the server."
            raise sa.exc.OperationalError(None, None, sqlite3.OperationalError(cause))


def sqlite_engine(url: sa.URL, create: bool) -> sa.Engine:
    path = Path(str(url.database))
    if not path.exists():
        if not create:
            raise InputError(f"{path} does not exist. Name the server's database with --database.")
        path.touch(mode=0o600)
    watch = _Watch(path)
    engine = sa.create_engine(url, connect_args={"timeout": _LOCK_WAIT_S}, hide_parameters=True)

    @sa.event.listens_for(engine, "do_connect")
    def create_no_empty_file(*_: object) -> None:
        watch.check()

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, record: Any) -> None:
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        connection.execute("PRAGMA schema_version").fetchall()  # The first read opens the log.
        record.info["log"] = _identity(watch.log)

    @sa.event.listens_for(engine, "checkout")
    def check_before_use(_: object, record: Any, __: object) -> None:
        watch.check(record.info["log"])

    @sa.event.listens_for(engine, "commit")
    def check_before_commit(connection: sa.Connection) -> None:
        watch.check(connection.info["log"])

    return engine


def empty_log(engine: sa.Engine) -> bool:
    """False if a reader, such as a backup, still needs the old pages."""
    with engine.connect() as connection:
        connection.exec_driver_sql(f"PRAGMA busy_timeout={_CHECKPOINT_WAIT_MS}")
        try:
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout={_LOCK_WAIT_S * 1000}")
