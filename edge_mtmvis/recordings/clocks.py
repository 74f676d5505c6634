"""Which column holds the time, and in what unit; or else the rate at which the rows were taken."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from edge_mtmvis.recordings import cells
from edge_mtmvis.recordings.cells import UNIX_TIME_US, Sql
from edge_mtmvis.recordings.columns import Clock, Columns
from edge_mtmvis.recordings.database import Cells
from edge_mtmvis.recordings.job import Job
from edge_mtmvis.signals.units import microseconds_in

_UNITS = ("s", "ms", "us", "ns")
_USUAL_HZ = (10, 250)
"""What phones and wearables record at. Units are 1,000 apart, so only one can give such a rate."""
_POSSIBLE_HZ = (2, 2000)
_COARSE = 0.7
"""A clock is coarse if it has fewer different times than this for each row."""
_GUESSED_HZ = 50.0
_RATES_IN_A_TITLE = (
    r"(?:(?<!heart )rate|sampl\w* freq\w*|sampling|\bodr|\bfs)\W*(?:hz)?\W*"
    r"(\d+\.?\d*)(?![\d.]|\s*(?:[mu]?s\b|khz))",
    r"\bat (\d+\.?\d*) ?hz",
    r"^(?!.*(?:filter|pass|cut|band)).*?(\d+\.?\d*) ?hz",
)


class Timing(NamedTuple):
    """SQL for the time in a column, or else the rate at which to count the rows."""

    column: int | None = None
    time_us: Sql | None = None
    rate_hz: float | None = None


def _numbers(sample: Sequence[str]) -> list[float]:
    return [cells.to_number(cell) for cell in sample if cells.is_number(cell)]


def _step(times: Sequence[float]) -> float:
    """From one row to the next, on average where rows share a time. Zero if it cannot be told."""
    ticks = sorted(set(times))
    if len(ticks) < 2:
        return 0
    return median(later - earlier for earlier, later in pairwise(ticks)) * len(ticks) / len(times)


def _gives(rates_hz: tuple[float, float], times: Sequence[float], unit: str) -> bool:
    step_us = _step(times) * microseconds_in(unit)
    return step_us > 0 and rates_hz[0] <= round(1e6 / step_us, 3) <= rates_hz[1]


def _unix_unit(times: Sequence[float]) -> str | None:
    """The unit in which these are Unix times of this century, at a rate that a motion sensor has."""
    for unit in _UNITS if times else ():
        in_century = UNIX_TIME_US[0] < median(times) * microseconds_in(unit) < UNIX_TIME_US[1]
        if in_century and _gives((_POSSIBLE_HZ[0], 1e6), times, unit):
            return unit
    return None


def _fitting_unit(times: Sequence[float], rates_hz: tuple[float, float]) -> str | None:
    counts_rows = _step(times) == 1
    return None if counts_rows else next((unit for unit in _UNITS if _gives(rates_hz, times, unit)), None)


def _known_unit(table: Cells, clock: Clock, columns: Columns, job: Job) -> str | None:
    """Empty for dates, and None for numbers whose unit nothing states."""
    sample = table.first(clock.column)
    if table.holds_times(clock.column):
        return ""
    if microseconds_in(clock.unit):
        return clock.unit
    times = _numbers(sample)
    usual = columns.app.units.get("time") if columns.app else None
    if usual and _step(times) and not _gives((0.5, _POSSIBLE_HZ[1]), times, usual):
        usual = None
    return job.files.time_unit or _unix_unit(times) or usual or None


def _runs_forward(table: Cells, clock: Clock, share: float) -> bool:
    sample = table.first(clock.column)
    if table.holds_times(clock.column):
        return len(set(sample)) > 1
    times = _numbers(sample)
    forward = sum(earlier <= later for earlier, later in pairwise(times))
    return len(set(times)) > 1 and forward >= share * (len(times) - 1)


def _finest(table: Cells, clocks: list[Clock], columns: Columns) -> Clock:
    """The first, unless it is coarse and another is not. Rows of several streams share times anyway."""

    def fineness(clock: Clock) -> float:
        return len(set(table.first(clock.column))) / len(table.sample)

    several_streams = "sensor" in columns.text or ("view" in columns.text and not columns.names_devices)
    if fineness(clocks[0]) >= _COARSE or several_streams:
        return clocks[0]
    # The milliseconds within each second are finer too, but they do not run forward.
    return max([clocks[0], *(c for c in clocks[1:] if _runs_forward(table, c, 1))], key=fineness)


def rate_in(title: str) -> float | None:
    """The rate that the rows above the header state, if they state one."""
    for pattern in _RATES_IN_A_TITLE:
        if len(rates := {float(rate) for rate in re.findall(pattern, title.lower(), re.MULTILINE)}) == 1:
            return rates.pop() or None
    return None


def _in_column(table: Cells, clock: Clock, unit: str, columns: Columns, job: Job, where: object) -> Timing:
    try:
        time_us = table.time_us(clock.column, unit, job.files.date_order, columns.date)
    except cells.DateOrderError:
        reason = "its dates can be read day first or month first; if month first, say month."
        job.needs.add(where, reason, {"--date-order": "day"})
        time_us = table.time_us(clock.column, unit, "day", columns.date)
    return Timing(clock.column, time_us)


def choose_timing(table: Cells, columns: Columns, stated_hz: float | None, job: Job, where: object) -> Timing:
    """`stated_hz` is the rate that the file's title gives."""
    rate_hz = job.files.rate_hz
    clocks = [
        clock
        for clock in columns.clocks
        if (not rate_hz and _runs_forward(table, clock, 0.8) if clock.doubtful else table.first(clock.column))
    ]
    units = {clock: _known_unit(table, clock, columns, job) for clock in clocks}
    if known := [clock for clock in clocks if units[clock] is not None]:
        clock = _finest(table, known, columns)
        return _in_column(table, clock, units[clock] or "", columns, job, where)
    for clock in () if rate_hz else clocks:
        name, sample = table.header[clock.column], table.first(clock.column)
        if unit := _fitting_unit(_numbers(sample), _USUAL_HZ):
            job.note_once(
                f"{where}: {name} was read as {unit}, by its steps. --time-unit can say otherwise.", unit
            )
        elif not stated_hz and (unit := _fitting_unit(_numbers(sample), _POSSIBLE_HZ)):
            reason = f"{name} holds {', '.join(sample[:3])}, in a unit that nothing states."
            job.needs.add(where, reason, {"--time-unit": unit})
        if unit:
            return _in_column(table, clock, unit, columns, job, where)
    if not (rate_hz or stated_hz):
        reason = (
            f"no column among {', '.join(table.header[:12])} holds times in a known unit, so the readings a "
            "second are needed. If one does, name it instead, as in --column time_ms=NAME."
        )
        job.needs.add(where, reason, {"--rate": "HZ"})
    return Timing(rate_hz=rate_hz or stated_hz or _GUESSED_HZ)
