"""How often a newcomer's first stage is refused, with wrong labels and with right ones.

Two activities are *clearly different* if, on new people, `best` gives neither's name to 2% of the other's
windows. A stage is *clearly an activity* if `best` gives 90% of its windows their true name.
The second fold is left out, because the check's constants were chosen on its people.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from benchmarks.common import (
    UNTUNED_FOLDS,
    fold_models,
    general_probabilities,
    parser,
    report,
    trained,
    whole_set,
)
from benchmarks.real_days import PHONE_SETS, phone_set
from benchmarks.unknown import held_out_models
from edge_mtmvis.evaluation.answers import has_activity
from edge_mtmvis.evaluation.newcomer import first_seconds
from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.training.background import far_from_labels
from edge_mtmvis.training.checks import refusal
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.stage import personal_copy

CONFUSED, CLEAR = 0.02, 0.9
WRONG_NAMES = 3
"""For each stage, drawn from the activities that are clearly different."""
FEWEST_WINDOWS = 8
SETS = ["dsads", "wisdm", "classyglass", "ucihar", "ulift", "another set"]
HELD_OUT_SETS = ["dsads", "wisdm"]


def clearly_different(models):
    """[activities, activities], in the dataset's codes."""
    size = len(models[0][1].labels)
    counts = np.zeros((size, size))
    for learner, test in models:
        test = test.select(has_activity(test))
        np.add.at(counts, (test.label, general_probabilities(learner, test).argmax(axis=1)), 1)
    confused = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return np.maximum(confused, confused.T) < CONFUSED


def lessons_of(person):
    """The first 30 s of each activity."""
    for code in np.unique(person.label[has_activity(person)]):
        windows = first_seconds(person.select(person.label == code))
        if len(windows) >= FEWEST_WINDOWS:
            yield code, windows


def respelled(name, rng):
    """With another ending, a letter left out, or a number added."""
    other_ending = name.removesuffix("ing") if name.endswith("ing") else f"{name}s".replace("ss", "s")
    place = rng.integers(1, len(name))
    spellings = [other_ending, name[:place] + name[place + 1 :], f"{name} 2"]
    return str(rng.choice([spelling for spelling in spellings if spelling != name]))


class Tally:
    """For each kind of stage, whether each one was refused."""

    def __init__(self):
        self.refused, self.named_rightly = defaultdict(list), []

    def offer(self, kind, shared, stage, label=None):
        stage_sent = replace(stage, labels=(label,)) if label else stage
        found = refusal(personal_copy(shared, ""), shared, stage_sent)
        self.refused[kind].append(found is not None)
        if found and kind == "other_name":
            self.named_rightly.append(found.takes_over == stage.labels[0])

    def report(self, name):
        counts = {kind: f"{sum(found)}/{len(found)}" for kind, found in self.refused.items()}
        named = {"named_rightly": round(100 * np.mean(self.named_rightly), 1)} if self.named_rightly else {}
        report(set=name, **counts, **named)


def people_of(models):
    for shared, test in models:
        for code in np.unique(test.subject):
            yield shared, test.select(test.subject == code)


def right_name(tally, shared, windows):
    """Returns the stage, and the share of its windows that the model names rightly."""
    stage = Stage.of(windows, shared.network.features)
    share = np.mean(general_probabilities(shared, windows).argmax(axis=1) == windows.label)
    tally.offer("right", shared, stage)
    if share < 0.5:
        tally.offer("correction", shared, stage)
    return stage, share


def known_activities(tally, models):
    different, rng = clearly_different(models), np.random.default_rng(0)
    for shared, person in people_of(models):
        features, lessons = shared.network.features, list(lessons_of(person))
        for code, windows in lessons:
            stage, share = right_name(tally, shared, windows)
            for other in rng.permutation(np.flatnonzero(different[code]))[:WRONG_NAMES]:
                tally.offer("other_name", shared, stage, person.labels[other])
            tally.offer("respelled", shared, stage, respelled(person.labels[code], rng))
            tally.offer("unrelated_name", shared, stage, "something else")
            if share >= CLEAR:
                tally.offer("wrong_unknown", shared, stage, UNKNOWN)
        everything = np.isin(person.row, np.concatenate([windows.row for _, windows in lessons]))
        tally.offer("all_at_once", shared, Stage.of(person.select(everything), features))


def rest_as_unknown(tally, models):
    for shared, person in people_of(models):
        rest = first_seconds(person.select(far_from_labels(person, bare_recordings=False)))
        called = replace(rest, labels=(UNKNOWN,), label=np.zeros(len(rest), np.int64))
        tally.offer("right_unknown", shared, Stage.of(called, shared.network.features))


def new_activities(tally, held, models):
    for shared, person in people_of(models):
        for code, windows in lessons_of(person):
            if code in held:
                tally.offer("new_activity", shared, Stage.of(windows, shared.network.features))


def another_set(options):
    """Right stages for a model that was trained on a phone that is worn elsewhere."""
    tally = Tally()
    for source in PHONE_SETS:
        training = phone_set(options, source)
        shared = trained(options, f"{source}-phone", training, 0)
        for target in sorted(PHONE_SETS.keys() - {source}):
            for _, person in people_of([(shared, phone_set(options, target, training.layout))]):
                for _, windows in lessons_of(person):
                    right_name(tally, shared, windows)
    tally.report("another set")


def main():
    options = parser(__doc__, SETS).parse_args()
    for name in options.sets:
        if name == "another set":
            another_set(options)
            continue
        tally, dataset = Tally(), whole_set(options, name)
        models = list(fold_models(options, name, dataset, 0, folds=UNTUNED_FOLDS))
        known_activities(tally, models)
        if name == "ulift":
            rest_as_unknown(tally, models)
        for seed in range(options.seeds) if name in HELD_OUT_SETS else ():
            new_activities(tally, *held_out_models(options, name, dataset.compacted(), seed, UNTUNED_FOLDS))
        tally.report(name)


if __name__ == "__main__":
    main()
