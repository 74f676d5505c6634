"""Writes what the Java tests compare themselves with: python -m android_demo.tools.fixtures WHAT FOLDER"""

import json
import sys
from pathlib import Path

import duckdb
import numpy as np

import edge_mtmvis
from tests import motion

ROOT = Path(__file__).resolve().parents[2]
REAL = ROOT / "edge_mtmvis/demo/shoulder.parquet"
HEADER = ("view", "sensor", "time_us", "x", "y", "z")


def write(path, rows):
    """In order of time, as a device delivers them."""
    return motion.write(path, sorted(rows, key=lambda row: row[2]), HEADER)


def made_up(activity, stream, time_s):
    xyz = motion.motion(activity, time_s, stream, person=9).round(4).tolist()
    return [[*stream, round(t * 1e6), *values] for t, values in zip(time_s.tolist(), xyz, strict=True)]


def activities(folder):
    """80 s of each activity, from a phone at 50 Hz."""
    time_s = 1000 + np.arange(80 * 50) / 50
    for activity in motion.ACTIVITIES:
        rows = [row for stream in motion.STREAMS[:2] for row in made_up(activity, stream, time_s)]
        write(folder / f"{activity}.csv", rows)


def unsteady(rng):
    """Streams that start late, jitter, change their rate and fall silent."""
    for stream in motion.STREAMS:
        steps = [
            np.append(
                rng.uniform(0.6, 1.4, rng.integers(2, 9) * rate) / rate, rng.choice([0.01, 0.45, 0.7, 9])
            )
            for rate in rng.choice([9, 20, 22, 47, 100, 200], 4)
        ]
        yield from made_up("jogging", stream, 1.7e9 + rng.uniform(0, 1) + np.concatenate(steps).cumsum())


def real():
    """One person's recordings, end to end, with their gaps between."""
    table = duckdb.read_parquet(str(REAL)).filter("subject = 'p01'").fetchnumpy()
    rows, start_us = [], 0
    for name in sorted(set(table["recording"])):
        part = {column: values[table["recording"] == name] for column, values in table.items()}
        time_us = (start_us + np.rint(part["time_ms"] * 1000)).astype(int).tolist()
        for sensor in ("acc", "gyro"):
            xyz = np.stack([part[f"{sensor}_{axis}"] for axis in "xyz"], axis=1).tolist()
            rows += [["watch", sensor, t, *values] for t, values in zip(time_us, xyz, strict=True)]
        start_us = max(time_us) + 3_000_000
    return rows


def answers(folder):
    """Recordings, each with a bundle and with Python's predictions."""
    edge_mtmvis.train(REAL, folder / "model", steps=100)
    edge_mtmvis.export(folder / "model", folder / "shoulder")
    edge_mtmvis.export(ROOT / "tests/stored/model-1", folder / "slower")
    rng, recorded = np.random.default_rng(0), real()
    cases = {
        "real": ("shoulder", recorded),
        "real, filtered": ("slower", [["phone", *row[1:]] for row in recorded]),
        **{f"unsteady {number}": ("slower", list(unsteady(rng))) for number in range(12)},
    }
    expected = {}
    for name, (bundle, rows) in cases.items():
        predictions = edge_mtmvis.Recognizer.load(folder / bundle, "onnx").predict(
            write(folder / f"{name}.csv", rows)
        )
        windows = [
            p._asdict() | {"grounds": None, "probabilities": p.probabilities.tolist()} for p in predictions
        ]
        expected[name] = {"bundle": bundle, "windows": windows}
    (folder / "answers.json").write_text(json.dumps(expected))


def retrained(folder):
    """A model of the stored one's activities, with today's descriptors and a shorter window."""
    data = motion.write(folder / "data.csv", motion.rows(people=[0, 1]))
    edge_mtmvis.train(data, folder / "model", window_s=2, steps=100)


if __name__ == "__main__":
    {"activities": activities, "answers": answers, "retrained": retrained}[sys.argv[1]](Path(sys.argv[2]))
