"""Exports TinierHAR with a stock converter: python -m benchmarks.peers.convert FILE STREAMS SAMPLES ...

The TFLite converter pins its own torch, so `benchmarks.latency` runs this in an environment of its own.
"""

import sys

import torch

from benchmarks.peers.tinierhar import TinierHAR

CLASSES = 11


def convert(path, streams, samples):
    model, example = TinierHAR(3 * streams, CLASSES).eval(), (torch.randn(1, streams, 3, samples),)
    if path.endswith(".onnx"):
        torch.onnx.export(model, example, path, external_data=False, verbose=False)
    else:
        import litert_torch

        litert_torch.convert(model, example).export(path)


if __name__ == "__main__":
    for path, streams, samples in zip(*[iter(sys.argv[1:])] * 3, strict=True):
        convert(path, int(streams), int(samples))
