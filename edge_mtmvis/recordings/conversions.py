"""Workbooks and lists of JSON rows as CSV files, so that one reader does the rest."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from edge_mtmvis.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_JSON_BYTES = 256 << 20
Sheets = dict[str, Iterable[Sequence[object]]]
"""The rows of each table, by its name."""


def load_json(path: Path) -> Any:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"it is over the {MAX_JSON_BYTES >> 20} MiB that JSON may have. Export CSV.")
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"the JSON is damaged or cut off: {error}.") from None


def _as_shown(cell: object) -> object:
    """A workbook holds every number as a float, and the label 1 must not become 1.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _workbook(path: Path) -> Sheets:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
                for name in book.sheet_names
            }
    except CalamineError as error:
        raise InputError(f"the workbook cannot be read: {error}.") from None
    return {name: ([*map(_as_shown, row)] for row in rows) for name, rows in sheets.items() if rows}


def _rows_of(records: list[dict[str, object]]) -> list[Sequence[object]]:
    names = dict.fromkeys(name for record in records for name in record)
    header = sorted(names, key=lambda name: (name != "time", name != "seconds_elapsed"))
    return [header, *([record.get(name) for name in header] for record in records)]


def _json_rows(path: Path) -> Sheets | None:
    """Sensor Logger's export becomes the files that it would have had as CSV."""
    with path.open("rb") as file:
        if not re.match(rb"(\xef\xbb\xbf)?\s*\[\s*\{", file.read(1 << 10)):
            return None
    records = [record for record in load_json(path) if isinstance(record, dict)]
    if not any("seconds_elapsed" in record or record.get("sensor") == "Metadata" for record in records):
        return {"": _rows_of(records)}
    by_sensor = defaultdict(list)
    for record in records:
        by_sensor[str(record.pop("sensor", ""))].append(record)
    return {sensor: _rows_of(own) for sensor, own in by_sensor.items()}


def as_csv(path: Path, folder: Path) -> list[Path] | None:
    """Write each table of a workbook or a JSON list into a new folder. None for any other file."""
    suffix = path.suffix.lower()
    sheets = _workbook(path) if suffix in WORKBOOKS else _json_rows(path) if suffix == ".json" else None
    if sheets is None:
        return None
    folder.mkdir()
    written: list[Path] = []
    for name, rows in sheets.items():
        file_name = re.sub(r"[^\w ()-]", "_", name)[:60] or "table"
        while (folder / f"{file_name}.csv").exists():
            file_name += "_"
        written.append(folder / f"{file_name}.csv")
        with written[-1].open("w", encoding="utf-8", errors="replace", newline="") as file:
            csv.writer(file).writerows(rows)
    return written
