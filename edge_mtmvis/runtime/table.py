"""Predictions as the rows of `predict`."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from edge_mtmvis.bundle.folder import replacing
from edge_mtmvis.errors import InputError
from edge_mtmvis.runtime.labels import Prediction

COLUMNS = ("subject", "recording", "start_s", "end_s", "label", "best", "confidence", "true_label")
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)[=+\-@\t\r]")


def as_row(p: Prediction) -> dict[str, str | float]:
    times = round(p.start_s, 3), round(p.end_s, 3)
    cells = (p.subject, p.recording, *times, p.label, p.best, round(p.confidence, 6), p.true_label)
    return dict(zip(COLUMNS, cells, strict=True))


def write_csv(predictions: Iterable[Prediction], file: TextIO) -> int:
    """Returns the number of rows. Text that a spreadsheet would run gets a leading apostrophe."""
    number = 0
    writer = csv.writer(file, lineterminator="\n")
    for number, prediction in enumerate(predictions, 1):
        if number == 1:  # Not before, so that refused data leaves no output.
            writer.writerow(COLUMNS)
        cells = as_row(prediction).values()
        writer.writerow([f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in cells])
    return number


def save_csv(predictions: Iterable[Prediction], path: Path) -> int:
    """Write the file whole or not at all. Only earlier predictions are replaced, never a recording."""
    if path.exists() and not path.is_file():  # A pipe or a device, which must stay what it is.
        with path.open("w", encoding="utf-8", newline="") as file:
            return write_csv(predictions, file)
    if path.exists():
        with path.open("rb") as old:
            start = old.read(100)
        if start.strip() and not start.startswith(",".join(COLUMNS).encode()):
            raise InputError(f"{path} exists and does not hold predictions. Choose another --out.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path.resolve()) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        return write_csv(predictions, file)
