"""Results as a pandas, Polars or Arrow table. Only the library that is asked for is imported."""

import importlib
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, Literal

from edge_mtmvis.errors import InputError
from edge_mtmvis.runtime.labels import Episode, Prediction
from edge_mtmvis.runtime.table import as_row

Library = Literal["pandas", "polars", "arrow"]
_MAKERS = {
    "pandas": ("pandas", "DataFrame"),
    "polars": ("polars", "DataFrame"),
    "arrow": ("pyarrow", "table"),
}


def _fields(value: Any) -> Mapping[str, Any] | None:
    """Those of a record, or None for any other value."""
    if isinstance(value, Prediction | Episode):
        return as_row(value)
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return value._asdict() if hasattr(value, "_asdict") else None


def _row(value: Any, prefix: str = "") -> dict[str, Any]:
    """Inner records become columns such as `paced_p95_us`. Inner tables are left out."""
    row: dict[str, Any] = {}
    for name, cell in (_fields(value) or {"value": value}).items():
        if cell is None or isinstance(cell, str | int | float):
            row[prefix + name] = cell
        elif _fields(cell):
            row |= _row(cell, f"{prefix}{name}_")
        elif isinstance(cell, list | tuple) and all(isinstance(item, str) for item in cell):
            row[prefix + name] = ", ".join(cell)
    return row


def _rows(result: Any) -> list[dict[str, Any]]:
    if _fields(result):
        main = getattr(result, "ROWS", None)
        return _rows(getattr(result, main)) if main else [_row(result)]
    if isinstance(result, Mapping):
        return [{"name": name, **_row(value)} for name, value in result.items()]
    if isinstance(result, Iterable) and not isinstance(result, str):
        return [_row(item) for item in result]
    raise InputError(f"to_table takes predictions, episodes, a report or a part of one; got {result!r}.")


def to_table(result: Any, library: Library = "pandas") -> Any:
    """A row for each prediction, episode, or entry of a list or a dictionary in a report.

    A whole report gives the part that its `ROWS` names, or else one row of its figures.
    """
    if library not in _MAKERS:
        raise InputError(f"The library must be one of {', '.join(_MAKERS)}; got {library!r}.")
    rows = _rows(result)
    names = dict.fromkeys(name for row in rows for name in row) or as_row(Episode("", "", 0, 0, "", 0))
    module, maker = _MAKERS[library]
    return getattr(importlib.import_module(module), maker)({n: [row.get(n) for row in rows] for n in names})
