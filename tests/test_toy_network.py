"""One file adds a network. test_kinds.py holds it to the contract; here it goes the user's whole way."""

import pytest

import edge_mtmvis
from edge_mtmvis import InputError, Recognizer
from tests import motion
from tests.conftest import cli
from tests.server.harness import Service
from tests.test_runtime import readings_of, run_stream


def test_it_is_unknown_until_it_is_installed(training_data, tmp_path):
    with pytest.raises(InputError, match="The networks are"):
        edge_mtmvis.train(training_data, tmp_path, network="toy")


def test_it_trains_exports_streams_and_is_served(toy_installed, training_data, tmp_path):
    model, bundle = tmp_path / "model", tmp_path / "bundle"
    trained = cli("train", training_data, "--network", "toy", "--out", model)
    assert trained.returncode == 0, trained.stderr
    edge_mtmvis.export(model, bundle)
    recognizer = Recognizer.load(bundle)
    spec = recognizer.manifest.specification
    assert (spec.descriptors.width, spec.state) == (9, {"earlier": "latest"})

    def labels(activity):
        return {p.label for p in run_stream(recognizer.stream(), readings_of(activity))}

    assert labels("walking") == {"walking"}
    with Service(model, f"sqlite:///{tmp_path}/server.db") as service:
        here = {"server": service.url, "token": service.clients(["p9"])[0].token}
        stage = motion.write(tmp_path / "stage.csv", motion.rows(["brushing"], [9], start_s=60))
        edge_mtmvis.upload(bundle, stage, wait=True, **here)
        assert edge_mtmvis.pull(bundle, **here).version == 1
    recognizer.switch(bundle)
    assert (labels("brushing"), labels("walking")) == ({"brushing"}, {"walking"})
