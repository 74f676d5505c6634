"""Exports peers with stock converters: python -m benchmarks.peers.convert PEER-NAME.FORMAT STREAMS SAMPLES

The TFLite converter pins its own torch, so `benchmarks.latency` runs this in an environment of its own.
"""

import sys
from pathlib import Path

import numpy as np
import torch

from benchmarks.peers.deepconvlstm import DeepConvLSTM
from benchmarks.peers.tinierhar import TinierHAR
from benchmarks.peers.tinyhar import TinyHAR

CLASSES = 11
PEERS = {"tinierhar": TinierHAR, "tinyhar": TinyHAR, "deepconvlstm": DeepConvLSTM}


def convert_forest(path, streams, samples):
    """Its trees alone, grown on a little made-up data. Real ones are deeper."""
    from skl2onnx import to_onnx

    from benchmarks.peers import forest

    table = forest.of_windows(np.random.default_rng(0).standard_normal((50 * CLASSES, streams, 3, samples)))
    trees = forest.forest(0).fit(table, np.arange(len(table)) % CLASSES)
    path.write_bytes(to_onnx(trees, table[:1], options={"zipmap": False}).SerializeToString())


def convert(path, streams, samples):
    peer, example = path.name.partition("-")[0], (torch.randn(1, streams, 3, samples),)
    if peer == "forest":
        convert_forest(path, streams, samples)
    elif path.suffix == ".onnx":
        torch.onnx.export(
            PEERS[peer](3 * streams, CLASSES).eval(), example, path, external_data=False, verbose=False
        )
    else:
        import litert_torch

        litert_torch.convert(PEERS[peer](3 * streams, CLASSES).eval(), example).export(str(path))


if __name__ == "__main__":
    for path, streams, samples in zip(*[iter(sys.argv[1:])] * 3, strict=True):
        convert(Path(path), int(streams), int(samples))
