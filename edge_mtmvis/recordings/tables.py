"""Opening one CSV, Parquet or JSON file, or a table in memory, to be read in bounded memory."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import numpy as np

from edge_mtmvis.recordings import apps, cells
from edge_mtmvis.recordings.cells import Sql
from edge_mtmvis.recordings.clocks import Timing, choose_timing, rate_in
from edge_mtmvis.recordings.columns import Columns, NoReadingsError, is_header, read_header
from edge_mtmvis.recordings.database import Cells, Database, cells_of
from edge_mtmvis.recordings.edge_impulse import read_payload
from edge_mtmvis.recordings.job import Job
from edge_mtmvis.recordings.rows import Rows, plain_rows, typed_rows
from edge_mtmvis.recordings.sources import Source
from edge_mtmvis.recordings.text import SAMPLE_ROWS, Block, Text, read_head
from edge_mtmvis.recordings.vocabulary import sensor_named
from edge_mtmvis.signals.units import ACCELERATIONS

NO_ROWS = "there is no row with a time, a sensor and three values."
_BLOCK_VALUES = 3 << 17
_EXPECTED = (
    "with sensor, x, y, z or with channels such as acc_x, acc_y, acc_z. Name the columns, as in "
    "--column acc=ax,ay,az, or with --header if the file has none"
)
_UNITS_IN_A_TITLE = {
    "acc": r"(?:acc\w*|units?)\b(?:\W+(?:units?|in|are|is)\b)*\W+(m?g|m/s(?:\^?2|²))(?!\w)",
    "gyro": r"(?:gyr\w*|units?)\b(?:\W+(?:units?|in|are|is)\b)*\W+((?:deg|°|rad)/s|dps)(?!\w)",
}


@dataclass
class Table:
    """`units` are those that the title gives. Counted rows begin at `start_us`."""

    columns: Columns
    rows: Iterable[Rows]
    timing: Timing
    units: Mapping[str, str] = field(default_factory=dict)
    start_us: float = 0
    text: Text | None = None


def _keep_wanted(columns: Columns, sensors: Sequence[str]) -> None:
    """What `--sensors` leaves out is not read, so it cannot be at fault. `acc` may need its two parts."""
    wanted = {"", *map(sensor_named, sensors)}
    wanted |= set(ACCELERATIONS) if "acc" in wanted and columns.app else set()
    if sensors and any(group.sensor in wanted for group in columns.channels):
        for group in [group for group in columns.channels if group.sensor not in wanted]:
            columns.channels.remove(group)
            columns.leave_out(group, "not asked for")


def _typical_gravity(table: Cells, columns: Columns) -> float | None:
    """The magnitude of gravity, or else of `acc`, in the first rows and in the file's own unit."""
    for group in (g for sensor in ("gravity", "acc") for g in columns.channels if g.sensor == sensor):
        rows = [[row[i] for i in group.columns if i < len(row)] for row in table.sample[:100]]
        readings = [[*map(cells.to_number, row)] for row in rows if sum(map(cells.is_number, row)) == 3]
        if magnitudes := [np.hypot.reduce(xyz) for xyz in readings if any(xyz)]:
            return float(median(magnitudes))
    return None


def _table(source: Source, table: Cells, columns: Columns, job: Job, text: Text | None = None) -> Table:
    if not any(map(any, table.sample)):
        raise NoReadingsError(NO_ROWS)
    title, facts = text.title if text else "", {}
    if app := columns.app:
        needs_sign = not job.units.acc and any(group.sensor in ACCELERATIONS for group in columns.channels)
        gravity = _typical_gravity(table, columns) if app.only_in_g else None
        columns.app = apps.as_saved(app, source.path, gravity, needs_sign)
        facts = match.groupdict() if (match := re.match(app.title, title)) else {}
    stated_hz = float(facts["rate"]) if "rate" in facts else rate_in(title)
    timing = choose_timing(table, columns, stated_hz, job, source.shown)
    where, in_takes = Sql("true", "true"), False
    if text:
        where = _is_a_row(text, columns)
        # Where there is a clock, it shows the breaks, and blank lines mean nothing.
        in_takes = text.keeps_blank_lines = (
            not timing.time_us and text.has_takes and "sensor" not in columns.text
        )
    units = {s: m[1] for s, pattern in _UNITS_IN_A_TITLE.items() if (m := re.search(pattern, title.lower()))}
    rows = typed_rows(table, columns, timing.time_us, where, in_takes)
    return Table(columns, rows, timing, units, float(facts.get("start", 0)) * 1e6, text)


def _is_a_row(text: Text, columns: Columns) -> Sql:
    """Leaves out the header where files were joined end to end, and refuses rows with too many cells."""
    first, beyond = columns.channels[0].columns[0], f"c{len(text.header)}"
    own_name = cells.literal(text.header[first].partition(" (")[0])
    stray = cells.or_refuse(
        "NULL",
        beyond,
        "a row has more cells than the header, such as",
        ". Quote text that holds the separator.",
    )
    careful = f"NOT starts_with(coalesce(c{first}, ''), {own_name}) AND {stray} IS NULL"
    return Sql(f"({beyond} || '?')::BOOLEAN IS NULL", careful)


def _open_csv(database: Database, source: Source, job: Job) -> Table:
    files = job.files
    head = read_head(source.path, source.encoding or files.encoding)
    app, title_lines = apps.headerless_app("\n".join(head.lines[:3])) or (None, 0)
    if names := files.header or (app.names if app else ()):
        text = head.without_header(names, title_lines)
    else:
        text = head.with_header(lambda row: is_header(row, files.columns), _EXPECTED)
    columns = read_header(text.header, source.stem, files.columns, text.title)
    if text.take_units_row([*columns.channels[0].columns, *(clock.column for clock in columns.clocks[:1])]):
        columns = read_header(text.header, source.stem, files.columns, text.title)
    _keep_wanted(columns, files.sensors)
    axes = [i for group in columns.channels for i in group.columns]
    text.needed = [*axes, *(clock.column for clock in columns.clocks[:1] if not clock.doubtful)]
    return _table(source, cells_of(database, text, text.needed), columns, job, text)


def _typed_cells(database: Database, header: list[str], columns: Columns, blocks: list[Block]) -> Cells:
    """For a table whose columns have types of their own."""
    judged = {*(clock.column for clock in columns.clocks), columns.date}  # Other cells need no spelling.
    if columns.app and columns.app.only_in_g:
        judged.update(i for group in columns.channels for i in group.columns)
    spelled = ", ".join(f"coalesce(c{i}::VARCHAR, '')" if i in judged else "'?'" for i in range(len(header)))
    kinds, sample = database.peek(blocks[0], spelled, SAMPLE_ROWS) if blocks else ([], [])
    typed = {i: kind for i, kind in enumerate(kinds) if kind != "VARCHAR" and not kind.startswith("ENUM")}
    return Cells(database, header, sample, lambda: blocks, typed)


def _block_rows(columns: Columns) -> int:
    return max(_BLOCK_VALUES // (3 * len(columns.channels)), 1 << 15)


def _aliases(header: Sequence[str]) -> str:
    return ", ".join(f"c{i}" for i in range(len(header)))


def _open_parquet(database: Database, source: Source, job: Job) -> Table:
    scan = f"read_parquet({cells.path_literal(source.path)}, hive_partitioning=false"
    header = database.connection.sql(f"FROM {scan})").columns
    columns = read_header(header, source.stem, job.files.columns)
    _keep_wanted(columns, job.files.sensors)
    about = f"SELECT num_rows, num_row_groups FROM parquet_file_metadata({cells.path_literal(source.path)})"
    ((count, groups),) = database.connection.execute(about).fetchall()
    rows, step = f"{scan}, file_row_number=true) AS cells({_aliases(header)}, n)", _block_rows(columns)
    if groups > 1:  # A block that begins within a group of rows must decode that group's start again.
        first = f"SELECT row_group_num_rows FROM parquet_metadata({cells.path_literal(source.path)}) LIMIT 1"
        ((group_rows,),) = database.connection.execute(first).fetchall()
        step = max(step // group_rows, 1) * group_rows if 0 < group_rows <= 2 * step else step
    blocks = [Block(f"(FROM {rows} WHERE n >= {low} AND n < {low + step})") for low in range(0, count, step)]
    return _table(source, _typed_cells(database, header, columns, blocks), columns, job)


def _open_frame(database: Database, source: Source, job: Job) -> Table:
    frame: Any = source.frame
    if hasattr(frame, "reset_index"):  # pandas, whose index may hold the time or the subject.
        if frame.index.dtype.kind in "mM" and frame.index.name is None:
            frame = frame.rename_axis("time")
        levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        frame = frame.reset_index(levels) if levels else frame
        names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
        rows = frame.set_axis([f"c{i}" for i in range(len(names))], axis=1).iloc
    else:
        names, rows = list(getattr(frame, "column_names", frame.columns)), frame
    header = [*job.files.header, *[""] * len(names)][: len(names)] if job.files.header else names
    columns = read_header(header, "", job.files.columns)
    _keep_wanted(columns, job.files.sensors)
    step, table = _block_rows(columns), f"frame AS cells({_aliases(header)})"
    blocks = [Block(table, frame=rows[low : low + step]) for low in range(0, len(frame), step)]
    return _table(source, _typed_cells(database, header, columns, blocks), columns, job)


def _open_json(source: Source, job: Job) -> Table:
    header, values, rate_hz = read_payload(source.path)
    columns = read_header(header, "", job.files.columns)
    columns.app, columns.text = apps.EDGE_IMPULSE, {}
    axes = [values[:, i] for group in columns.channels for i in group.columns]
    return Table(columns, [plain_rows([np.full(len(values), np.nan), *axes])], Timing(rate_hz=rate_hz))


def open_table(database: Database, source: Source, job: Job) -> Table:
    if source.frame is not None:
        return _open_frame(database, source, job)
    if source.path.suffix.lower() == ".json":
        return _open_json(source, job)
    return (_open_parquet if source.path.suffix.lower() == ".parquet" else _open_csv)(database, source, job)
