"""Whether `fold` helps newcomers. A quarter of the people train, half enrol, and the last quarter arrive."""

import numpy as np

from benchmarks.common import data_sets, general_probabilities, parser, report, trained
from edge_mtmvis.evaluation.metrics import score
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.stage import fold_people, learn_personal, personal_copy

WINDOWS = 47
"""A minute of each activity."""


def main():
    options = parser(__doc__, ["wisdm", "classyglass", "realworld"], seeds=1).parse_args()
    for name, dataset in data_sets(options):
        group = dataset.subject % 4
        shared, test = (
            trained(options, f"{name}-quarter", dataset.select(group == 1), 0),
            dataset.select(group == 0),
        )
        people = []
        for person in np.unique(dataset.subject[group > 1]):
            own = dataset.select(dataset.subject == person)
            stage = Stage.of(
                own.select(np.concatenate([b[:WINDOWS] for b in own.bouts()])), shared.network.features
            )
            people.append(learn_personal(personal_copy(shared, ""), shared, stage))
        before, after = (
            score(test.label, general_probabilities(learner, test)).macro_f1
            for learner in (shared, fold_people(shared, people, len(people)))
        )
        report(set=name, trained_on=len(shared.subjects), enrolled=len(people), before=before, after=after)


if __name__ == "__main__":
    main()
