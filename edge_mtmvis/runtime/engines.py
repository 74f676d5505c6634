"""ONNX Runtime and LiteRT behind one call. Inputs and outputs are bound by name."""

import importlib
import importlib.util
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.choices import Format
from edge_mtmvis.errors import InputError
from edge_mtmvis.spec import PROBABILITIES, UNKNOWN_SCORE, WINDOWS

Array = NDArray[np.float32]
Ports = dict[str, Array]
"""A graph's inputs or outputs, by name. Each array's first axis is the window."""
Run = Callable[[Ports], Ports]
"""An input that is not given, such as the state at the start, is zeros."""

_MODULES: dict[Format, tuple[str, ...]] = {
    "tflite": ("ai_edge_litert", "tflite_runtime"),
    "onnx": ("onnxruntime",),
}
"""The modules that run each format. The fastest format and the preferred module come first."""
_BATCH = 16


def _module(file_format: Format) -> str | None:
    return next((name for name in _MODULES[file_format] if importlib.util.find_spec(name)), None)


def runnable(formats: Iterable[Format]) -> list[Format]:
    """Those of `formats` that an installed engine runs, fastest first."""
    formats = list(formats)
    found = [file_format for file_format in _MODULES if file_format in formats and _module(file_format)]
    if not found:
        packages = " or ".join(_MODULES[file_format][0].replace("_", "-") for file_format in formats)
        raise InputError(f"No engine for {' or '.join(formats)} is installed: pip install {packages}")
    return found


def engine_version(file_format: Format) -> str:
    name = str(_module(file_format))
    return f"{name.replace('_', '-')} {importlib.import_module(name).__version__}"


@contextmanager
def native_logs_hidden() -> Iterator[None]:
    """LiteRT announces its delegate on standard error, once, and has no setting to stop it."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def _onnx(model: bytes, outputs: Sequence[str], threads: int, batch: int) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # It would drain a battery.
    options.log_severity_level = 3
    options.add_free_dimension_override_by_name("batch", batch)
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    inputs = {port.name: np.zeros(port.shape, np.float32) for port in session.get_inputs()}
    results = {port.name: np.zeros(port.shape, np.float32) for port in session.get_outputs()}
    binding = session.io_binding()
    for buffers, bind in ((inputs, binding.bind_ortvalue_input), (results, binding.bind_ortvalue_output)):
        for name, buffer in buffers.items():
            bind(name, onnxruntime.OrtValue.ortvalue_from_numpy(buffer))

    def run(given: Ports) -> Ports:
        # The binding does not keep its memory alive, so this function holds all of the buffers.
        for name, buffer in inputs.items():
            buffer[...] = given.get(name, 0)
        session.run_with_iobinding(binding)
        return {name: results[name].copy() for name in outputs}

    return run


def _tflite(model: bytes, outputs: Sequence[str], threads: int, batch: int) -> Run:
    module = importlib.import_module(f"{_module('tflite')}.interpreter")
    interpreter = module.Interpreter(model_content=model, num_threads=threads)
    inputs = []
    for port in interpreter.get_input_details():
        index, shape = int(port["index"]), [batch, *port["shape"][1:]]
        if batch != 1:
            interpreter.resize_tensor_input(index, shape)
        inputs.append((port["name"], index, np.zeros(shape, np.float32)))
    interpreter.allocate_tensors()
    indices = {port["name"]: int(port["index"]) for port in interpreter.get_output_details()}
    results = [(name, indices[name]) for name in outputs]
    put, invoke, fetch = interpreter.set_tensor, interpreter.invoke, interpreter.get_tensor

    def run(given: Ports) -> Ports:
        for name, index, zeros in inputs:
            put(index, given.get(name, zeros))
        invoke()
        return {name: fetch(index) for name, index in results}

    return run


class Engine:
    """One model file, loaded. It reuses its buffers, so it serves one thread at a time.

    Both engines plan ahead for a fixed batch, so there is one plan for a single window and another,
    made when first needed, for batches.
    """

    def __init__(
        self,
        file_format: Format,
        model: bytes,
        threads: int = 1,
        outputs: Sequence[str] = (PROBABILITIES, UNKNOWN_SCORE),
    ) -> None:
        self.format = runnable([file_format])[0]
        load = _onnx if file_format == "onnx" else _tflite
        self._plan = partial(load, model, outputs, threads)
        self.run_one = self._plan(1)

    @cached_property
    def _run_batch(self) -> Run:
        return self._plan(_BATCH)

    def run(self, inputs: Ports) -> Ports:
        """Run any number of windows: whole batches first, and the rest one by one."""
        count = len(inputs[WINDOWS])
        if count == 1:
            return self.run_one(inputs)

        def rows(first: int, size: int) -> Ports:
            return {name: values[first : first + size] for name, values in inputs.items()}

        batched = count - count % _BATCH
        parts = [self._run_batch(rows(first, _BATCH)) for first in range(0, batched, _BATCH)]
        parts += [self.run_one(rows(first, 1)) for first in range(batched, count)]
        return joined(parts)


def joined(parts: Sequence[Ports]) -> Ports:
    """The outputs of several runs, end to end."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
