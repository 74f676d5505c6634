"""A table's cells as typed rows, a block at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.names import folded
from edge_mtmvis.recordings.cells import Sql
from edge_mtmvis.recordings.columns import TEXT_COLUMNS, Columns
from edge_mtmvis.recordings.database import Cells, tidy


class Rows(NamedTuple):
    """Rows of one device or sensor, in the file's order, with `values` [3, N] for each set of channels.

    Row i has the label and routine `tags[tag[i]]`. `time_us` is NaN throughout if the file has no time.
    `take` counts the blank lines above each row, where those part takes.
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
    take: NDArray[np.float64] | None = None


def _filled(column: Any) -> Any:
    return np.ma.filled(column, np.nan) if np.ma.isMaskedArray(column) else column


def _typed(stream: Iterable[str], numbers: list[Any], tags: list[tuple[str, str]], tag: Any = None) -> Rows:
    time_us, *axes = map(_filled, numbers)
    take = axes.pop() if len(axes) % 3 else None
    values = [np.stack(axes[i : i + 3]) for i in range(0, len(axes), 3)]
    tag = np.zeros(len(time_us), np.int32) if tag is None else tag
    return Rows._make((*stream, np.floor(time_us + 0.5), values, tags, tag, take))


def plain_rows(numbers: list[Any]) -> Rows:
    """From the times and the axes of a table that has no text."""
    return _typed([""] * 6, numbers, [("", "")])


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
        by_size = sorted(zip(map(len, rows), tags, strict=True))
        commonest = {folded(label): label for _, (label, _) in by_size}  # Of spellings that differ in case.
        tags = [(commonest[folded(label)], routine) for label, routine in tags]
        in_turn = all(earlier[-1] < later[0] for earlier, later in pairwise(rows))  # One bout of each.
        order = slice(None) if in_turn else np.argsort(np.concatenate(rows), kind="stable")
        numbers = [np.concatenate([_filled(column[group]) for group in groups])[order] for column in lists]
        yield _typed(
            key, numbers, tags, np.arange(len(rows), dtype=np.int32).repeat([*map(len, rows)])[order]
        )


def typed_rows(
    table: Cells, columns: Columns, time_us: Sql | None, where: Sql, in_takes: bool
) -> Iterator[Rows]:
    numbers = [time_us or Sql("NULL::DOUBLE", "NULL::DOUBLE")]
    numbers += [table.number(i, "FLOAT") for group in columns.channels for i in group.columns]
    if in_takes:
        blank = " AND ".join(f"coalesce(c{group.columns[0]}, '') IN ('', '-')" for group in columns.channels)
        take = f"(sum(({blank})::INTEGER) OVER (ROWS UNBOUNDED PRECEDING))::DOUBLE"
        numbers.append(Sql(take, take))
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
    takes_before = 0.0
    for found in table.database.each(table.blocks(), query):
        if not len(found[0]):
            continue
        block = list(_grouped(columns.text, found)) if text else [plain_rows(found)]
        if in_takes:
            block = [
                rows._replace(take=np.add(rows.take, takes_before)) for rows in block if rows.take is not None
            ]
            takes_before = max(rows.take[-1] for rows in block if rows.take is not None)
        yield from block
