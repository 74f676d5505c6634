"""The exported C, built by this machine's compiler and driven through tests/c/driver.c."""

import json
import subprocess

import numpy as np
import onnx
from onnx import helper, numpy_helper

from edge_mtmvis.bundle.storage import file_name
from edge_mtmvis.exporting.c.sources import c_sources
from tests.conftest import ROOT

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
SANITISED = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def float_graph(onnx_file):
    """The graph of a file that casts and scales its narrow weights, with that done."""
    model = onnx.load_from_string(onnx_file)
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for node in list(model.graph.node):
        if node.op_type in ("Cast", "Mul") and set(node.input) <= set(constants):
            first, *scale = (constants[name].astype(np.float32) for name in node.input)
            constants[node.output[0]] = values = first * scale[0] if scale else first
            model.graph.initializer.append(numpy_helper.from_array(values, node.output[0]))
            model.graph.node.remove(node)
    return model


def empty_graph(labels):
    """For what comes after the graph."""

    def ports(**shapes):
        return [helper.make_tensor_value_info(k, onnx.TensorProto.FLOAT, v) for k, v in shapes.items()]

    outputs = ports(probabilities=[1, labels], unknown=[1, 1])
    zeros = [numpy_helper.from_array(np.zeros((1, labels), np.float32), port.name) for port in outputs]
    return helper.make_model(helper.make_graph([], "", ports(windows=[1, 1], present=[1, 1]), outputs, zeros))


class Host:
    def __init__(self, folder, flags=()):
        self.program = folder / "driver"
        build = ["cc", *STRICT, *flags, "-I", folder, ROOT / "tests/c/driver.c", "-o", self.program, "-lm"]
        subprocess.run(build, check=True)

    @classmethod
    def of(cls, folder, manifest, model, stored=None, flags=()):
        for kind, content in c_sources(manifest, model, stored or {}).items():
            (folder / file_name(kind)).write_bytes(content)
        return cls(folder, flags)

    def run(self, commands):
        """Each command is a letter, and numbers or arrays."""
        words = [word for command in commands for part in command for word in np.ravel(part).tolist()]
        done = subprocess.run(
            [self.program],
            input=" ".join(map(str, words)),
            stdout=subprocess.PIPE,
            text=True,
            check=True,
            env={"ASAN_OPTIONS": "detect_leaks=0"},
        )
        results = map(json.loads, done.stdout.splitlines())
        return [{**result, "label": bytes.fromhex(result["label"]).decode()} for result in results]

    def answer(self, numbers, present, windows):
        return self.run(("w", *each) for each in zip(numbers, present, windows, strict=True))

    def push(self, readings):
        return self.run(("p", row) for row in readings)


def column(results, name):
    return [result[name] for result in results]
