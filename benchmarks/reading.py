"""`predict` on days of 50 Hz CSV, against DuckDB reading the same file into a table.

Both run as fresh processes, in turn. Each file holds one recording of the bundle's first view.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import report
from edge_mtmvis import Recognizer

_READ = "import duckdb, sys; duckdb.execute('CREATE TABLE t AS FROM read_csv(?)', [sys.argv[1]])"
# A child starts with its parent's peak memory, so a small process stands between.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
megabytes = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, megabytes)
"""


def write(path, form, hours, view):
    def value(axis, gravity):
        return f"round({gravity} + 2 * sin(i * 0.2{axis}) + hash(i, {axis}) % 1000 / 1000, 4)"

    steps = f"range({round(hours * 180_000)})"
    if form == "wide":
        names = [f"{view}_{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz"]
        values = ", ".join(f"{value(n, 9.8 * (n == 1))} AS {name}" for n, name in enumerate(names))
        rows = f"SELECT 1700000000000 + 20 * i AS time_ms, {values} FROM {steps} t(i)"
    else:
        rows = (
            f"SELECT '{view}' AS view, if(i % 2 = 0, 'acc', 'gyro') AS sensor, "
            f"1700000000000 + 20 * (i // 2) AS time_ms, {value(0, 0)} AS x, "
            f"{value(1, 'if(i % 2 = 0, 9.8, 0)')} AS y, {value(2, 0)} AS z, "
            f"['walking', 'sitting'][1 + i // 60000 % 2] AS label FROM range({round(hours * 360_000)}) t(i)"
        )
    run("-c", "import duckdb, sys; duckdb.execute(sys.argv[1])", f"COPY ({rows}) TO '{path}'")


def run(*arguments):
    """Wall and CPU seconds, and peak memory in MB."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)]
    return [float(word) for word in subprocess.check_output(command).split()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path, help="of a model that takes acc and gyro")
    parser.add_argument("--hours", type=float, nargs="+", default=[24, 240])
    parser.add_argument("--forms", nargs="+", choices=["wide", "long"], default=["wide", "long"])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    layout = Recognizer.load(options.bundle).classifier.manifest.layout
    for form in options.forms:
        for hours in options.hours:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "data.csv")
                write(path, form, hours, layout.views[0])
                predict = ("-m", "edge_mtmvis", "predict", options.bundle, path, "--out", f"{folder}/out.csv")
                runs = [(*run(*predict), *run("-c", _READ, path)) for _ in range(options.repeats)]
                wall, cpu, memory, read_wall, read_cpu, _ = map(statistics.median, zip(*runs, strict=True))
                report(
                    form=form,
                    hours=hours,
                    model_hz=layout.rate_hz,
                    file_mb=round(path.stat().st_size / 1e6),
                    predict_s=round(wall, 2),
                    duckdb_s=round(read_wall, 2),
                    ratio=round(wall / read_wall, 2),
                    cpu_ratio=round(cpu / read_cpu, 2),
                    peak_mb=round(memory),
                )


if __name__ == "__main__":
    main()
