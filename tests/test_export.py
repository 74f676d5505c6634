import numpy as np
import onnx
import pytest
import torch
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

import edge_mtmvis
from edge_mtmvis import ExportError, InputError, Recognizer
from edge_mtmvis.bundle.storage import Bundle
from edge_mtmvis.exporting import calibrate
from edge_mtmvis.recordings.loading import load_dataset
from edge_mtmvis.runtime.engines import Engine
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.model import Model
from tests import motion
from tests.conftest import ROOT

LAYOUTS = {
    "one stream": (motion.STREAMS[:1], "position"),
    "one view": (motion.STREAMS[:2], "position"),
    "a view for each sensor": (motion.STREAMS[:2], "sensor"),
    "uneven views": (motion.STREAMS, "position"),
}


@pytest.mark.parametrize("network", ["compact", "paper"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_network_and_layout_trains_and_matches_torch(tmp_path, network, layout):
    streams, view_by = LAYOUTS[layout]
    data = motion.write(tmp_path / "data.csv", motion.rows(streams=streams))
    edge_mtmvis.train(data, tmp_path / "model", network=network, view_by=view_by, steps=80)
    edge_mtmvis.export(tmp_path / "model", tmp_path / "bundle", subject="p0")
    learner, dataset = Model(tmp_path / "model").shared, load_dataset(data, view_by=view_by)
    expected, unknown = learner.answer(Stage.of(dataset, learner.network.features).coded_for(learner))
    assert np.mean(expected.argmax(axis=1) == dataset.label) > 0.95
    for kind, content in Bundle.read(tmp_path / "bundle").files.items():
        found = Engine(kind, content).run(
            {"windows": dataset.windows(), "present": np.float32(dataset.present)}
        )
        np.testing.assert_allclose(found["probabilities"], expected, atol=1e-4)
        np.testing.assert_allclose(found["unknown"][:, 0], unknown, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("precision", "share", "error"), [("fp16", 0.7, 2e-3), ("int8", 0.6, 0.05)])
def test_narrow_files_are_small_and_close_despite_a_spike(
    trained_model, bundle, tmp_path, precision, share, error
):
    table = motion.rows(people=[9])
    table[100][5] = 90_000
    data = motion.write(tmp_path / "spiked.csv", table)
    report = edge_mtmvis.export(trained_model, tmp_path / "narrow", precision=precision, data=data)
    for file in report.files:
        assert file.agreement >= 99
        assert file.size_bytes < share * (bundle / f"model.{file.format}").stat().st_size
        wide, narrow = (Recognizer.load(b, file.format).predict(data) for b in (bundle, tmp_path / "narrow"))
        np.testing.assert_allclose(
            [p.probabilities for p in narrow], [p.probabilities for p in wide], atol=error
        )


def test_nothing_is_written_if_a_file_misses_its_limit(trained_model, tmp_path, monkeypatch):
    real = calibrate._in_steps
    monkeypatch.setattr(calibrate, "_in_steps", lambda matrices, inputs: real(-matrices, inputs))
    with pytest.raises(ExportError, match="agrees with the model on"):
        edge_mtmvis.export(trained_model, tmp_path / "bundle", precision="int8")
    assert not (tmp_path / "bundle").exists()


def test_export_replaces_only_a_bundles_own_files(trained_model, tmp_path):
    edge_mtmvis.export(trained_model, tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    edge_mtmvis.export(trained_model, tmp_path, formats=["onnx"])
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == [
        "manifest.json",
        "model.onnx",
        "notes.txt",
    ]
    (tmp_path / "manifest.json").write_text('{"name": "a web app"}')
    with pytest.raises(InputError, match="not part of a bundle"):
        edge_mtmvis.export(trained_model, tmp_path)
    with pytest.raises(InputError, match="does not know the subject 'nobody'"):
        edge_mtmvis.export(trained_model, tmp_path / "other", subject="nobody")


def test_the_onnx_file_is_pinned_standard_and_free_of_paths(bundle):
    model = onnx.load(bundle / "model.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert (model.ir_version, [(o.domain, o.version) for o in model.opset_import]) == (8, [("", 17)])
    assert str(ROOT).encode() not in (bundle / "model.onnx").read_bytes()


def test_the_tflite_file_is_aligned_and_its_signature_gives_the_descriptors(bundle, trained_model):
    content = (bundle / "model.tflite").read_bytes()
    model, start = schema.Model.GetRootAs(content), np.frombuffer(content, np.uint8).ctypes.data
    offsets = [model.Buffers(i).DataAsNumpy().ctypes.data - start for i in range(1, model.BuffersLength())]
    assert {offset % 16 for offset in offsets} == {0}
    windows = np.random.default_rng(0).standard_normal((3, 3, 3, 50), np.float32)
    run = Interpreter(model_content=content).get_signature_runner()
    found = run(present=np.ones((3, 3), np.float32), windows=windows)["descriptors"]
    np.testing.assert_allclose(
        found, Model(trained_model).shared.network.features(torch.tensor(windows)), atol=1e-4
    )
