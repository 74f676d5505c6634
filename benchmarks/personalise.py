"""The personalise protocol, and how often a stage is refused with right and with swapped labels."""

import numpy as np

from benchmarks.common import LEARNING_SETS, data_sets, fold_models, parser, report
from edge_mtmvis.evaluation.newcomer import first_seconds
from edge_mtmvis.evaluation.personalise import personalise
from edge_mtmvis.training.checks import refusal
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.stage import learn_personal, personal_copy


def refusals(shared, unseen):
    """Teach every activity, then offer the next 30 s of each under its own label and under another."""
    person = unseen.select(unseen.subject == unseen.subject.min())
    own, features = personal_copy(shared, "newcomer"), shared.network.features
    early, late = (person.select(person.part(*half)) for half in ((0, 0.5), (0.5, 1)))

    def stage(windows, label):
        return Stage.of(first_seconds(windows.select(windows.label == label)), features)

    labels, right, swapped = np.unique(person.label), [], []
    for label in labels:
        right.append(bool(refusal(own, shared, stage(early, label))))
        own = learn_personal(own, shared, stage(early, label))
    for label, other in zip(labels, np.roll(labels, len(labels) // 2), strict=True):
        again = stage(late, label)
        right.append(bool(refusal(own, shared, again)))
        swapped.append(
            bool(
                refusal(
                    own,
                    shared,
                    Stage(again.examples, (person.labels[other],), again.subjects, again.held_back),
                )
            )
        )
    return right, swapped


def main():
    options = parser(__doc__, [*LEARNING_SETS, "ucihar"]).parse_args()
    for name, dataset in data_sets(options):
        runs = [list(fold_models(options, name, dataset, seed)) for seed in range(options.seeds)]
        reports = [personalise(models, seed) for seed, models in enumerate(runs)]
        for setting in ("same_recording", "next_recording"):
            if all(outcomes := [getattr(each, setting) for each in reports]):
                figures = ("accuracy_before", "accuracy_after", "error_removed", "untaught", "forgetting")
                report(set=name, tested_on=setting, **{f: [getattr(o, f) for o in outcomes] for f in figures})
        right, swapped = (
            np.concatenate(found) for found in zip(*(refusals(*m) for m in runs[0]), strict=True)
        )
        report(
            set=name,
            right_refused=f"{right.sum()}/{len(right)}",
            swapped_refused=f"{swapped.sum()}/{len(swapped)}",
        )


if __name__ == "__main__":
    main()
