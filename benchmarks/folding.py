"""Whether `fold` helps newcomers, and what wrong wearers cost.

A quarter of the people train, half enrol, and the last quarter arrive. A wrong wearer's stage is forced.
"""

import math
from dataclasses import replace

import numpy as np

from benchmarks.common import data_sets, general_probabilities, parser, report, trained
from edge_mtmvis.evaluation.answers import answer_with_learner
from edge_mtmvis.evaluation.metrics import score
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.stage import fold_people, learn_personal, personal_copy

WINDOWS = 47
"""A minute of each activity."""
WRONG_SHARE = 0.2


def shuffled(labels, rng):
    """Every activity under another's name."""
    order = rng.permutation(len(labels))
    wrong = dict(zip(order, np.roll(order, 1), strict=True))
    return tuple(labels[wrong[code]] for code in range(len(labels)))


def swapped(labels, pair):
    return tuple({pair[0]: pair[1], pair[1]: pair[0]}.get(label, label) for label in labels)


def most_confused(shared, enrolled):
    """The pair that is hardest to notice being swapped."""
    counts = np.zeros((len(enrolled.labels),) * 2)
    np.add.at(counts, (enrolled.label, general_probabilities(shared, enrolled).argmax(axis=1)), 1)
    return [
        enrolled.labels[code]
        for code in np.unravel_index(np.triu(counts + counts.T, 1).argmax(), counts.shape)
    ]


def fleets(shared, enrolled, rng):
    """Each case's learners. The wrong wearers all swap the same pair, which does the most harm."""
    stages = []
    for person in np.unique(enrolled.subject):
        own = enrolled.select(enrolled.subject == person)
        minutes = own.select(np.concatenate([bout[:WINDOWS] for bout in own.bouts()]))
        stages.append(Stage.of(minutes, shared.network.features))

    def learned(stage, labels):
        return learn_personal(personal_copy(shared, ""), shared, replace(stage, labels=labels))

    honest, wrong = [learned(stage, stage.labels) for stage in stages], math.ceil(WRONG_SHARE * len(stages))
    any_pair, alike = rng.choice(enrolled.labels, 2, replace=False).tolist(), most_confused(shared, enrolled)
    yield "honest", honest
    yield "two honest", honest[:2]
    for case, relabel in {
        "shuffled": lambda labels: shuffled(labels, rng),
        "any pair": lambda labels: swapped(labels, any_pair),
        "alike pair": lambda labels: swapped(labels, alike),
    }.items():
        yield case, [learned(stage, relabel(stage.labels)) for stage in stages[:wrong]] + honest[wrong:]


def scores(learner, test):
    answers = answer_with_learner(learner, test)
    f1 = score(test.label, general_probabilities(learner, test)).macro_f1
    return {"label": round(100 * np.mean(answers.label == answers.truth), 2), "f1": f1}


def main():
    options = parser(__doc__, ["wisdm", "classyglass", "realworld"], seeds=1)
    options.add_argument("--turn", type=int, default=0, help="added to each person's quarter")
    options = options.parse_args()
    for name, dataset in data_sets(options):
        group = (dataset.subject + options.turn) % 4
        shared = trained(options, f"{name}-quarter{options.turn}", dataset.select(group == 1), 0)
        dataset = dataset.with_streams(shared.network.layout.streams)
        group = (dataset.subject + options.turn) % 4
        test = dataset.select(group == 0)
        report(set=name, case="trained", people=len(shared.subjects), **scores(shared, test))
        for case, people in fleets(shared, dataset.select(group > 1), np.random.default_rng(0)):
            fold = fold_people(shared, people, len(people))
            report(
                set=name,
                case=case,
                people=len(people),
                **scores(fold.learner or shared, test),
                published=fold.learner is not None,
                left_out=fold.left_out,
                trial_before=fold.accuracy_before,
                trial_after=fold.accuracy_after,
            )


if __name__ == "__main__":
    main()
