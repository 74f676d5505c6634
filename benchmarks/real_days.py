"""What a wearer gets from `label`: as a new person, on another day, and with a model from another set."""

from dataclasses import replace

import numpy as np
import torch
from sklearn.metrics import f1_score

from benchmarks.common import fold_models, parser, report, trained, whole_set
from edge_mtmvis.choices import DEFAULT_WINDOW_S
from edge_mtmvis.evaluation.answers import answer_with_learner
from edge_mtmvis.evaluation.events import score_episodes, stretches_of
from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.recordings.cutting import cut_recordings
from edge_mtmvis.recordings.layouts import choose_layout
from edge_mtmvis.recordings.loading import read_all
from edge_mtmvis.signals.windows import UNLABELLED
from edge_mtmvis.training.augment import turn
from edge_mtmvis.training.background import far_from_labels
from edge_mtmvis.training.optimise import reproducibly

NEW_PEOPLE = ["dsads", "wisdm", "classyglass", "realworld", "ucihar", "ulift", "barbell", "pocket8"]
PIECE_S = (10, 90)


PHONE_SETS = {"wisdm": "phone", "pocket8": "phone", "ucihar": "waist"}
SHARED_ACTIVITIES = {"walking", "stairs", "sitting", "standing"}


def f1(truth, answers):
    return 100 * f1_score(truth, answers, labels=np.unique(truth), average="macro")


def scores(parts):
    """Pooled over the parts' taught windows."""
    truth, label, best, confidence, taught = (
        np.concatenate([getattr(answers, name) for answers in parts])
        for name in ("truth", "label", "best", "confidence", "taught")
    )
    near = taught & (np.abs(confidence - 0.9) <= 0.05)
    rest = np.concatenate([far_from_labels(answers.dataset, bare_recordings=True) for answers in parts])
    return {
        "best_f1": f1(truth[taught], best[taught]),
        "label_f1": f1(truth[taught], label[taught]),
        "best": 100 * np.mean((best == truth)[taught]),
        "label": 100 * np.mean((label == truth)[taught]),
        "unknown": 100 * np.mean(label[taught] == UNKNOWN),
        "near_0_9": near.sum(),
        "near_0_9_right": (label == truth)[near].sum(),
        **({"rest_unknown": 100 * np.mean(label[rest] == UNKNOWN)} if rest.any() else {}),
        **({"unlabelled_unknown": 100 * np.mean(label[truth == ""] == UNKNOWN)} if rest.any() else {}),
    }


def turned(test, seed):
    """The labelled windows, with every device turned at random in each."""
    test = test.select(test.label != UNLABELLED)
    with reproducibly(seed):
        signal = turn(torch.from_numpy(test.windows()), test.layout, 0, test.layout.views)
    return replace(test, signal=signal.numpy(), row=np.arange(len(test)))


def spliced(test, seed):
    """Each person's bouts, cut into pieces and shuffled, so that delay costs as it does in a real day."""
    test, rng, pieces = test.select(test.label != UNLABELLED), np.random.default_rng(seed), []
    for bout in test.bouts():
        while len(bout):
            windows = round(np.exp(rng.uniform(*np.log(PIECE_S))) * 1e6 / test.layout.hop_us)
            pieces.append(bout[:windows])
            bout = bout[windows:]
    rows = np.concatenate([pieces[place] for place in rng.permutation(len(pieces))])
    days = test.select(rows[np.argsort(test.subject[rows], kind="stable")])
    return replace(days, recording=days.subject, index=np.arange(len(days)))


def new_people(options, name, dataset, seed):
    models = list(fold_models(options, name, dataset, seed))
    recorded = [answer_with_learner(learner, test) for learner, test in models]
    any_way, days = (
        scores([answer_with_learner(learner, changed(test, seed)) for learner, test in models])
        for changed in (turned, spliced)
    )
    found = scores(recorded) | {"turned_f1": any_way["best_f1"], "spliced_f1": days["label_f1"]}
    if name == "ulift":
        sets = score_episodes([stretch for answers in recorded for stretch in stretches_of(answers)])
        close = sets.close_overlap
        found |= {"episode_f1": close.f1, "episodes": close.found + close.false, "sets": close.true_intervals}
    return found


def last_days(dataset):
    """Each person's last day that repeats an activity, with only such activities, and their earlier days."""
    for person in np.unique(dataset.subject):
        own = dataset.select(dataset.subject == person)
        for day in np.unique(own.session)[::-1]:
            earlier, last = own.select(own.session < day), own.select(own.session == day)
            taught = np.isin(last.label, earlier.label[earlier.label >= 0])
            if taught.any():
                yield dataset.subjects[person], earlier, last.select(taught | (last.label < 0))
                break


def another_day(options, name, dataset, seed):
    """Each person's own model. `estimate_error` is how far the estimate of `train` is from their score."""
    parts, errors = [], []
    for person, earlier, last in last_days(dataset):
        learner = trained(options, f"{name}-{person}-days", earlier, seed)
        parts.append(answer_with_learner(learner, last))
        errors.append(learner.findings.estimate.accuracy - scores(parts[-1:])["label"])
    return scores(parts) | {"estimate_error": np.mean(np.abs(errors)), "estimate_bias": np.mean(errors)}


def phone_set(options, name, layout=None):
    """A phone's acc and gyro, with the activities that all three sets have, and all stairs as one."""
    recordings = read_all(options.data / name)
    for recording in recordings:
        own = {
            sensor: track for (view, sensor), track in recording.tracks.items() if view == PHONE_SETS[name]
        }
        recording.tracks = {("phone", sensor): track for sensor, track in own.items()}
        recording.labels = ["stairs" if "stairs" in label else label for label in recording.labels]
    recordings = [recording for recording in recordings if recording.tracks]
    layout = layout or choose_layout(recordings, DEFAULT_WINDOW_S, "position")
    dataset = cut_recordings(recordings, layout, keep_unlabelled=True)
    others = [code for code, label in enumerate(dataset.labels) if label not in SHARED_ACTIVITIES]
    return dataset.select(~np.isin(dataset.label, others))


def another_set(options):
    rows = [[] for _ in range(options.seeds)]
    for source in PHONE_SETS:
        training = phone_set(options, source)
        learners = [trained(options, f"{source}-phone", training, seed) for seed in range(options.seeds)]
        for target in sorted(PHONE_SETS.keys() - {source}):
            test = phone_set(options, target, training.layout)
            found = [scores([answer_with_learner(learner, test)]) for learner in learners]
            found = [{key: row[key] for key in ("best", "label", "unknown")} for row in found]
            summarise(found, case="another set", set=f"{source} to {target}")
            for of_seed, row in zip(rows, found, strict=True):
                of_seed.append(row)
    means = [{key: np.mean([row[key] for row in of_seed]) for key in of_seed[0]} for of_seed in rows]
    summarise(means, case="another set", set="mean")


def summarise(rows, **names):
    report(**names, **{key: [row[key] for row in rows] for key in rows[0]})


def main():
    options = parser(__doc__, NEW_PEOPLE)
    options.add_argument("--cases", nargs="+", default=["new people", "another day", "another set"])
    options = options.parse_args()
    seeds = range(options.seeds)
    if "another set" in options.cases:
        another_set(options)
    for name in options.sets if options.cases != ["another set"] else ():
        dataset = whole_set(options, name)
        if "new people" in options.cases:
            summarise(
                [new_people(options, name, dataset, seed) for seed in seeds], case="new people", set=name
            )
        if "another day" in options.cases and "column" in dataset.session_kinds:
            summarise(
                [another_day(options, name, dataset, seed) for seed in seeds], case="another day", set=name
            )


if __name__ == "__main__":
    main()
