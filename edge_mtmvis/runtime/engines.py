"""ONNX Runtime and LiteRT behind one call. Inputs and outputs are bound by name."""

import importlib
import importlib.util
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.bundle.manifest import Format
from edge_mtmvis.errors import InputError

Array = NDArray[np.float32]
Outputs = list[Array]
INPUTS = ("windows", "present", "state")
"""Only an `aroma` graph has a state."""
OUTPUTS = ("probabilities", "unknown")
ROUTINE_OUTPUTS = (*OUTPUTS, "routine", "next_state")

_MODULES: dict[Format, tuple[str, ...]] = {
    "tflite": ("ai_edge_litert", "tflite_runtime"),
    "onnx": ("onnxruntime",),
}
"""The modules that run each format. The fastest format and the preferred module come first."""
_BATCH = 16


class Run(Protocol):
    def __call__(self, values: Array, present: Array, state: Array | None = None) -> Outputs:
        """With no `state`, a graph that has one starts from zeros."""


def _module(kind: Format) -> str | None:
    return next((name for name in _MODULES[kind] if importlib.util.find_spec(name)), None)


def runnable(kinds: Iterable[Format]) -> list[Format]:
    """Those of `kinds` that an installed engine runs, fastest first."""
    kinds = list(kinds)
    found = [kind for kind in _MODULES if kind in kinds and _module(kind)]
    if not found:
        packages = " or ".join(_MODULES[kind][0].replace("_", "-") for kind in kinds)
        raise InputError(f"No engine for {' or '.join(kinds)} is installed: pip install {packages}")
    return found


def engine_version(kind: Format) -> str:
    name = str(_module(kind))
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
    ports = session.get_inputs() + session.get_outputs()
    buffers = {port.name: np.zeros(port.shape, np.float32) for port in ports}
    binding = session.io_binding()
    for name, buffer in buffers.items():
        bind = binding.bind_ortvalue_input if name in INPUTS else binding.bind_ortvalue_output
        bind(name, onnxruntime.OrtValue.ortvalue_from_numpy(buffer))
    first, second, third = INPUTS

    def run(values: Array, present: Array, state: Array | None = None) -> Outputs:
        # The binding does not keep its memory alive, so this function holds all of `buffers`.
        buffers[first][...], buffers[second][...] = values, present
        if third in buffers:
            buffers[third][...] = 0 if state is None else state
        session.run_with_iobinding(binding)
        return [buffers[name].copy() for name in outputs]

    return run


def _tflite(model: bytes, outputs: Sequence[str], threads: int, batch: int) -> Run:
    module = importlib.import_module(f"{_module('tflite')}.interpreter")
    interpreter = module.Interpreter(model_content=model, num_threads=threads)
    details = interpreter.get_input_details() + interpreter.get_output_details()
    ports = {port["name"]: port for port in details}
    shapes = {
        int(ports[name]["index"]): [batch, *ports[name]["shape"][1:]] for name in INPUTS if name in ports
    }
    if batch != 1:
        for index, shape in shapes.items():
            interpreter.resize_tensor_input(index, shape)
    interpreter.allocate_tensors()
    (first, second, *stateful), results = shapes, [int(ports[name]["index"]) for name in outputs]
    put, invoke, fetch = interpreter.set_tensor, interpreter.invoke, interpreter.get_tensor

    def run(values: Array, present: Array, state: Array | None = None) -> Outputs:
        put(first, values)
        put(second, present)
        for third in stateful:
            put(third, np.zeros(shapes[third], np.float32) if state is None else state)
        invoke()
        return [*map(fetch, results)]

    return run


class Engine:
    """One model file, loaded. It reuses its buffers, so it serves one thread at a time.

    Both engines plan ahead for a fixed batch, so there is one plan for a single window and another,
    made when first needed, for batches.
    """

    def __init__(
        self,
        kind: Format,
        model: bytes,
        threads: int = 1,
        outputs: Sequence[str] = OUTPUTS,
    ) -> None:
        self.kind = runnable([kind])[0]
        load = _onnx if kind == "onnx" else _tflite
        self._plan = partial(load, model, outputs, threads)
        self.run_one = self._plan(1)

    @cached_property
    def _run_batch(self) -> Run:
        return self._plan(_BATCH)

    def run(self, values: Array, present: NDArray[Any], *state: Array) -> Outputs:
        """Run one or more windows. Each array's first axis is the window."""
        count, inputs = len(values), (values, present.astype(np.float32), *state)
        if count == 1:
            return self.run_one(*inputs)
        whole = count - count % _BATCH
        parts = [self._run_batch(*(x[i : i + _BATCH] for x in inputs)) for i in range(0, whole, _BATCH)]
        parts += [self.run_one(*(x[i : i + 1] for x in inputs)) for i in range(whole, count)]
        return [np.concatenate(output) for output in zip(*parts, strict=True)]
