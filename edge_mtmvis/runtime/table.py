"""Predictions and episodes as the rows of `predict`."""

import csv
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import TextIO

from edge_mtmvis.disk.atomic import replacing
from edge_mtmvis.disk.outputs import start_of
from edge_mtmvis.errors import InputError
from edge_mtmvis.runtime.labels import Episode, Prediction

_OURS = b"subject,recording,start_s,end_s,label,"
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)[=+\-@\t\r]")
_UNIX_TIME_S = range(10**9, 10**10)
Answer = Prediction | Episode


def _clock(clock_s: float, offset_s: float) -> str:
    """The date and time if the data has them, or else the time since its start."""
    if int(clock_s) in _UNIX_TIME_S:
        return f"{datetime.fromtimestamp(round(clock_s + offset_s), UTC):%Y-%m-%d %H:%M:%S}"
    minutes, seconds = divmod(round(offset_s), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def as_row(a: Answer) -> dict[str, str | float]:
    row: dict[str, str | float] = {
        "subject": a.subject,
        "recording": a.recording,
        "start_s": round(a.start_s, 3),
        "end_s": round(a.end_s, 3),
        "label": a.label,
    }
    if isinstance(a, Episode):
        times = {"start": _clock(a.clock_s, a.start_s), "end": _clock(a.clock_s, a.end_s)}
        return {**row, "confidence": round(a.confidence, 6), **times}
    row["best"], row["confidence"], row["true_label"] = a.best, round(a.confidence, 6), a.true_label
    if a.routine:
        row["routine"] = a.routine
    return row


@lru_cache(maxsize=4096)
def _inert(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def write_csv(answers: Iterable[Answer], file: TextIO) -> int:
    """Returns the number of rows. Text that a spreadsheet would run gets a leading apostrophe."""
    number = 0
    writer = csv.writer(file, lineterminator="\n")
    for number, row in enumerate(map(as_row, answers), 1):
        if number == 1:  # Not before, so that refused data leaves no output.
            writer.writerow(row)
        writer.writerow([_inert(cell) if type(cell) is str else cell for cell in row.values()])
    if not number:  # No bout was long enough.
        writer.writerow(as_row(Episode("", "", 0, 0, "", 0)))
    return number


def save_csv(answers: Iterable[Answer], path: Path) -> int:
    """Write the file whole or not at all. Only earlier predictions are replaced, never a recording."""
    if path.exists() and not path.is_file():  # A pipe or a device, which must stay what it is.
        with path.open("w", encoding="utf-8", newline="") as file:
            return write_csv(answers, file)
    start = start_of(path)
    if start.strip() and not start.startswith((_OURS + b"best,", _OURS + b"confidence,start,")):
        raise InputError(f"{path} exists and does not hold predictions. Choose another --out.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path.resolve()) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        return write_csv(answers, file)
