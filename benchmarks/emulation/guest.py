"""Runs model files, on the host or on Arm: python -m benchmarks.emulation.guest OUT.npz FILE...

`benchmarks.latency` loads files the same way: one thread, a batch of one, inputs already in place.
"""

import os
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter

from edge_mtmvis.bundle.storage import MANIFEST
from edge_mtmvis.runtime.recognizer import Recognizer

WINDOWS = 8
COUNTED = 5
"""Calls between the two marks that each file leaves."""


def onnx(content):
    """Three functions: the input arrays by name, the bare call, and the outputs."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_free_dimension_override_by_name("batch", 1)
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    binding, wrap = session.io_binding(), onnxruntime.OrtValue.ortvalue_from_numpy
    inputs = {port.name: np.zeros(port.shape, np.float32) for port in session.get_inputs()}
    outputs = {port.name: np.zeros(port.shape, np.float32) for port in session.get_outputs()}
    for name, array in inputs.items():
        binding.bind_ortvalue_input(name, wrap(array))
    for name, array in outputs.items():
        binding.bind_ortvalue_output(name, wrap(array))

    def call(_kept_alive=(inputs, outputs)):
        session.run_with_iobinding(binding)

    return lambda: inputs, call, lambda: list(outputs.values())


def tflite(content):
    interpreter = Interpreter(model_content=content, num_threads=1)
    interpreter.allocate_tensors()
    return (
        lambda: {
            port["name"]: interpreter.tensor(port["index"])() for port in interpreter.get_input_details()
        },
        interpreter.invoke,
        lambda: [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()],
    )


LOADERS = {"onnx": onnx, "tflite": tflite}


def fill(inputs, number):
    """Noise about a level, stronger in each window. Every other window lacks a stream, but not the last."""
    rng = np.random.default_rng(number)
    for name, array in inputs.items():
        if name == "present":
            array[...] = 1
            array[0, number % array.shape[1]] = number % 2
        else:
            level = rng.standard_normal((*array.shape[:-1], 1))
            array[...] = level + 0.05 * 2**number * rng.standard_normal(array.shape)


def run(path):
    """Every output for each window. Two calls of `getppid` then mark the calls to count."""
    kind = path.suffix[1:]
    if path.with_name(MANIFEST).exists():
        Recognizer.load(path.parent, kind)  # The product's own loading, with its self-check.
    inputs, call, outputs = LOADERS[kind](path.read_bytes())
    found = []
    for number in range(WINDOWS):
        fill(inputs(), number)
        call()
        found.append(np.concatenate([output.ravel() for output in outputs()]))
    os.getppid()
    for _ in range(COUNTED):
        call()
    os.getppid()
    return np.array(found)


if __name__ == "__main__":
    np.savez(sys.argv[1], *(run(Path(path)) for path in sys.argv[2:]))
