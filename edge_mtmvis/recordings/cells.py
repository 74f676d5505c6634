"""SQL that turns text cells into numbers and times, and refuses those that are neither."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from edge_mtmvis.errors import InputError

UNIX_TIME_US = (946_684_800e6, 4_102_444_800e6)
"""From the year 2000 to 2100."""
_MISSING = ("", "na", "n/a", "null", "none", "-", "#n/a", "#div/0!", "#value!", "#num!", "#ref!")
_NOT_FILLED = frozenset((*_MISSING, "nan", "inf"))
_NUMBER = re.compile(r"\s*[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*")
_DAYS = {
    r"\d+\.\d+\.": ("%d.%m.%y", "%d.%m.%Y"),
    r"\d+[ -][^\W\d]": ("%d %b %Y", "%d-%b-%y", "%d-%b-%Y", "%d %B %Y"),
    r"[^\W\d]": ("%b %d. %Y", "%B %d. %Y", "%b %d %Y"),
}
_EITHER_WAY = r"(\d\d?)([/-])(\d\d?)[/-]\d+"
_CLOCKS = (" %H:%M:%S.%n", " %H:%M:%S", " %I:%M:%S.%n %p", " %I:%M:%S %p", " %H:%M", " %I:%M %p")
_HOUR_US = 3_600_000_000
Distinct = Callable[[str], Iterable[str]]
"""Gives each value that an expression takes in the whole file."""


class DateOrderError(InputError):
    """Dates that can be read day first or month first."""


class Sql(NamedTuple):
    """`quick` may fail on a cell that is not plain. `careful` takes twice as long, and is tried after it."""

    quick: str
    careful: str

    def within(self, outer: str) -> "Sql":
        return Sql(*(outer.replace("{}", inner) for inner in self))


def literal(value: object) -> str:
    return "'" + str(value).replace("'", "''").replace("\0", "") + "'"


def path_literal(path: Path) -> str:
    """A path that DuckDB does not expand as a pattern."""
    return literal(re.sub(r"([*?\[])", r"[\1]", str(path.resolve())))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def to_number(cell: str) -> float:
    """For a cell that `is_number`."""
    return float(cell.replace(",", ".").replace("\u2212", "-"))


def filled(cells: Iterable[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip().lower() not in _NOT_FILLED]


def is_time_of_day(cell: str) -> bool:
    return bool(re.match(r"\d\d?:\d\d?:\d\d?", cell))


def or_refuse(parsed: str, column: str, before: str, after: str) -> str:
    """Null if the cell is empty, and an error that quotes it if it holds something else."""
    complaint = f"""{literal(before + " '")} || left({column}, 40) || {literal("'" + after)}"""
    return (
        f"coalesce({parsed}, CASE WHEN lower(trim({column})) NOT IN {_MISSING} THEN error({complaint}) END)"
    )


def has_decimal_commas(cells: Iterable[str]) -> bool:
    numbers = "".join(cell for cell in cells if ":" not in cell)
    return numbers.count(",") > numbers.count(".")


def number(column: str, kind: str, header: str, decimal_comma: bool) -> Sql:
    cell = column
    if decimal_comma:  # With a point in it, it may be thousands, and becomes no number.
        cell = f"replace(replace({column}, '.', '?'), ',', '.')"
    parsed = (
        f"try_cast({cell} AS {kind}), try_cast(replace({cell}, '\u2212', '-') AS {kind}), "
        f"try_cast({cell} AS DOUBLE) * 'inf'::{kind}"
    )
    complaint = f", which is not a plain number with a decimal {'comma' if decimal_comma else 'point'}."
    return Sql(f"{cell}::{kind}", f"{or_refuse(parsed, column, f'{header} holds', complaint)}::{kind}")


def _date_order(column: str, distinct: Distinct) -> str:
    """Either order will do for a file that has one date."""
    found = distinct(f"split_part(trim({column}), ' ', 1)")
    dates = {(int(m[1]), int(m[3])) for cell in found if (m := re.match(_EITHER_WAY, cell))}
    if any(second > 12 for _, second in dates):
        return "month"
    if len(dates) > 1 and all(first <= 12 for first, _ in dates):
        raise DateOrderError("its dates can be read either way round. Pass --date-order day, or month.")
    return "day"


def respelled_times(column: str, sample: Sequence[str]) -> tuple[str, str]:
    """SQL for the column and its first cell, without the oddities that some loggers add."""
    first = sample[0]
    if first.endswith("]"):  # A zone's name after its offset, as Java writes it.
        column, first = f"trim(split_part({column}, '[', 1))", first.partition("[")[0].strip()
    if re.search(r"\d [-+]\d+:?\d*$", first):  # Apple puts a space before the offset.
        column = f"regexp_replace({column}, ' ([-+][0-9:]+)$', '\\1')"
    if re.fullmatch(r"\d\d?:\d\d[.,]\d+", first):  # A spreadsheet shows only minutes and seconds.
        column, first = f"('00:' || trim({column}))", f"00:{first}"
    widths = {len(match[1]) for cell in sample if (match := re.search(r"\d:\d+:\d+:(\d+)$", cell))}
    if len(widths) > 1:  # After a colon, 5 and 50 count milliseconds, and are not both half a second.
        count = f"regexp_extract({column}, '[0-9]+$')"
        padded = f"lpad({count}, {-(-max(widths) // 3) * 3}, '0')"
        column = f"(regexp_replace({column}, '[0-9]+$', '') || if({count} = '', '', {padded}))"
    return column, first


def date_us(column: str, header: str, first: str, order: str | None, distinct: Distinct) -> Sql:
    """Microseconds, for dates or times of day that are spelled like the `first` one."""
    cell = f"regexp_replace(replace(trim({column}), ',', '.'), '(:\\d\\d?:\\d\\d?):', '\\1.')"
    days = next((days for start, days in _DAYS.items() if re.match(start, first)), ("%Y-%m-%d",))
    if either := re.match(_EITHER_WAY, first):
        fields = ("%m", "%d") if (order or _date_order(column, distinct)) == "month" else ("%d", "%m")
        days = tuple(either[2].join((*fields, year)) for year in ("%y", "%Y"))
    if of_day := is_time_of_day(first):
        cell = f"'1970-01-01 ' || {cell}"
    elif re.search(r"\d{4}\b[^:]*\d:", first):  # Each format that is tried costs time.
        days = tuple(day for day in days if "%y" not in day)
    clocks = sorted(_CLOCKS, key=lambda clock: clock.endswith("%p") != first.lower().endswith("m"))
    formats = ", ".join(literal(day + clock) for day in days for clock in clocks)
    iso = f"CASE WHEN regexp_matches({cell}, '^[0-9]{{4}}') THEN try_cast({cell} AS TIMESTAMPTZ) END"
    parsed = f"epoch_us(try_strptime({cell}, [{formats}])), epoch_us({iso})"
    careful = or_refuse(parsed, column, f"{header} holds", ", which is not a date and time.")
    time_us = Sql(careful, careful)
    if re.match(r"\d{4}-", first):
        kind = "TIMESTAMPTZ" if re.search(r":\d\d[.,\d]* ?([-+]\d|[A-Za-z]{3})", first) else "TIMESTAMP"
        time_us = Sql(f"epoch_us({column}::{kind})", careful)
    if of_day and (hour := int(first.partition(":")[0])) >= 12:  # Half a day earlier is past midnight.
        start, day = (hour - 11) * _HOUR_US, 24 * _HOUR_US
        time_us = time_us.within(f"({{}} + {day - start}) % {day} + {start}")
    return time_us.within("({})::DOUBLE")
