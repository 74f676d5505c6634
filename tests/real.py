"""Real motion from the demo's watch, at 50 Hz, and a way to write it as any logger would."""

from functools import cache

import numpy as np

from edge_mtmvis.recordings.reader import read_recordings
from tests.conftest import ROOT

G = 9.80665


@cache
def takes():
    """`acc` and `gyro` [600, 3] of different recordings."""
    recordings = read_recordings(ROOT / "edge_mtmvis" / "demo" / "shoulder.parquet")
    found = [[track.xyz.T[200:800].astype(float) for track in r.tracks.values()] for r in recordings]
    return [take for take in found if len(take[0]) == 600]


def table(header, *columns, separator=",", end="\n", title=""):
    """`header` has `|` between its names. A column is an array [N] or [N, 3], or one cell for every row."""
    count = max(len(column) for column in columns if not isinstance(column, str))
    blocks = [[column] * count if isinstance(column, str) else column for column in columns]
    flat = [
        c.tolist() for block in map(np.asarray, blocks) for c in (block.T if block.ndim == 2 else [block])
    ]
    rows = (
        [f"{cell:.6f}" if isinstance(cell, float) else str(cell) for cell in row]
        for row in zip(*flat, strict=True)
    )
    return title + "".join(
        separator.join(row) + end for row in [*([header.split("|")] if header else []), *rows]
    )


def xyz(*patterns, axes="XYZ"):
    return "|".join(pattern.format(axis) for pattern in patterns for axis in axes)


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder
