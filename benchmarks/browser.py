"""The browser against Python on real pocket recordings, its speed, and the waits that a wearer notices.

The model is the phone starter, trained without pocket8. It needs what web/check needs, run once before.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np

import edge_mtmvis
from benchmarks import starters
from benchmarks.common import parser, report
from edge_mtmvis.training.model import Model

MEASURE = Path(__file__).parent.parent / "web/test/measure.js"
SAMPLE_S = 30
"""Of each of one person's activities, for the job that runs in real time."""


def in_browser(job, folder):
    environment = {**os.environ, "PYTHON": sys.executable}
    return json.loads(subprocess.check_output(["node", MEASURE, job, folder], env=environment))


def export_without_pocket8(data, folder):
    dataset = starters.dataset_of("phone", data)
    others = dataset.select(~starters.of_pocket8(dataset))
    Model.create(folder / "model", starters.train("phone", others, seed=0), [])
    edge_mtmvis.export(folder / "model", folder / "bundle", formats=["tflite"])


def write_tables(data, folder):
    """A table for each recording, and the sample: as a table, and as JSON for the emulated sensors."""
    rows = duckdb.read_parquet(str(data / "pocket8/*.parquet"))
    for (name,) in rows.select("recording").distinct().fetchall():
        rows.filter(f"recording = '{name}'").write_csv(str(folder / f"{name}.csv"))
    ticks = 50 * SAMPLE_S
    sample = duckdb.sql(f"""
        SELECT sensor, x, y, z, label,
               20 * (row_number() OVER (PARTITION BY sensor ORDER BY label, rows.time_ms) - 1) AS time_ms
        FROM (FROM rows WHERE subject = 'user01' AND label != ''
              QUALIFY row_number() OVER (PARTITION BY sensor, label ORDER BY time_ms) <= {ticks}) AS rows
    """).order("time_ms")
    sample.write_csv(str(folder / "sample.tsv"), sep="\t")
    readings = {s: sample.filter(f"sensor = '{s}'").select("x, y, z").fetchall() for s in starters.SENSORS}
    (folder / "sample.json").write_text(json.dumps(readings))


def compare(how, recognizer, answers_by_table):
    """Each of Python's labelled windows is paired with the browser's nearest one."""
    truth, python, browser = [], [], []
    for table, answers in answers_by_table.items():
        predictions, starts = recognizer.predict(table), np.array([answer["startS"] for answer in answers])
        for p in (p for p in predictions if p.true_label):
            truth.append(starters.POCKET[p.true_label])
            python.append(p.label)
            browser.append(answers[np.abs(starts - p.start_s + predictions[0].start_s).argmin()]["label"])
    truth, still = np.array(truth), np.isin(truth, starters.STILL)
    figures = {
        f"{host}{part}": round(100 * (np.array(labels) == truth)[chosen].mean(), 1)
        for host, labels in (("python", python), ("browser", browser))
        for part, chosen in (("", slice(None)), ("_still", still))
    }
    report(job=how, windows=len(truth), **figures)


def main():
    options = parser(__doc__, ["pocket8"])
    options.add_argument("--jobs", nargs="+", default=["events", "sensors", "speed", "waits"])
    options = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        export_without_pocket8(options.data, folder)
        write_tables(options.data, folder)
        recognizer = edge_mtmvis.Recognizer.load(folder / "bundle")
        for job in options.jobs:
            found = in_browser(job, folder)
            if job == "events":
                compare(job, recognizer, {folder / name: answers for name, answers in found.items()})
            elif job == "sensors":
                compare(job, recognizer, {folder / "sample.tsv": found})
            else:
                report(job=job, **found)


if __name__ == "__main__":
    main()
