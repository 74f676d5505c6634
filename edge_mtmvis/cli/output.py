"""Printing: reports on standard output, notes on standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import Any, TypeVar

Report = TypeVar("Report")


def _plain(cell: object) -> str:
    """Names come from users' files, so their control characters must not reach a terminal."""
    text = "-" if cell is None else f"{cell:.1f}" if isinstance(cell, float) else str(cell)
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def say(text: str = "") -> None:
    print(_plain(text))


def note(text: str) -> None:
    print(_plain(text), file=sys.stderr)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[_plain(cell) for cell in row] for row in (header, *rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *cells in lines:
        print("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]))


def emit(value: Any, indent: int | None = 2) -> None:
    print(json.dumps(value, default=asdict, indent=indent, allow_nan=False))


def show(report: Report, as_json: bool, for_people: Callable[[Report], None]) -> None:
    (emit if as_json else for_people)(report)
