"""A likely `--header` for a table whose columns have no names, or none that are known."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from edge_mtmvis.recordings.cells import is_number, to_number

_FEWEST_ROWS = 8


def _kind(cells: Sequence[str]) -> str:
    if not all(map(is_number, cells)):
        return "time" if all(":" in cell for cell in cells) else "label" if all(cells) else "-"
    numbers = [to_number(cell) for cell in cells]
    if len(set(numbers)) == 1:
        return "constant"
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    if set(steps) == {1}:
        return "-"
    return "time" if sum(step >= 0 for step in steps) > 0.95 * len(steps) else "value"


def _unsteadiness(columns: Sequence[Sequence[str]]) -> float:
    """Gravity keeps the magnitude of acceleration steadier than that of rotation."""
    magnitude = np.linalg.norm([[to_number(cell) for cell in column] for column in columns], axis=0)
    return float(magnitude.std() / max(magnitude.mean(), 1e-9))


def guess_header(rows: Sequence[Sequence[str]]) -> list[str]:
    """Empty if the rows do not look like readings. A column that is of no use is named `-`."""
    columns = [[cell.strip() for cell in column] for column in zip(*rows, strict=False)]
    kinds = [_kind(column) for column in columns] if len(rows) >= _FEWEST_ROWS else []
    starts: list[int] = []
    for i in range(len(kinds)):
        if kinds[i : i + 3] == ["value"] * 3 and (not starts or i >= starts[-1] + 3):
            starts.append(i)
    if not starts:
        return []
    names = ["-"] * len(kinds)
    motion = sorted(starts[:2], key=lambda i: _unsteadiness(columns[i : i + 3]))
    for sensor, i in zip(("acc", "gyro"), motion, strict=False):
        names[i : i + 3] = [f"{sensor}_{axis}" for axis in "xyz"]
    for kind in {"time", "label"} & set(kinds):
        names[kinds.index(kind)] = kind
    if kinds[0] == "constant" and "label" in kinds:
        names[0] = "subject"
    while names[-1] == "-":
        names.pop()
    return names
