"""30 s of one activity: what it costs the others if it is known, and how well `teach` learns it if it is new.

The second fold is left out, because `teach`'s constants were fitted on its people.
"""

import shutil
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

import edge_mtmvis
from benchmarks.common import UNTUNED_FOLDS, fold_models, parser, report, whole_set, write_table
from benchmarks.unknown import held_out_models
from edge_mtmvis.client.sync import stages_of
from edge_mtmvis.evaluation.answers import answer_with_bundle, answer_with_learner, has_activity
from edge_mtmvis.evaluation.newcomer import first_seconds
from edge_mtmvis.exporting.export import build_bundle
from edge_mtmvis.runtime.classifier import Classifier
from edge_mtmvis.runtime.lessons import Lessons
from edge_mtmvis.runtime.teaching import MIN_WINDOWS, Lesson
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.model import Model
from edge_mtmvis.training.stage import learn_personal, personal_copy
from edge_mtmvis.wire.stage import Upload

KNOWN_SETS, NEW_SETS = ["ucihar", "ulift"], ["dsads", "wisdm"]
WAYS = ["teach", "update", "upload"]


class Wearer:
    """Each way of teaching, with no check, and then the answers on the `later` recordings."""

    def __init__(self, shared, later):
        self._shared, self._later = shared, later
        self._bundle = build_bundle(shared, formats=["tflite"])[0]
        self._device = Classifier(self._bundle, None, 1)
        self.before = answer_with_learner(shared, later)

    def teach(self, windows):
        nothing = Lessons.read(None, self._bundle.manifest)
        taught = nothing.taught(self._bundle.manifest, Lesson(windows, self._device, nothing.current).seen)
        return answer_with_bundle(Classifier(self._bundle, None, 1, taught.current), self._later)

    def _learn(self, stage):
        own = learn_personal(personal_copy(self._shared, ""), self._shared, stage)
        return answer_with_learner(own, self._later)

    def update(self, windows):
        return self._learn(Stage.of(windows, self._shared.network.features))

    def upload(self, windows):
        sent = Upload.decode(next(stages_of(self._device, windows)).encode())
        names, definition = [sent.labels[code] for code in sent.label], self._shared.network.descriptors
        return self._learn(Stage.of_descriptors(sent.descriptors, sent.present, names, "", definition))


def first_and_later_sessions(test):
    for code in np.unique(test.subject):
        person = test.select(test.subject == code)
        first = person.session == person.session[has_activity(person)].min()
        if has_activity(person)[~first].any():
            yield person.select(first & has_activity(person)), person.select(~first)


def known_activity(options, name):
    """`changes` has the points that each activity's recall moved, by what was taught, for each person."""
    accuracies = {way: [] for way in options.ways}
    changes = {way: defaultdict(list) for way in options.ways}
    for shared, test in fold_models(options, name, whole_set(options, name), 0, folds=UNTUNED_FOLDS):
        for first, later in first_and_later_sessions(test):
            wearer = Wearer(shared, later)
            truth, scored = wearer.before.truth, wearer.before.taught
            before = 100.0 * (wearer.before.label == truth)
            for code in np.unique(first.label):
                windows = first_seconds(first.select(first.label == code)).compacted()
                for way in options.ways if len(windows) >= MIN_WINDOWS else ():
                    after = 100.0 * (getattr(wearer, way)(windows).label == truth)
                    accuracies[way].append((before[scored].mean(), after[scored].mean()))
                    for other in set(truth[scored]) - set(windows.labels):
                        changes[way][windows.labels[0], other].append((after - before)[truth == other].mean())
    for way in options.ways:
        worst = min(changes[way], key=lambda pair: np.mean(changes[way][pair]))
        by_other = defaultdict(list)
        for (_, other), points in changes[way].items():
            by_other[other] += points
        before, after = np.mean(accuracies[way], axis=0).round(2)
        report(
            set=name,
            way=way,
            lessons=len(accuracies[way]),
            before=before,
            after=after,
            worst_other=round(0.0 - min(map(np.mean, by_other.values())), 2),
            worst_pair=round(0.0 - np.mean(changes[way][worst]), 2),
            pair=" on ".join(worst),
        )


def right(recognizer, later):
    answers = np.concatenate(
        [recognizer.classifier.run(b.windows(), b.present)["probabilities"] for b in later.batches()]
    )
    return np.array(recognizer.labels)[answers.argmax(axis=1)] == np.array(later.labels)[later.label]


def timed(call, *arguments, **options):
    start = time.process_time()
    call(*arguments, force=True, **options)
    return time.process_time() - start


def new_lessons(shared, unseen, held, folder):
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


def new_activity(options, name):
    rows, dataset = [], whole_set(options, name).compacted()
    for seed in range(options.seeds):
        held, folds = held_out_models(options, name, dataset, seed, UNTUNED_FOLDS)
        for models in folds:
            with tempfile.TemporaryDirectory() as folder:
                rows += new_lessons(*models, held, Path(folder))
    (recall, loss), (teach_s, update_s) = np.mean(rows, axis=0)[:2], np.median(rows, axis=0)[2:]
    times = {"teach_ms": round(1e3 * teach_s), "update_ms": round(1e3 * update_s)}
    report(set=name, lessons=len(rows), new_recall=round(recall, 1), old_loss=round(loss, 2), **times)


def main():
    options = parser(__doc__, KNOWN_SETS + NEW_SETS)
    options.add_argument("--ways", nargs="+", default=WAYS)
    options = options.parse_args()
    for name in options.sets:
        (known_activity if name in KNOWN_SETS else new_activity)(options, name)


if __name__ == "__main__":
    main()
