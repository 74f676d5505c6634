import itertools

import pytest

from benchmarks.service import Service, empty_database
from edge_mtmvis.bundle.storage import Bundle
from edge_mtmvis.client.sync import stages_of
from edge_mtmvis.recordings.cutting import cut_recordings
from edge_mtmvis.recordings.loading import read_all
from edge_mtmvis.runtime.classifier import Classifier
from tests import motion
from tests.conftest import ROOT

MODEL = ROOT / "tests/stored/model-1"
BUNDLE = ROOT / "export/vectors/bundle"
BOTH = ["onnx", "tflite"]
_numbers = itertools.count()


@pytest.fixture(scope="package", params=["sqlite", "postgresql"])
def service(request):
    with empty_database(request.param) as database, Service(MODEL, database) as running:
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
