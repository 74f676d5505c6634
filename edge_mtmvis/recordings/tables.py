"""One CSV, Parquet or JSON file as typed rows, read in bounded memory."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.errors import InputError
from edge_mtmvis.recordings import cells
from edge_mtmvis.recordings.apps import EDGE_IMPULSE
from edge_mtmvis.recordings.cells import Sql
from edge_mtmvis.recordings.columns import TEXT_COLUMNS, Columns, NoReadingsError, is_header, read_header
from edge_mtmvis.recordings.database import Cells, Database, cells_of, tidy
from edge_mtmvis.recordings.sources import Files
from edge_mtmvis.recordings.text import SAMPLE_ROWS, Block, Text, open_text
from edge_mtmvis.signals.units import microseconds_in

MAX_JSON_BYTES = 256 << 20
NO_ROWS = "there is no row with a time, a sensor and three values."
_BLOCK_VALUES = 3 << 17
_EXPECTED = (
    "with sensor, x, y, z or with channels such as acc_x, acc_y, acc_z. Name the columns with --column, "
    "as in acc=ax,ay,az, or with --header if the file has none"
)


class Rows(NamedTuple):
    """Rows of one device or sensor, in the file's order, with `values` [3, N] for each set of channels.

    Row i has the label and routine `tags[tag[i]]`. `time_us` is NaN throughout if the file has no time.
    """

    subject: str
    session: str
    recording: str
    view: str
    sensor: str
    unit: str
    time_us: NDArray[np.float64]
    values: list[NDArray[np.float32]]
    tags: list[tuple[str, str]]
    tag: NDArray[np.int32]


@dataclass
class Table:
    """`rate_hz` is set if the rows carry no time."""

    columns: Columns
    rows: Iterable[Rows]
    rate_hz: float | None
    text: Text | None = None


def _clock(table: Cells, columns: Columns, files: Files) -> Sql | None:
    """SQL for the time, or None if it is to be counted at `--rate`."""
    if not any(map(any, table.sample)):
        raise NoReadingsError(NO_ROWS)
    usual = columns.app.units.get("time") if columns.app else None
    for i, stated in columns.clocks:
        unit = (
            stated if microseconds_in(stated) else files.time_unit or cells.unix_unit(table.first(i)) or usual
        )
        if time_us := table.time_us(i, unit, files.date_order, columns.date):
            return time_us
    if files.rate_hz:
        return None
    if not columns.clocks:
        raise InputError(
            f"there is no time column among {', '.join(table.header[:12])}. Name it with "
            "--column time_ms=NAME (or time_s), or give the readings a second with --rate."
        )
    i = columns.clocks[0][0]
    raise InputError(
        f"{table.header[i]} holds {', '.join(table.first(i)[:3]) or 'nothing'}. If these are times, name its "
        "unit with --time-unit s, ms, us or ns. Otherwise give the readings a second with --rate."
    )


def _filled(column: Any) -> Any:
    return np.ma.filled(column, np.nan) if np.ma.isMaskedArray(column) else column


def _typed(stream: Iterable[str], numbers: list[Any], tags: list[tuple[str, str]], tag: Any = None) -> Rows:
    time_us, *axes = map(_filled, numbers)
    values = [np.stack(axes[i : i + 3]) for i in range(0, len(axes), 3)]
    tag = np.zeros(len(time_us), np.int32) if tag is None else tag
    return Rows._make((*stream, np.floor(time_us + 0.5), values, tags, tag))


def _grouped(names: Iterable[str], found: list[Any]) -> Iterator[Rows]:
    """From a result with a row for each combination of text, and lists of the row numbers, times and axes."""
    text = {name: found.pop(0).tolist() for name in names}
    row_numbers, *lists = found
    together = defaultdict(list)
    for group in np.argsort([rows[0] for rows in row_numbers]).tolist():
        *stream, label, routine = (tidy(text[name][group]) if name in text else "" for name in TEXT_COLUMNS)
        together[tuple(stream)].append((group, (label, routine)))
    for key, members in together.items():
        groups, tags = map(list, zip(*members, strict=True))
        if len(groups) == 1:
            yield _typed(key, [column[groups[0]] for column in lists], tags)
            continue
        rows = [np.asarray(row_numbers[group]) for group in groups]
        order = np.argsort(np.concatenate(rows), kind="stable")
        numbers = [
            np.concatenate([_filled(column[group]) for group in groups]).take(order) for column in lists
        ]
        yield _typed(
            key, numbers, tags, np.arange(len(rows), dtype=np.int32).repeat([*map(len, rows)])[order]
        )


def _rows(table: Cells, columns: Columns, time_us: Sql | None, where: Sql) -> Iterator[Rows]:
    numbers = [time_us or Sql("NULL::DOUBLE", "NULL::DOUBLE")]
    numbers += [table.number(i, "FLOAT") for group in columns.channels for i in group.columns]
    text = [f"c{i}::VARCHAR AS {name}" for name, i in columns.text.items()]
    text += ["row_number() OVER () AS row"] if text else []
    queries = []
    for condition, *spellings in zip(where, *numbers, strict=True):
        typed = [f"{number} AS n{place}" for place, number in enumerate(spellings)]
        queries.append(f"SELECT {', '.join([*text, *typed])} FROM block WHERE {condition}")
    query = Sql(*queries)
    if text:  # Handing each row's text to Python would take longer than reading it.
        lists = ", ".join([*columns.text, "list(row)", *(f"list(n{i})" for i in range(len(numbers)))])
        query = query.within(f"SELECT {lists} FROM ({{}}) GROUP BY ALL")
    for found in table.database.each(table.blocks(), query):
        if len(found[0]):
            yield from _grouped(columns.text, found) if text else [_typed([""] * 6, found, [("", "")])]


def _open_csv(database: Database, path: Path, files: Files) -> Table:
    text = open_text(path, lambda row: is_header(row, files.columns), _EXPECTED, files.encoding, files.header)
    columns = read_header(text.header, path.stem, files.columns)
    text.take_units_row([*columns.channels[0].columns, *(i for i, _ in columns.clocks[:1])])
    own_name = cells.literal(text.header[columns.channels[0].columns[0]].partition(" (")[0])
    columns = read_header(text.header, path.stem, files.columns)
    axes = [i for group in columns.channels for i in group.columns]
    text.needed = [*axes, *(i for i, _ in columns.clocks[:1])]
    table = cells_of(database, text, text.needed)
    time_us = _clock(table, columns, files)
    stray = cells.or_refuse(
        "NULL",
        f"c{len(text.header)}",
        "a row has more cells than the header, such as",
        ". Quote text that holds the separator.",
    )
    # Files that were joined end to end repeat the header.
    careful = f"NOT starts_with(coalesce(c{axes[0]}, ''), {own_name}) AND {stray} IS NULL"
    where = Sql(f"(c{len(text.header)} || '?')::BOOLEAN IS NULL", careful)
    return Table(columns, _rows(table, columns, time_us, where), None if time_us else files.rate_hz, text)


def _open_parquet(database: Database, path: Path, files: Files) -> Table:
    scan = f"read_parquet({cells.path_literal(path)}, hive_partitioning=false"
    relation = database.connection.sql(f"FROM {scan})")
    header = relation.columns
    columns = read_header(header, path.stem, files.columns)
    ((count,),) = database.connection.execute(f"SELECT count(*) FROM {scan})").fetchall()
    step = max(_BLOCK_VALUES // (3 * len(columns.channels)), 1 << 15)
    rows = f"{scan}, file_row_number=true) AS cells({', '.join(f'c{i}' for i in range(len(header)))}, n)"
    judged = {*(i for i, _ in columns.clocks), columns.date}  # Other cells need no spelling.
    spelled = ", ".join(f"coalesce(c{i}::VARCHAR, '')" if i in judged else "'?'" for i in range(len(header)))
    head = database.connection.execute(f"SELECT {spelled} FROM {rows} LIMIT {SAMPLE_ROWS}")
    sample = [list(row) for row in head.fetchall()]
    blocks = [Block(f"(FROM {rows} WHERE n >= {low} AND n < {low + step})") for low in range(0, count, step)]
    kinds = {i: str(kind) for i, kind in enumerate(relation.types) if str(kind) != "VARCHAR"}
    table = Cells(database, header, sample, lambda: blocks, kinds)
    time_us = _clock(table, columns, files)
    return Table(
        columns, _rows(table, columns, time_us, Sql("true", "true")), None if time_us else files.rate_hz
    )


def _open_json(path: Path, files: Files) -> Table:
    """Edge Impulse's data acquisition format."""
    with path.open("rb") as file:
        head = file.read(1 << 16)
    if not head.strip():
        raise NoReadingsError("the file is empty.")
    if b'"payload"' not in head:
        raise NoReadingsError("of JSON, only Edge Impulse's is read, and this has no `payload`. Export CSV.")
    if path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"it is over the {MAX_JSON_BYTES >> 20} MiB that JSON may have. Export CSV.")
    try:
        payload = json.loads(path.read_bytes())["payload"]
        header = [f"{s['name']} ({s.get('units', '')})".replace("(N/A)", "") for s in payload["sensors"]]
        rate_hz = 1000 / float(payload["interval_ms"])
        with np.errstate(over="ignore"):
            values = np.array(payload["values"], np.float32).reshape(len(payload["values"]), len(header))
    except json.JSONDecodeError as error:
        raise InputError(f"the JSON is damaged or cut off: {error}.") from None
    except (ValueError, KeyError, TypeError, AttributeError, ArithmeticError, RecursionError):
        rate_hz = 0
    if not 0 < rate_hz < np.inf:
        raise InputError(
            "`payload` needs `interval_ms`, `sensors`, and `values` with a number for each sensor."
        )
    columns = replace(read_header(header, "", files.columns), app=EDGE_IMPULSE)
    axes = [values[:, i] for group in columns.channels for i in group.columns]
    return Table(columns, [_typed([""] * 6, [np.full(len(values), np.nan), *axes], [("", "")])], rate_hz)


def open_table(database: Database, path: Path, files: Files) -> Table:
    if path.suffix.lower() == ".json":
        return _open_json(path, files)
    return (_open_parquet if path.suffix.lower() == ".parquet" else _open_csv)(database, path, files)
