"""Instructions, flash and RAM on an emulated Cortex-M4: our C, and TinierHAR's from a stock generator.

Both get the same compiler, flags and board, and both are checked against an engine. The counts hardly depend
on the weights, so ours is trained briefly on made-up windows.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from benchmarks.latency import PYTHON, SHAPES, noise
from benchmarks.peers.convert import CLASSES
from edge_mtmvis.bundle.manifest import self_check_window
from edge_mtmvis.exporting.export import build_bundle
from edge_mtmvis.profiling.chip import board
from edge_mtmvis.profiling.chip.measure import measure
from edge_mtmvis.training.fit import fit

SHAPE = "2x125"
GENERATOR = ["uv", "tool", "run", "emx-onnx-cgen@1.4.0", "compile"]
GENERATOR_OPTIONS = "--large-temp-threshold 0 --large-weight-threshold 0 --fp32-accumulation-strategy simple"
"""No heap, no file of weights, and no sums in double precision, which this core does in software."""
CALLER = """
#include "board.h"
void peer(const float *window, float *logits);
static const float window[] = {%s};
static float logits[%d];
void run(void) {
    uint32_t start = ticks();
    peer(window, logits);
    uint32_t taken = ticks() - start;
    send(&taken, 1);
    send(logits, sizeof logits / sizeof *logits);
}
"""


def with_forward_grus(model):
    """The generator has no bidirectional GRU. It becomes two forward ones, the second on reversed time."""
    graph = model.graph
    ((place, gru),) = ((place, node) for place, node in enumerate(graph.node) if node.op_type == "GRU")
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    settings = {a.name: helper.get_attribute_value(a) for a in gru.attribute if a.name != "direction"}

    def constant(name, values):
        graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def one_way(side, source, result):
        own = [name and constant(f"{name}_{side}", constants[name][[side]]) for name in gru.input[1:]]
        return helper.make_node("GRU", [source, *own], [result], **settings)

    (sequence,) = (value for value in graph.value_info if value.name == gru.input[0])
    backwards = constant("backwards", np.arange(sequence.type.tensor_type.shape.dim[0].dim_value)[::-1])
    both = [
        one_way(0, gru.input[0], "onward"),
        helper.make_node("Gather", [gru.input[0], backwards], ["reversed"]),
        one_way(1, "reversed", "reversed_states"),
        helper.make_node("Gather", ["reversed_states", backwards], ["backward"]),
        helper.make_node("Concat", ["onward", "backward"], gru.output[:1], axis=1),
    ]
    nodes = [*graph.node[:place], *both, *graph.node[place + 1 :]]
    used = [tensor for tensor in graph.initializer if any(tensor.name in node.input for node in nodes)]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, used))
    return onnx.shape_inference.infer_shapes(model)


def peer(folder, layout):
    """The network alone: it has no softmax, filter or ring of readings. Its RAM includes one window."""
    stock, window = folder / f"tinierhar-{SHAPE}.onnx", self_check_window(layout)
    if not stock.exists():
        sizes = map(str, (len(layout.streams), layout.window_samples))
        convert = [*PYTHON["onnx"], "-m", "benchmarks.peers.convert", stock, *sizes]
        subprocess.run(convert, check=True, stdout=sys.stderr)
    onnx.save(with_forward_grus(onnx.load(stock)), folder / "peer.onnx")
    generate = [*GENERATOR, "peer.onnx", "peer.c", "--model-name", "peer", *GENERATOR_OPTIONS.split()]
    subprocess.run(generate, cwd=folder, check=True, stdout=sys.stderr)
    (folder / "caller.c").write_text(CALLER % (", ".join(map(float.hex, window.ravel().tolist())), CLASSES))
    outcome = board.emulate(folder, "peer.c", ["peer"], folder / "caller.c")
    ticks, logits = outcome.lines
    session = onnxruntime.InferenceSession(stock)
    (expected,) = session.run(None, {session.get_inputs()[0].name: window})
    np.testing.assert_allclose(logits.view(np.float32), expected[0], atol=1e-4)
    return {
        "model": "tinierhar",
        "precision": "fp32",
        "instructions": board.instructions(ticks.item()),
        "flash_bytes": outcome.flash_bytes,
        "ram_bytes": outcome.static_bytes + outcome.stack_bytes + window.nbytes,
    }


def ours(folder, learner, precision):
    build_bundle(learner, formats=["onnx", "c"], precision=precision)[0].write(folder / precision)
    found = vars(measure(folder / precision))
    kept = ("precision", "instructions", "flash_bytes", "ram_bytes")
    return {"model": "compact", **{name: found[name] for name in kept}}


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--cache", type=Path, help="keep the peer and the bundles here")
    options.add_argument("--data", type=Path, help="not read: the counts do not depend on the data")
    options = options.parse_args()
    dataset = noise(*SHAPES[SHAPE])
    learner = fit(dataset, steps=150)
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.cache or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for precision in ("int8", "fp32"):
            print(json.dumps(ours(folder, learner, precision)), flush=True)
        print(json.dumps(peer(folder, dataset.layout)))


if __name__ == "__main__":
    main()
