import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import edge_mtmvis
from tests import gestures, motion

ROOT = Path(__file__).parent.parent
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_sessionfinish(session):
    """A test that skips has checked nothing."""
    if session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def cli(*arguments, python=sys.executable, cwd=None):
    command = [python, "-m", "edge_mtmvis", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)


def holders(folder, text):
    """The files in which `text` can be found."""
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shared")


@pytest.fixture(scope="session")
def training_data(folder):
    return motion.write(folder / "training.csv", motion.rows(people=range(4), seconds=40))


@pytest.fixture(scope="session")
def newcomer_data(folder):
    return motion.write(folder / "newcomer.csv", motion.rows(people=[9], seconds=20, start_s=100))


@pytest.fixture(scope="session")
def trained_model(folder, training_data):
    edge_mtmvis.train(training_data, folder / "model")
    return folder / "model"


@pytest.fixture
def model(trained_model, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(trained_model, tmp_path / "model")


@pytest.fixture(scope="session")
def bundle(folder, trained_model):
    edge_mtmvis.export(trained_model, folder / "bundle")
    return folder / "bundle"


@pytest.fixture(scope="session")
def recognizer(bundle):
    return edge_mtmvis.Recognizer.load(bundle)


@pytest.fixture(scope="session")
def wand(tmp_path_factory):
    """A folder with clips of gestures that are shorter than a window, and their model and bundle."""
    folder = tmp_path_factory.mktemp("wand")
    edge_mtmvis.train(
        edge_mtmvis.Files(gestures.write_clips(folder / "clips"), folders="label"),
        folder / "model",
        steps=300,
    )
    edge_mtmvis.export(folder / "model", folder / "bundle")
    return folder


@pytest.fixture(scope="module")
def toy_installed(tmp_path_factory):
    """tests/toy_network.py as pip would install it, for this process and those that it starts."""
    site = tmp_path_factory.mktemp("site")
    about = site / "toy_network-1.0.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: toy-network\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[edge_mtmvis.networks]\ntoy = tests.toy_network:TOY\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        patch.setenv("PYTHONPATH", f"{site}{os.pathsep}{ROOT}", prepend=os.pathsep)
        yield


@pytest.fixture
def flags(monkeypatch):
    """Messages name options as the command line does."""
    monkeypatch.setattr("edge_mtmvis.keywords._flags_wanted", True)
