"""Queries on a table's cells, a block at a time and on several cores."""

import csv
import os
import re
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import duckdb

from edge_mtmvis.errors import InputError
from edge_mtmvis.recordings import cells
from edge_mtmvis.recordings.cells import Sql
from edge_mtmvis.recordings.columns import NoReadingsError
from edge_mtmvis.recordings.text import Block, Text
from edge_mtmvis.signals.units import microseconds_in

_WORKERS = min(os.cpu_count() or 1, 4)


@contextmanager
def blame(name: object, if_not_text: type[InputError] = InputError) -> Iterator[None]:
    """Turn any failure to read a file into a message that names it."""
    try:
        yield
    except UnicodeError:
        raise if_not_text(
            f"{name} is not UTF-8 text. Save it as 'CSV UTF-8', or name its encoding with --encoding."
        ) from None
    except NoReadingsError as error:
        raise NoReadingsError(f"{name}: {error}") from None
    except csv.Error as error:
        raise if_not_text(f"{name} is not a table: {error}.") from None
    except (InputError, OSError) as error:
        raise InputError(f"{name}: {error}") from None
    except duckdb.Error as error:
        _engine.cache_clear()  # After an internal error, DuckDB refuses every further query.
        reason = re.split(r"\n\n|\nPossible", str(error))[0].split("Error: ", 1)[-1]
        raise InputError(f"{name}: {' '.join(reason.split())[:400]}") from None


@lru_cache(maxsize=4096)
def tidy(cell: str | None) -> str:
    return unicodedata.normalize("NFC", cell or "").replace("\0", "").replace("\xa0", " ").strip()


@cache
def _engine() -> duckdb.DuckDBPyConnection:
    """Starting it takes as long as reading a short file. It keeps no table, and a block never spills."""
    # With one thread, a query runs in the thread that asks, and keeps the order of the rows.
    engine = duckdb.connect(config={"temp_directory": "", "threads": 1})
    engine.execute(
        "SET autoinstall_known_extensions = false; SET GLOBAL TimeZone = 'UTC'; "
        "SET enable_external_file_cache = false"
    )
    return engine


class Database:
    """Runs a query on each block of a file."""

    def __init__(self, scratch: Path) -> None:
        self.scratch, self._pool = scratch, ThreadPoolExecutor(_WORKERS)
        self.connection = _engine().cursor()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self.connection.close()

    def _run(self, query: Sql, block: Block) -> list[Any]:
        with self.connection.cursor() as cursor:
            cursor.execute("SET enable_progress_bar = false")
            if block.frame is not None:
                cursor.register("frame", block.frame)
            try:
                found = cursor.execute(f"WITH block AS (FROM {block.rows}) {query.quick}").fetchnumpy()
            except duckdb.DataError:
                found = cursor.execute(f"WITH block AS (FROM {block.rows}) {query.careful}").fetchnumpy()
        if block.file:
            block.file.unlink()
        return list(found.values())

    def peek(self, block: Block, select: str, count: int) -> tuple[list[str], list[list[str]]]:
        """The SQL type of each column, and what `select` gives for the first rows."""
        with self.connection.cursor() as cursor:
            if block.frame is not None:
                cursor.register("frame", block.frame[:count])
            kinds = [str(kind) for kind in cursor.sql(f"FROM {block.rows}").types]
            rows = cursor.execute(f"SELECT {select} FROM {block.rows} LIMIT {count}").fetchall()
        return kinds, [list(row) for row in rows]

    def each(self, blocks: Iterable[Block], query: Sql) -> Iterator[list[Any]]:
        """The columns that a query on `block` gives for each one, in order."""
        running: deque[Future[list[Any]]] = deque()
        for block in blocks:
            running.append(self._pool.submit(self._run, query, block))
            if len(running) > _WORKERS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


@dataclass
class Cells:
    """A table before its cells are given meaning. `kinds` has the SQL type of each column that has one."""

    database: Database
    header: list[str]
    sample: list[list[str]]
    blocks: Callable[[], Iterable[Block]]
    kinds: dict[int, str]
    decimal_comma: bool = False
    _firsts: dict[int, list[str]] = field(default_factory=dict)

    def first(self, column: int) -> list[str]:
        """The filled cells of the sample."""
        if column not in self._firsts:
            self._firsts[column] = cells.filled(row[column] for row in self.sample if column < len(row))
        return self._firsts[column]

    def holds_times(self, i: int) -> bool:
        """Whether it has dates or times of day, and not numbers."""
        return any(":" in cell for cell in self.first(i)[:1])

    def number(self, i: int, kind: str) -> Sql:
        if i in self.kinds:
            return Sql(f"c{i}::{kind}", f"try_cast(c{i} AS {kind})")
        return cells.number(f"c{i}", kind, self.header[i], self.decimal_comma)

    def _distinct(self, expression: str) -> set[str]:
        query = f"SELECT DISTINCT {expression} FROM block"
        results = self.database.each(self.blocks(), Sql(query, query))
        return {cell or "" for (found,) in results for cell in found.tolist()}

    def time_us(self, i: int, unit: str | None, order: str | None, date: int | None = None) -> Sql | None:
        """A column of times, or None if it holds numbers and `unit` is not a unit of time."""
        if self.kinds.get(i, "").startswith(("TIMESTAMP", "INTERVAL")):
            return Sql(f"c{i}", f"c{i}").within("epoch_us({})::DOUBLE")
        if not self.holds_times(i):
            scale = microseconds_in(unit or "")
            return self.number(i, "DOUBLE").within(f"{{}} * {scale}") if scale else None
        column, first = cells.respelled_times(f"c{i}::VARCHAR", self.first(i))
        if date is not None and cells.is_time_of_day(first) and self.first(date):
            column, first = f"(c{date}::VARCHAR || ' ' || {column})", f"{self.first(date)[0]} {first}"
        return cells.date_us(column, self.header[i], first, order, self._distinct)


def cells_of(database: Database, text: Text, numbers: Iterable[int]) -> Cells:
    table = Cells(database, text.header, text.sample, lambda: text.blocks(database.scratch), {})
    table.decimal_comma = cells.has_decimal_commas(cell for i in numbers for cell in table.first(i))
    return table
