import itertools
import time

import pytest

from edge_mtmvis.bundle.storage import Bundle
from edge_mtmvis.client.sync import stages_of
from edge_mtmvis.recordings.cutting import cut_recordings
from edge_mtmvis.recordings.loading import read_all
from edge_mtmvis.runtime.classifier import Classifier
from tests import motion
from tests.conftest import ROOT
from tests.server.harness import Service, empty_database
from tests.server.local import Local

MODEL = ROOT / "tests/stored/model-1"
BUNDLE = ROOT / "export/vectors/bundle"
METRICS_TOKEN = "for the operator"
BOTH = ["onnx", "tflite"]
_numbers = itertools.count()


@pytest.fixture(scope="package", params=["sqlite", "postgresql"])
def service(request):
    with pytest.MonkeyPatch.context() as patch, empty_database(request.param) as database:
        patch.setenv("EDGE_MTMVIS_METRICS_TOKEN", METRICS_TOKEN)
        running = Service(MODEL, database).start()
        patch.undo()
        with running:
            yield running


@pytest.fixture
def local(tmp_path):
    """A server of the test's own, which learns only when it is told to."""
    (tmp_path / "server").mkdir()
    with Local(f"sqlite:///{tmp_path}/server/server.db") as running:
        running.serve(MODEL)
        yield running


@pytest.fixture
def newcomer(service):
    """Makes the client of a person whom the server has not met."""
    return lambda: service.clients([f"newcomer {next(_numbers)}"])[0]


@pytest.fixture
def client(newcomer):
    return newcomer()


@pytest.fixture(scope="package")
def stage(tmp_path_factory):
    """Makes an upload from the arguments of `motion.rows`."""
    classifier, path = (
        Classifier(Bundle.read(BUNDLE), "onnx", 1),
        tmp_path_factory.mktemp("stage") / "rows.csv",
    )

    def make(*activities, **options):
        recordings = read_all(motion.write(path, motion.rows(activities, [9], **options)))
        return next(stages_of(classifier, cut_recordings(recordings, classifier.manifest.layout)))

    return make


def learned(client, upload, force=False):
    return settled(client, client.send(f"stage-{next(_numbers)}", upload.encode(), force))


def settled(client, change):
    return client.change(change.id, wait_s=120)


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)
