"""One CSV or Parquet file as typed rows, read through DuckDB in bounded memory."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.errors import InputError
from edge_mtmvis.recordings.columns import TEXT_COLUMNS, Columns, is_header, read_header

_HEAD_CHARACTERS = 1 << 18
_MAX_TITLE_ROWS = 100
_CHUNK_VALUES = 1 << 19
_MAX_GROUPS = 2_000_000
_MISSING = "('', 'na', 'n/a', '#n/a', 'null', 'none', '-')"
_NAMED_MONTH = ("%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d. %Y", "%B %d. %Y")
_DAY_FIRST = ("%d.%m.%Y", "%d/%m/%Y", "%d-%m-%Y", *_NAMED_MONTH)
_MONTH_FIRST = ("%m/%d/%Y",)
_CLOCKS = (" %H:%M:%S.%n", " %H:%M:%S", " %I:%M:%S.%n %p", " %I:%M:%S %p")


class Group(NamedTuple):
    """The rows of a file that agree in every text column."""

    key: int
    rows: int
    subject: str
    recording: str
    view: str
    sensor: str
    label: str
    routine: str
    unit: str


class Chunk(NamedTuple):
    """Each row's group `key` [N], `time_us` [N], and `values` [3, N] for each set of channels."""

    key: NDArray[np.uint64]
    time_us: NDArray[np.float64]
    values: list[NDArray[np.float32]]


@dataclass
class Table:
    name: str
    columns: Columns
    groups: list[Group]
    _query: str

    def chunks(self, database: duckdb.DuckDBPyConnection) -> Iterator[Chunk]:
        count = 3 * len(self.columns.channels)
        values = ", ".join(f"coalesce(v{i}, 'nan') AS v{i}" for i in range(count))
        step = max(_CHUNK_VALUES // count, 1 << 15)
        for low in range(0, sum(group.rows for group in self.groups), step):
            with _blame(self.name):
                rows = database.execute(
                    f"SELECT key, coalesce(time_us, 'nan') AS time_us, {values} FROM ({self._query}) "
                    f"WHERE row >= {low} AND row < {low + step}"
                ).fetchnumpy()
            key, time_us, *axes = map(np.asarray, rows.values())
            yield Chunk(key, time_us, [np.stack(axes[i : i + 3]) for i in range(0, count, 3)])


@contextmanager
def _blame(name: str) -> Iterator[None]:
    """Turn any failure to read a file into a message that names it."""
    try:
        yield
    except UnicodeError:
        raise InputError(f"{name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (InputError, OSError, csv.Error) as error:
        raise InputError(f"{name}: {error}") from None
    except duckdb.Error as error:
        reason = re.split(r"\n\n|\nPossible", str(error))[0].split("Error: ", 1)[-1]
        raise InputError(f"{name}: {' '.join(reason.split())[:400]}") from None


def _text(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def _file(path: Path) -> str:
    """A path as a literal that DuckDB does not expand as a pattern."""
    return _text(re.sub(r"([*?\[])", r"[\1]", str(path.resolve())))


def _or_refuse(parsed: str, column: str, complaint: str) -> str:
    """SQL for a parsed cell: null if the cell is empty, and an error if it holds something else."""
    return (
        f"coalesce({parsed}, CASE WHEN lower(trim({column})) NOT IN {_MISSING} "
        f"THEN error(format({_text(complaint)}, left({column}, 40))) END)"
    )


def _number(column: str, header: str, decimal_comma: bool) -> str:
    cell = f"translate({column}, ',.', '.,')" if decimal_comma else column
    mark = "comma" if decimal_comma else "point"
    name = header.replace("{", "(").replace("}", ")")
    complaint = f"{name} holds '{{}}', which is not a plain number with a decimal {mark}."
    return _or_refuse(f"try_cast({cell} AS DOUBLE)", column, complaint)


def _date(column: str, days: tuple[str, ...]) -> str:
    cell = f"replace(trim({column}), ',', '.')"
    formats = ", ".join(_text(day + clock) for day in days for clock in _CLOCKS)
    iso = f"CASE WHEN regexp_matches({cell}, '^[0-9]{{4}}') THEN try_cast({cell} AS TIMESTAMPTZ) END"
    return f"coalesce(epoch_us({iso}), epoch_us(try_strptime({cell}, [{formats}])))"


def _time_from_dates(database: duckdb.DuckDBPyConnection, source: str, column: str) -> str:
    """SQL for a column of dates. Day and month may come in either order if that changes nothing."""
    spellings = [_date(column, days) for days in (_DAY_FIRST, _MONTH_FIRST)]
    facts = ", ".join(f"count({date}), max({date}) - min({date})" for date in spellings)
    ((day_rows, day_span, month_rows, month_span),) = database.execute(
        f"SELECT {facts} FROM {source}"
    ).fetchall()
    if day_rows == month_rows and day_span != month_span:
        raise InputError("its dates can be read day first or month first. Write them as 2024-12-31.")
    complaint = (
        "the time column holds '{}', which is not a date and time. "
        "If it holds numbers, name its unit: time_s, time_ms, time_us or time_ns."
    )
    return _or_refuse(spellings[month_rows > day_rows], column, complaint)


def _csv_source(path: Path) -> tuple[str, list[str], list[list[str]]]:
    """SQL that reads the cells below the header as text, the header, and the first rows."""
    with path.open(encoding="utf-8-sig") as file:
        lines = file.read(_HEAD_CHARACTERS).split("\n")
    if not any(line.strip() for line in lines):
        raise InputError("the file is empty.")
    for skip, line in enumerate(lines[:_MAX_TITLE_ROWS]):
        for separator in ",;\t|":
            header = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if is_header(header):
                types = ", ".join(f"c{i}: 'VARCHAR'" for i in range(len(header) + 1))
                source = (
                    f"read_csv({_file(path)}, auto_detect=false, header=false, skip={skip + 1}, "
                    f"delim={_text(separator)}, quote='\"', escape='\"', columns={{{types}}}, "
                    "strict_mode=false, null_padding=true, parallel=false, "
                    "buffer_size=4194304, hive_partitioning=false)"
                )
                rows = csv.reader(lines[skip + 1 :], delimiter=separator)
                return source, header, list(islice(rows, 500))
    first = next(line for line in lines if line.strip())[:120]
    raise InputError(
        "there is no header row with sensor, x, y, z or with channels such as acc_x, acc_y, acc_z. "
        f"The file starts with {first!r}."
    )


def _typed(
    database: duckdb.DuckDBPyConnection,
    source: str,
    header: list[str],
    columns: Columns,
    numeric: set[int],
    decimal_comma: bool = False,
) -> str:
    """The select list that turns the cells c0, c1, ... into text, `time_us` and v0, v1, ..."""

    def number(i: int) -> str:
        return f"c{i}" if i in numeric else _number(f"c{i}::VARCHAR", header[i], decimal_comma)

    if columns.time_scale is None:
        time_us = _time_from_dates(database, source, f"c{columns.time}::VARCHAR") + "::DOUBLE"
    else:
        time_us = f"round({number(columns.time)}::DOUBLE * {columns.time_scale})"
    cells = [f"c{columns.text[n]}::VARCHAR AS {n}" for n in columns.text]
    axes = [i for group in columns.channels for i in group.columns]
    cells += [f"try_cast({number(i)} AS FLOAT) AS v{place}" for place, i in enumerate(axes)]
    return ", ".join([*cells, f"{time_us} AS time_us"])


def _open_parquet(database: duckdb.DuckDBPyConnection, path: Path) -> tuple[Columns, str]:
    scan = f"read_parquet({_file(path)}, hive_partitioning=false"
    relation = database.sql(f"FROM {scan})")
    header = relation.columns
    columns = read_header(header)
    numeric = {i for i, kind in enumerate(relation.types) if str(kind) != "VARCHAR"}
    aliases = ", ".join(f"c{i}" for i in range(len(header)))
    source = f"{scan}, file_row_number=true) AS cells({aliases}, row)"
    return columns, f"SELECT row, {_typed(database, source, header, columns, numeric)} FROM {source}"


def _open_csv(database: duckdb.DuckDBPyConnection, path: Path, copy: Path) -> tuple[Columns, str]:
    """Parse the file once, into a Parquet `copy` that can be read a range of rows at a time."""
    source, header, rows = _csv_source(path)
    columns = read_header(header)
    numbers = [columns.time, *(i for group in columns.channels for i in group.columns)]
    cells = "".join(row[i] for row in rows for i in numbers if i < len(row))
    typed = _typed(database, source, header, columns, set(), cells.count(",") > cells.count("."))
    # Files that were joined end to end repeat the header.
    is_data = f"c{numbers[1]} IS DISTINCT FROM {_text(header[numbers[1]])}"
    # One column more than the header has is read, to notice cells that a stray separator has shifted.
    complaint = "a row has more cells than the header, such as '{}'. Quote text that holds the separator."
    is_data += f" AND {_or_refuse('NULL', f'c{len(header)}', complaint)} IS NULL"
    # Without a limit, DuckDB keeps all the text that it has read.
    database.execute(
        f"SET memory_limit = '{32 + 2 * len(header)}MB'; "
        f"COPY (SELECT {typed} FROM {source} WHERE {is_data}) TO {_text(copy)} "
        "(FORMAT parquet, COMPRESSION uncompressed, ROW_GROUP_SIZE 32768); RESET memory_limit"
    )
    scan = f"read_parquet({_file(copy)}, file_row_number=true, hive_partitioning=false)"
    return columns, f"SELECT file_row_number AS row, * FROM {scan}"


def open_table(database: duckdb.DuckDBPyConnection, path: Path, name: str, scratch: Path) -> Table:
    """Index a file. `name` is what messages call it; `scratch` is a path that it may write."""
    with _blame(name):
        if path.suffix.lower() == ".parquet":
            columns, rows = _open_parquet(database, path)
        else:
            columns, rows = _open_csv(database, path, scratch)
        key = f"hash({', '.join(columns.text) or 0})"
        text = ", ".join(n if n in columns.text else "NULL" for n in TEXT_COLUMNS)
        found = database.execute(
            f"SELECT {key}, count(*), {text} FROM ({rows}) GROUP BY ALL "
            f"ORDER BY min(row) LIMIT {_MAX_GROUPS + 1}"
        ).fetchall()
        if len(found) > _MAX_GROUPS:
            raise InputError(f"it has over {_MAX_GROUPS:,} combinations of recording, stream and label.")
    groups = [
        Group(k, n, *(unicodedata.normalize("NFC", cell or "").strip() for cell in cells))
        for k, n, *cells in found
    ]
    return Table(name, columns, groups, f"SELECT {key} AS key, * FROM ({rows})")
