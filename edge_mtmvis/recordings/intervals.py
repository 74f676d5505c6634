"""Labels from a file of intervals."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np

from edge_mtmvis.errors import InputError
from edge_mtmvis.names import folded
from edge_mtmvis.recordings.cells import UNIX_TIME_US, Sql
from edge_mtmvis.recordings.database import Database, cells_of, tidy
from edge_mtmvis.recordings.sources import Files
from edge_mtmvis.recordings.stored import Interval, Stored
from edge_mtmvis.recordings.text import Text, read_head
from edge_mtmvis.recordings.vocabulary import UNIT_SUFFIX, name_and_unit

_BOUNDS = [f"(?:{words})(?:_time)?{UNIT_SUFFIX}" for words in ("start|begin|from", "end|stop|to")]
_TEXT = ("subject", "recording|file", "label|activity", "routine")
_NEAR_ZERO_US = 1e6
_MOSTLY = 0.95


class _Row(NamedTuple):
    subject: str
    recording: str
    interval: Interval


def _find(header: Sequence[str], pattern: str) -> tuple[int, str] | None:
    """A column's position and unit."""
    for position, (name, unit) in enumerate(map(name_and_unit, header)):
        if match := re.fullmatch(pattern, name):
            return position, "".join(match.groups("")) or unit
    return None


def open_intervals(path: Path, encoding: str | None = None) -> Text:
    def is_header(cells: list[str]) -> bool:
        return all(_find(cells, pattern) for pattern in [*_BOUNDS, "label|activity|routine"])

    return read_head(path, encoding).with_header(is_header, "with start_s, end_s and label")


def _read(database: Database, path: Path, files: Files) -> list[_Row]:
    text = open_intervals(path, files.encoding)
    bounds = [found for pattern in _BOUNDS if (found := _find(text.header, pattern))]
    table = cells_of(database, text, [i for i, _ in bounds])
    date = _find(text.header, "date")
    times = [
        table.time_us(i, unit or files.time_unit, files.date_order, date and date[0]) for i, unit in bounds
    ]
    if not all(times):
        raise InputError(
            "its times have no unit. Name the columns start_s and end_s, or start_ms and end_ms."
        )
    names = [f"c{found[0]}" if (found := _find(text.header, name)) else "NULL" for name in _TEXT]
    select = ", ".join(
        f"{cell} AS n{i}" for i, cell in enumerate([*(time.careful for time in times if time), *names])
    )
    rows, query = [], f"SELECT {select} FROM block"
    for block in database.each(table.blocks(), Sql(query, query)):
        for start, end, *words in zip(*(column.tolist() for column in block), strict=True):
            subject, recording, label, routine = map(tidy, words)
            if not (label or routine):
                continue
            if start is None or end is None or not -np.inf < start <= end < np.inf:
                raise InputError(
                    f"an interval of {label or routine!r} lacks a time, or ends before it starts."
                )
            rows.append(_Row(subject, recording, Interval(round(start), round(end), label, routine)))
    if text.cut_off:
        raise InputError(f"its last row is cut off: {text.cut_off[:80]!r}.")
    if not rows:
        raise InputError("it has no interval with a label.")
    return rows


def _share_within(intervals: Sequence[Interval], low_us: float, high_us: float) -> float:
    start, end = np.array([interval[:2] for interval in intervals], float).T
    return float(
        (end.clip(low_us, high_us) - start.clip(low_us, high_us)).sum() / max((end - start).sum(), 1)
    )


def _offset(intervals: Sequence[Interval], recording: Stored, clock: str | None) -> float:
    """What puts the intervals on the recording's clock: nothing, or the time of its first reading."""
    first, last = recording.first_us, recording.last_us
    if clock:
        return first if clock == "elapsed" else 0
    if intervals[0].start_us > UNIX_TIME_US[0] or abs(first) < _NEAR_ZERO_US:
        return 0
    recorded, elapsed = _share_within(intervals, first, last), _share_within(intervals, 0, last - first)
    if recorded and elapsed and (recorded > _MOSTLY) == (elapsed > _MOSTLY):
        raise InputError(
            f"its times may count from the start of {recording.source}, or be on its clock, which starts at "
            f"{first / 1e6:g} s. Pass --labels-clock elapsed, or --labels-clock recorded."
        )
    return first if elapsed > recorded else 0


def _refuse_overlaps(intervals: Sequence[Interval]) -> None:
    for names in ([(i, i.label) for i in intervals], [(i, i.routine) for i in intervals]):
        end_us, open_name = -np.inf, ""
        for interval, name in sorted(pair for pair in names if pair[1]):
            if interval.start_us < end_us and folded(name) != folded(open_name):
                raise InputError(f"{open_name!r} and {name!r} overlap at {interval.start_us / 1e6:.3f} s.")
            end_us, open_name = max(end_us, interval.end_us), name


def apply_intervals(
    database: Database, path: Path, files: Files, recordings: Sequence[Stored], note: Callable[[str], None]
) -> None:
    """Give each recording the intervals that name it, or that name none."""
    named = defaultdict(list)
    for row in _read(database, path, files):
        named[folded(row.subject), folded(row.recording)].append(row.interval)
    takers: dict[tuple[str, str], list[Stored]] = defaultdict(list)
    for recording in recordings:
        recording.intervals = []
        names = {"", recording.name, PurePath(recording.name).name, PurePath(recording.source).name}
        names.add(PurePath(recording.source).stem)
        for key in {(folded(who), folded(name)) for who in ("", recording.subject) for name in names}:
            if intervals := named.get(key):
                offset = _offset(intervals, recording, files.labels_clock)
                moved = [Interval(i.start_us + offset, i.end_us + offset, *i[2:]) for i in intervals]
                near = [i for i in moved if i.end_us > recording.first_us and i.start_us <= recording.last_us]
                recording.intervals += near
                takers[key] += [recording] if near else []
        _refuse_overlaps(recording.intervals)
    for key, intervals in named.items():
        if len(takers[key]) > 1 and intervals[0].start_us < UNIX_TIME_US[0]:
            raise InputError(
                f"its intervals fit both {takers[key][0].name!r} and {takers[key][1].name!r}. "
                "Say which is meant in a `recording` or `subject` column."
            )
    if not any(takers.values()):
        raise InputError(
            f"no interval falls within a recording, such as {recordings[0].name!r}. Check the names and the "
            "unit of time. Dates with no time zone are taken as UTC; see also --date-order."
        )
    if idle := [
        name or subject for subject, name in named if not takers[subject, name] and (name or subject)
    ]:
        note(f"{path}: the intervals of {', '.join(idle[:5])} fall within no recording.")
