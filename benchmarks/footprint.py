"""Time and peak memory of the commands, as users run them."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.common import report


def run(name, *arguments):
    """Memory is the command's and its children's together, sampled every 10 ms."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "edge_mtmvis", *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children(recursive=True))))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.01)
    if process.returncode:
        raise SystemExit(f"{command} failed")
    report(command=name, seconds=round(time.perf_counter() - start, 1), peak_mb=peak // 10**6)


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--data", type=Path, required=True, help="a folder with a folder for each set")
    options.add_argument("--set", default="dsads")
    options = options.parse_args()
    data = options.data / options.set
    one_person = min(data.glob("*.parquet"))
    with tempfile.TemporaryDirectory() as scratch:
        model, bundle = Path(scratch, "model"), Path(scratch, "bundle")
        run("--help", "--help")
        run("train", "train", data, "--out", model)
        run("export", "export", model, "--out", bundle)
        for engine in ("tflite", "onnx"):
            run(f"predict, one person, {engine}", "predict", bundle, one_person, "--engine", engine)
            run(f"predict, everybody, {engine}", "predict", bundle, data, "--engine", engine)
        run("profile", "profile", bundle)
        run("update, one person", "update", model, one_person)


if __name__ == "__main__":
    main()
