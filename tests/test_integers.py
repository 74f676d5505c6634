"""int8 files whose dense layers compute in integers. test_install.py runs them in other runtimes."""

from collections import Counter
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from ai_edge_litert import schema_py_generated as schema

import edge_mtmvis
from edge_mtmvis import ExportError
from edge_mtmvis.bundle.storage import Bundle
from edge_mtmvis.exporting import calibrate, export
from edge_mtmvis.exporting.export import build_bundle
from edge_mtmvis.exporting.quantize import Grid
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.recordings.loading import load_dataset
from edge_mtmvis.training.model import Model
from edge_mtmvis.training.optimise import reproducibly
from tests import motion
from tests.conftest import ROOT

FIRST, LAST = "network.alignment.weight", "network.mtmvis.experts"


@pytest.fixture(scope="module")
def learner(trained_model):
    return Model(trained_model).shared


def calibrated(learner, data=None):
    with reproducibly(0):
        return calibrate.integer_layers(learner, learner.network.for_task(0), data and load_dataset(data))


def operators(bundle):
    return Counter(node.op_type for node in onnx.load_from_string(bundle.files["onnx"]).graph.node)


def test_three_products_take_and_give_int8_and_no_weight_is_widened(learner):
    bundle, report = build_bundle(learner, precision="int8")
    assert all(file.max_error < 1e-4 and file.agreement >= 99 for file in report.files)
    assert (operators(bundle)["QLinearMatMul"], operators(bundle)["Cast"]) == (3, 0)
    onnx.checker.check_model(bundle.files["onnx"], full_check=True)
    graph = schema.ModelT.InitFromPackedBuf(bundle.files["tflite"], 0).subgraphs[0]
    types = [[graph.tensors[t].type for t in (*op.inputs[:2], *op.outputs)] for op in graph.operators]
    assert types.count([schema.TensorType.INT8] * 3) == 3
    assert schema.TensorType.FLOAT16 not in {tensor.type for tensor in graph.tensors}


def test_with_no_memory_only_the_weights_are_narrow(learner):
    bundle, _ = build_bundle(replace(learner, memory=Memory(learner.memory.views)), precision="int8")
    assert operators(bundle)["QLinearMatMul"] == 0
    assert bundle.manifest.self_check.tolerance == 2e-3


def test_neither_a_spike_nor_data_of_one_activity_moves_a_range(learner, tmp_path):
    spiked = motion.rows(people=[0])
    spiked[100][5] = 90_000
    expected = {name: layer.output.scale for name, layer in calibrated(learner).items()}
    for table in (spiked, motion.rows(list(motion.ACTIVITIES)[:1], people=[0])):
        found = calibrated(learner, motion.write(tmp_path / "data.csv", table))
        assert {name: layer.output.scale for name, layer in found.items()} == pytest.approx(expected, rel=0.1)


def test_compensated_weights_err_less_than_the_nearest_ones():
    generator = torch.Generator().manual_seed(0)
    causes, mixing, matrix = (
        torch.randn(s, generator=generator) for s in ((1, 500, 8), (8, 40), (1, 40, 16))
    )
    inputs, matrix = causes @ mixing, 20 * matrix
    nearest, compensated = matrix.round(), calibrate._in_steps(matrix, inputs).float()
    assert (inputs @ (compensated - matrix)).std() < 0.6 * (inputs @ (nearest - matrix)).std()


def one_weight_off_by_a_step(stored):
    values = stored[FIRST].values.copy()
    values[:, 0] -= np.sign(values[:, 0])
    return {FIRST: stored[FIRST]._replace(values=values)}


def a_scale_off_by_a_thousandth(stored):
    return {FIRST: stored[FIRST]._replace(scale=stored[FIRST].scale * np.float32(1.001))}


def rounding_twice_as_coarse(stored):
    return {LAST: stored[LAST]._replace(output=Grid(2 * stored[LAST].output.scale, -128))}


@pytest.mark.parametrize("kind", ["onnx", "tflite"])
@pytest.mark.parametrize(
    "fault", [one_weight_off_by_a_step, a_scale_off_by_a_thousandth, rounding_twice_as_coarse]
)
def test_the_check_against_torch_finds_faults_as_small_as_a_step(learner, kind, fault, monkeypatch):
    write = export._WRITERS[kind]
    faulty = lambda model, stored, **options: write(model, stored | fault(stored), **options)  # noqa: E731
    monkeypatch.setitem(export._WRITERS, kind, faulty)
    with pytest.raises(ExportError, match="away from torch"):
        build_bundle(learner, formats=[kind], precision="int8")


@pytest.mark.parametrize("kind", ["onnx", "tflite"])
def test_the_reference_bundle_passes_its_self_check(kind):
    folder = ROOT / "export/vectors/integers/bundle"
    assert operators(Bundle.read(folder))["QLinearMatMul"] == 3
    assert edge_mtmvis.Recognizer.load(folder, kind).manifest.self_check.tolerance < 0.1
