"""Printing: reports on standard output, notes on standard error."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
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


@contextmanager
def native_logs_hidden() -> Iterator[None]:
    """LiteRT announces its delegate on standard error, and has no setting to stop it."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[_plain(cell) for cell in row] for row in (header, *rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *cells in lines:
        print("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]))


def emit(value: Any) -> None:
    print(json.dumps(value, default=asdict, indent=2, allow_nan=False))


def show(report: Report, as_json: bool, for_people: Callable[[Report], None]) -> None:
    (emit if as_json else for_people)(report)
