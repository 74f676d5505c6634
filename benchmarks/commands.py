"""Each command and its Python call, on a set saved as CSV and on the first tenth of each of its recordings.

A command is a new process. A call is made in this one, which has imported what it needs.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from functools import partial
from pathlib import Path

import duckdb
import psutil

import edge_mtmvis as api
from benchmarks.common import report
from tests.server.harness import Service

DATABASE = "sqlite:///edge-mtmvis.db"
PERSON = "newcomer"


def write_files(data, share):
    """`all.csv` has everybody but the first person, and `one.csv` has that one. Returns an activity."""
    rows = duckdb.read_parquet(str(data / "*.parquet")).query(
        "readings",
        "FROM readings WINDOW whole AS (PARTITION BY subject, recording) "
        "QUALIFY time_ms - min(time_ms) OVER whole <= "
        f"{share} * (max(time_ms) OVER whole - min(time_ms) OVER whole) "
        "ORDER BY subject, recording, time_ms",
    )
    ((first, activity),) = rows.aggregate("min(subject), min(label)").fetchall()
    is_first = duckdb.ColumnExpression("subject") == duckdb.ConstantExpression(first)
    rows.filter(~is_first).write_csv("all.csv")
    rows.filter(is_first).select("* EXCLUDE subject").write_csv("one.csv")
    return activity


def command(*arguments):
    """Seconds, and the peak MB of the command and its children together, sampled every 10 ms."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "edge_mtmvis", *arguments], stdout=subprocess.DEVNULL)
    family, samples = [process], 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            if (samples := samples + 1) % 20 == 0:
                family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.01)
    if process.returncode:
        raise SystemExit(f"{arguments} failed")
    return {"command_s": round(time.perf_counter() - start, 2), "peak_mb": peak // 10**6}


def call(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return {"call_s": round(time.perf_counter() - start, 3)}


def on_files(activity):
    """Commands work on `model` and `bundle`, and calls on `model2` and `bundle2`."""

    def predict(data, engine=None):
        api.Recognizer.load("bundle2", engine).predict(data)

    def teach():
        api.Recognizer.load("bundle2").teach("one.csv")

    yield "--help", command("--help")
    yield "datasets list", command("datasets", "list") | call(api.list_datasets)
    yield "inspect", command("inspect", "all.csv") | call(api.inspect, "all.csv")
    yield "train", command("train", "all.csv", "--out", "model") | call(api.train, "all.csv", "model2")
    yield "evaluate", command("evaluate", "all.csv") | call(api.evaluate, "all.csv")
    yield "export", command("export", "model", "--out", "bundle") | call(api.export, "model2", "bundle2")
    checked = command("export", "model", "--out", "int8", "--precision", "int8", "--data", "all.csv")
    yield "export --data", checked | call(api.export, "model2", "int8", precision="int8", data="all.csv")
    yield "predict one.csv", command("predict", "bundle", "one.csv") | call(predict, "one.csv")
    yield "predict", command("predict", "bundle", "all.csv") | call(predict, "all.csv")
    other = command("predict", "bundle", "all.csv", "--engine", "onnx")
    yield "predict --engine onnx", other | call(predict, "all.csv", "onnx")
    yield "profile", command("profile", "bundle") | call(api.profile, "bundle2")
    yield "teach", command("teach", "bundle", "one.csv") | call(teach)
    update = command("update", "model", "one.csv", "--subject", PERSON, "--force")
    yield "update", update | call(api.update, "model2", "one.csv", subject=PERSON, force=True)
    yield "forget", command("forget", "model", activity) | call(api.forget, "model2", activity)
    yield "undo", command("undo", "model") | call(api.undo, "model2")


def on_a_server():
    service = Service("model", DATABASE)
    yield "serve", {"command_s": call(service.start)["call_s"]}
    try:
        yield "devices add", command("devices", "add", "a") | call(api.add_device, "b")
        yield "devices list", command("devices", "list") | call(api.list_devices)
        os.environ["EDGE_MTMVIS_TOKEN"] = api.add_device("a").token
        where, mine = ("--server", service.url), {"server": service.url, "token": api.add_device("b").token}
        upload = partial(api.upload, "bundle2", "one.csv", wait=True, force=True)
        upload(server=service.url, token=api.add_device("c").token)  # The worker has then started.
        sent = command("upload", "bundle", "one.csv", "--wait", "--force", *where)
        yield "upload --wait", sent | call(upload, **mine)
        yield "pull", command("pull", "--out", "bundle", *where) | call(api.pull, "bundle2", **mine)
        yield "remote versions", command("remote", "versions", *where) | call(api.Client(**mine).versions)
        yield "fold", command("fold") | call(api.fold)
        yield "delete-person", command("delete-person", "a") | call(api.delete_person, "b")
    finally:
        service.__exit__()


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--data", type=Path, required=True, help="a folder with a folder for each set")
    options.add_argument("--set", default="wisdm")
    options = options.parse_args()
    data = (options.data / options.set).resolve()
    os.environ["EDGE_MTMVIS_DATABASE"] = DATABASE
    for name in api.__all__:
        getattr(api, name)
    for size, share in (("small", 0.1), ("large", 1)):
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            activity = write_files(data, share)
            megabytes = round(Path("all.csv").stat().st_size / 1e6)
            for steps in (on_files(activity), on_a_server()):
                for name, figures in steps:
                    report(command=name, size=size, file_mb=megabytes, **figures)


if __name__ == "__main__":
    main()
