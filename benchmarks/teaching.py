"""`teach` and `update`, side by side through their Python calls, on 30 s of an activity that is new.

The second fold is left out, because `teach`'s constants were fitted on its people.
"""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

import edge_mtmvis
from benchmarks.common import data_sets, parser, report, write_table
from benchmarks.unknown import held_out_models
from edge_mtmvis.evaluation.newcomer import first_seconds
from edge_mtmvis.training.model import Model


def right(recognizer, later):
    answers = np.concatenate(
        [recognizer.classifier.run(b.windows(), b.present)["probabilities"] for b in later.batches()]
    )
    return np.array(recognizer.labels)[answers.argmax(axis=1)] == np.array(later.labels)[later.label]


def timed(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def lessons(shared, unseen, held, folder):
    person = unseen.select(unseen.subject == unseen.subject.min())
    later = person.select(person.part(0.5, 1))
    Model.create(folder / "model", shared, [])
    edge_mtmvis.export(folder / "model", folder / "bundle", formats=["tflite"])
    recognizer, old = edge_mtmvis.Recognizer.load(folder / "bundle"), ~np.isin(later.label, held)
    before = right(recognizer, later)
    for label in held:
        data = write_table(first_seconds(person.select(person.label == label)), folder / "lesson.parquet")
        teach_s = timed(recognizer.teach, data)
        after = right(recognizer, later)
        recognizer.undo()
        copy = shutil.copytree(folder / "model", folder / f"model{label}")
        update_s = timed(edge_mtmvis.update, copy, data, subject="new")
        yield (
            100 * after[later.label == label].mean(),
            100 * (before[old].mean() - after[old].mean()),
            teach_s,
            update_s,
        )


def main():
    options = parser(__doc__, ["dsads", "wisdm"]).parse_args()
    for name, dataset in data_sets(options):
        rows = []
        for seed in range(options.seeds):
            held, folds = held_out_models(options, name, dataset, seed)
            for models in [folds[0], *folds[2:]]:
                with tempfile.TemporaryDirectory() as folder:
                    rows += lessons(*models, held, Path(folder))
        (recall, loss), (teach_s, update_s) = np.mean(rows, axis=0)[:2], np.median(rows, axis=0)[2:]
        times = {"teach_ms": round(1e3 * teach_s), "update_ms": round(1e3 * update_s)}
        report(set=name, lessons=len(rows), new_recall=round(recall, 1), old_loss=round(loss, 2), **times)


if __name__ == "__main__":
    main()
