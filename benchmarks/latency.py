"""One window through our networks and through their peers, side by side, on both engines.

All get the same treatment: one thread, a batch of one, inputs already in place, calls interleaved.
Latency does not depend on the weights, so ours are trained briefly on made-up windows.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import torch

from benchmarks.emulation import guest
from benchmarks.peers import forest
from benchmarks.peers.convert import CLASSES, PEERS
from edge_mtmvis.exporting.export import build_bundle
from edge_mtmvis.exporting.onnx_file import onnx_bytes
from edge_mtmvis.exporting.onnx_graph import to_onnx
from edge_mtmvis.exporting.tflite_lowering import tflite_bytes
from edge_mtmvis.networks.descriptors import descriptors_of
from edge_mtmvis.networks.mtmvis import Shape
from edge_mtmvis.networks.network import DistanceNetwork
from edge_mtmvis.profiling.hardware import hardware_name
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.layout import Layout, StreamSpec
from edge_mtmvis.training.fit import fit
from edge_mtmvis.training.kinds.mtmvis import COMPACT

SHAPES = {"2x125": (1, 2, 125, 50.0), "7x125": (7, 1, 125, 50.0), "15x62": (5, 3, 62, 25.0)}
"""Views, sensors in each, samples and rate."""
SENSORS = ("acc", "gyro", "linear_acc")
"""Not `mag`, which a fit may leave out."""
ROUNDS, CALLS, ROUND_NS = 40, 100, 30e6
PYTHON = {
    "onnx": [
        "uv",
        "run",
        "--no-project",
        "--python",
        sys.executable,
        "--with",
        "onnxscript,skl2onnx",
        "python",
    ],
    "tflite": ["uv", "run", "--no-project", "--isolated", "--with", "litert-torch==0.10.0", "python"],
}


def noise(views, sensors, samples, rate_hz):
    streams = tuple(StreamSpec(f"v{v}", s) for v in range(views) for s in SENSORS[:sensors])
    rows = np.arange(20 * CLASSES)
    signal = np.random.default_rng(0).standard_normal((len(rows), len(streams), 3, samples), np.float32)
    signal += np.random.default_rng(1).standard_normal((CLASSES, len(streams), 3, 1))[rows % CLASSES]
    layout, labels = Layout(streams, rate_hz, samples, samples // 2), tuple(map(str, range(CLASSES)))
    present = np.ones(signal.shape[:2], bool)
    return Dataset(layout, labels, ("a",), signal, rows, present, rows % CLASSES, 0 * rows, 0 * rows, rows)


def bare_call(engine, content):
    inputs, call, _ = guest.LOADERS[engine](content)
    guest.fill(inputs(), 1)
    return call


class DescriptorsAlone(torch.nn.Module):
    """The part of `compact` that no change to its learned layers can make faster."""

    def __init__(self, layout):
        super().__init__()
        self.features = descriptors_of(COMPACT.definition, layout)

    def forward(self, windows):
        return {"descriptors": self.features(windows)}


def files_of(module, **inputs):
    graph = to_onnx(module, inputs)
    return {"onnx": onnx_bytes(graph, {}), "tflite": tflite_bytes(graph, {})}


def first_compact(layout):
    """`compact` as 0.2.1 built it: the first descriptors, a wider network, and a distance for `unknown`."""
    return DistanceNetwork(
        layout, descriptors_of(1, layout), CLASSES, 0, Shape(width=48, experts=5)
    ).device_graph()


def forest_call(content, shape):
    """The trees in ONNX Runtime, after their features in NumPy."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    window = np.random.default_rng(0).random((1, *shape), np.float32)
    return lambda: session.run(None, {"X": forest.of_windows(window)})


def peer_files(folder, peers, shape, engine):
    names = [name for name, _, only in (peer.partition(".") for peer in peers) if only in ("", engine)]
    return {p: folder / f"{p}-{shape}.{engine}" for p in names if (p, engine) != ("forest", "tflite")}


def convert_peers(folder, peers=("tinierhar",)):
    for engine, python in PYTHON.items():
        jobs = []
        for shape, (views, sensors, samples, _) in SHAPES.items():
            for path in peer_files(folder, peers, shape, engine).values():
                jobs += [] if path.exists() else [str(path), str(views * sensors), str(samples)]
        if jobs:
            subprocess.run([*python, "-m", "benchmarks.peers.convert", *jobs], check=True, stdout=sys.stderr)


def medians(calls):
    """A slow call gets fewer turns in each round."""
    elapsed = {key: [] for key in calls}
    for _ in range(ROUNDS):
        for key, call in calls.items():
            end = time.perf_counter_ns() + ROUND_NS
            for _ in range(CALLS):
                start = time.perf_counter_ns()
                call()
                elapsed[key].append(time.perf_counter_ns() - start)
                if start > end:
                    break
    return {key: round(float(np.median(times)) / 1e3, 1) for key, times in elapsed.items()}


def measure(folder, peers):
    convert_peers(folder, peers)
    for shape, sizes in SHAPES.items():
        dataset = noise(*sizes)
        learner = fit(dataset, steps=150)
        bundles = {("compact", p): build_bundle(learner, precision=p)[0] for p in ("fp32", "int8")}
        in_routines = replace(dataset, routines=("a", "b", "c"), routine=dataset.label % 3)
        bundles |= {
            (kind, "fp32"): build_bundle(fit(in_routines, kind, steps=1))[0] for kind in ("aroma", "fcm-pnn")
        }
        files = {key: bundle.files for key, bundle in bundles.items()}
        window = torch.from_numpy(dataset.signal[:1])
        files["descriptors", "fp32"] = files_of(DescriptorsAlone(dataset.layout), windows=window)
        files["compact 0.2.1", "fp32"] = files_of(
            first_compact(dataset.layout), windows=window, present=torch.ones(window.shape[:2])
        )
        for engine in guest.LOADERS:
            calls = {key: bare_call(engine, found[engine]) for key, found in files.items()}
            for peer, path in peer_files(folder, peers, shape, engine).items():
                content = path.read_bytes()
                calls[peer, "fp32"] = (
                    forest_call(content, dataset.signal.shape[1:])
                    if peer == "forest"
                    else bare_call(engine, content)
                )
            for (model, precision), median in medians(calls).items():
                yield {
                    "shape": shape,
                    "engine": engine,
                    "model": model,
                    "precision": precision,
                    "median_us": median,
                }


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--json", action="store_true")
    options.add_argument("--cache", type=Path, help="keep the converted peers here")
    options.add_argument(
        "--peers",
        nargs="*",
        default=[],
        help=f"more of {', '.join(PEERS)} and forest; NAME.onnx skips the slow converter",
    )
    options.add_argument("--data", type=Path, help="not read: latency does not depend on the data")
    options = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.cache or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        rows = list(measure(folder.resolve(), ["tinierhar", *options.peers]))
    if options.json:
        print(json.dumps(rows, indent=2))
        return
    print(hardware_name())
    peers = {(row["shape"], row["engine"]): row["median_us"] for row in rows if row["model"] == "tinierhar"}
    for row in rows:
        print(*row.values(), f"{row['median_us'] / peers[row['shape'], row['engine']]:.3f}", sep="\t")


if __name__ == "__main__":
    main()
