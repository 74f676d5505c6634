"""Four activities are held out, at random for each seed: are they unknown, and can 30 s teach one?"""

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.common import data_sets, fold_models, parser, report
from edge_mtmvis.choices import DEFAULT_UNKNOWN_RATE
from edge_mtmvis.evaluation.newcomer import first_seconds
from edge_mtmvis.training.examples import describe
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.stage import learn_personal, personal_copy

HELD_OUT = 4
TIGHT_RATE = 0.1


def held_out_models(options, name, dataset, seed, folds=range(4)):
    """The codes of the activities that are held out, and each fold's model and test windows."""
    held = np.random.default_rng(seed).choice(len(dataset.labels), HELD_OUT, replace=False)
    return held, list(fold_models(options, f"{name}-held-out", dataset, seed, without=held, folds=folds))


def detection(models, held, rate):
    """Each window alone, from the general model, on new people. Scores are relative to the threshold."""
    scores, novel = [], []
    for learner, test in models:
        examples = describe(test, learner.network.features)
        unknown = learner.answer(examples.as_general())[1]
        scores.append(unknown - learner.unknown_threshold(rate))
        novel.append(np.isin(test.label, held))
    scores, novel = np.concatenate(scores), np.concatenate(novel)
    return (
        100 * roc_auc_score(novel, scores),
        100 * np.mean(scores[novel] > 0),
        100 * np.mean(scores[~novel] > 0),
    )


def new_activity(models, held, seed):
    """Recall of a newly taught activity on a newcomer's later windows, and the loss on the old ones."""
    results = []
    for shared, unseen in models:
        person, features = unseen.select(unseen.subject == unseen.subject.min()), shared.network.features
        later = person.select(person.part(0.5, 1))
        tested, old, start = (
            describe(later, features),
            ~np.isin(later.label, held),
            personal_copy(shared, "new"),
        )
        before = start.probabilities_of(tested, later.labels).argmax(axis=1) == later.label
        for label in held:
            stage = Stage.of(first_seconds(person.select(person.label == label)), features)
            own = learn_personal(start, shared, stage, seed)
            after = own.probabilities_of(tested, later.labels).argmax(axis=1) == later.label
            results.append((after[later.label == label].mean(), before[old].mean() - after[old].mean()))
    return 100 * np.mean(results, axis=0)


def main():
    options = parser(__doc__, ["dsads", "wisdm"]).parse_args()
    for name, dataset in data_sets(options):
        rows = []
        for seed in range(options.seeds):
            held, models = held_out_models(options, name, dataset, seed)
            rows.append(
                [
                    *detection(models, held, DEFAULT_UNKNOWN_RATE),
                    *detection(models, held, TIGHT_RATE)[1:],
                    *new_activity(models, held, seed),
                ]
            )
            report(set=name, seed=seed, held_out=", ".join(dataset.labels[code] for code in held))
        figures = (
            "auroc",
            "caught",
            "known_rejected",
            "tight_caught",
            "tight_rejected",
            "new_recall",
            "old_loss",
        )
        report(set=name, **dict(zip(figures, np.transpose(rows).tolist(), strict=True)))


if __name__ == "__main__":
    main()
