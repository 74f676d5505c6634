"""The fine-tuner on loopback: the time from upload to bundle, downloads under load, and memory."""

import itertools
import tempfile
import time
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from benchmarks.common import fold_models, parser, report
from edge_mtmvis.client.sync import stages_of
from edge_mtmvis.exporting.export import build_bundle
from edge_mtmvis.recordings.loading import load_dataset
from edge_mtmvis.runtime.classifier import Classifier
from edge_mtmvis.server.database import opened
from edge_mtmvis.server.tables import manifests, model_files, versions
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.model import Model
from edge_mtmvis.training.stage import learn_personal, personal_copy
from tests.server.harness import Service, empty_database, varied

WINDOWS = 23
"""In 30 s."""
FORMATS = ["onnx", "tflite"]


def served_model(options, name, folder):
    """A model of the first fold, and a stage of 30 s for each activity of one of its newcomers."""
    learner, test = next(fold_models(options, name, load_dataset(options.data / name), seed=0))
    Model.create(folder, learner, [])
    classifier, own = (
        Classifier(build_bundle(learner)[0], None, 1),
        test.select(test.subject == test.subject[0]),
    )
    bouts = {int(own.label[bout[0]]): bout[:WINDOWS] for bout in own.bouts() if len(bout) >= WINDOWS}
    return folder, [next(stages_of(classifier, own.select(rows))) for rows in bouts.values()]


def round_trips(service, shared, stages):
    """Each stage through the server, and bare in this process, by turns."""
    (client,), own, served, bare = service.clients(["timed"]), personal_copy(shared, "timed"), [], []
    for number, upload in enumerate(stages * 2):
        body, start = varied(upload, number), time.perf_counter()
        client.change(client.send(str(number), body).id, 120)
        assert client.download(FORMATS).manifest.version == number + 1
        served.append(time.perf_counter() - start)
        names = [upload.labels[code] for code in upload.label]
        stage = Stage.of_descriptors(
            upload.descriptors, upload.present, names, "timed", shared.network.descriptors
        )
        start = time.perf_counter()
        own = learn_personal(own, shared, stage)
        bare.append(time.perf_counter() - start)
    with opened(service.database) as engine, engine.connect() as connection:
        learners = sa.select(sa.func.sum(sa.func.length(versions.c.learner)))
        files = sa.select(sa.func.sum(sa.func.length(model_files.c.content))).select_from(
            model_files.join(manifests)
        )
        stored = connection.scalar(learners) + connection.scalar(
            files.where(manifests.c.person == client.person)
        )
    return {
        "bare_s": round(np.median(bare[1:]), 3),
        "served_s": round(np.median(served[1:]), 3),
        "slowest_s": round(max(served[1:]), 3),
        "upload_bytes": len(body),
        "upload_share": round(len(body) / (30 * 50 * 12 * upload.present.shape[1]), 3),
        "person_kb": round(stored / 1e3),
    }


def download_p95_ms(clients, count=1500):
    elapsed = []
    for client in itertools.islice(itertools.cycle(clients), count):
        start = time.perf_counter()
        client.download(FORMATS)
        elapsed.append(time.perf_counter() - start)
    return round(1e3 * np.percentile(elapsed, 95), 1)


def enrolment(service, stages, counts):
    """Everybody teaches one stage. Downloads are timed while those are learned, and again after."""
    done = 0
    for count in counts:
        clients, start = service.clients(f"person {n}" for n in range(done, count)), time.perf_counter()
        for number, client in enumerate(clients):
            client.send("first", varied(stages[number % len(stages)], number))
        busy = download_p95_ms(clients[:20])
        assert clients[-1].change("first").state == "queued", "The queue emptied before the downloads ended."
        assert all(client.change("first", 600).state == "applied" for client in clients)
        rate = len(clients) / (time.perf_counter() - start)
        api, worker = (
            round(p.memory_info().rss / 1e6) for p in (service.process, *service.process.children())
        )
        yield {
            "people": (done := count),
            "api_mb": api,
            "worker_mb": worker,
            "stages_a_second": round(rate, 2),
            "busy_p95_ms": busy,
            "idle_p95_ms": download_p95_ms(clients[:20]),
        }


def main():
    options = parser(__doc__, ["classyglass", "dsads"], seeds=1)
    options.add_argument("--database", default="sqlite", choices=["sqlite", "postgresql"])
    options.add_argument("--people", type=int, nargs="*", default=[100, 1000], help="for the first set")
    options = options.parse_args()
    for name in options.sets:
        with tempfile.TemporaryDirectory() as folder, empty_database(options.database) as database:
            model, stages = served_model(options, name, Path(folder))
            with Service(model, database) as service:
                report(
                    set=name, database=options.database, **round_trips(service, Model(model).shared, stages)
                )
                for row in enrolment(service, stages, options.people if name == options.sets[0] else []):
                    report(set=name, database=options.database, **row)


if __name__ == "__main__":
    main()
