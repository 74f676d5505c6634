"""The neural peers on new people, with our windows and folds, and `compact` in a race with TinierHAR.

A peer is validated on the last tenth of each training bout, so it keeps every training person.
"""

import time
from itertools import product

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.common import LEARNING_SETS, data_sets, general_probabilities, parser, report
from benchmarks.peers.convert import PEERS
from benchmarks.peers.deepconvlstm import MixedPrecisionDeepConvLSTM
from benchmarks.peers.training import STEPS_A_CHECK, Curve, seconds_a_step, train_peer
from edge_mtmvis.evaluation.splits import by_people
from edge_mtmvis.training.fit import fit

SCHEDULES = 25, 50, 100, 200, 400, 800, 1600
# Each peer's network and learning rate.
TRAINED = {name: (build, 3e-3) for name, build in PEERS.items()}
TRAINED["deepconvlstm"] = MixedPrecisionDeepConvLSTM, 1e-3


def curve_of(options, name, training, test, peer, seed):
    """One fold's curve, or its earlier result. `name` says which set and fold."""
    path = options.cache and options.cache / f"{name}-{peer}-seed{seed}.npz"
    if path and path.exists():
        return Curve(*map(np.load(path).get, Curve._fields))
    parts = (training.select(training.part(*share)) for share in ((0, 0.9), (0.9, 1)))
    pairs = [(part.windows(), part.label) for part in parts]
    build, learning_rate = TRAINED[peer]
    curve = train_peer(build, *pairs, test.windows(), len(test.labels), seed, learning_rate)
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, **curve._asdict())
    return curve


def at(found, checks):
    """The pooled F1, and the mean steps of a fold, at one check of each fold."""
    truth = np.concatenate([labels for _, labels in found])
    answers = np.concatenate([curve.answers[i] for (curve, _), i in zip(found, checks, strict=True)])
    return macro_f1(truth, answers), STEPS_A_CHECK * (float(np.mean(checks)) + 1)


def macro_f1(truth, answers):
    return round(100 * f1_score(truth, answers, average="macro"), 2)


def race(dataset, seed, goal):
    """The shortest schedule on which `compact` reaches an F1. Descriptors, memory and Fisher values count."""
    for steps in SCHEDULES:
        truth, answers, seconds = [], [], []
        for training, test in by_people(dataset):
            start = time.process_time()
            learner = fit(training, seed=seed, steps=steps)
            seconds.append(time.process_time() - start)
            truth.append(test.label)
            answers.append(general_probabilities(learner, test).argmax(axis=1))
        if (f1 := macro_f1(np.concatenate(truth), np.concatenate(answers))) >= goal:
            break
    return {"compact_steps": steps, "compact_f1": f1, "compact_seconds": round(np.mean(seconds), 2)}


def main():
    options = parser(__doc__, [*LEARNING_SETS, "ucihar"], seeds=1)
    options.add_argument("--peers", nargs="+", choices=TRAINED, default=TRAINED)
    options = options.parse_args()
    for name, dataset in data_sets(options):
        for peer, seed in product(options.peers, range(options.seeds)):
            found = [
                (curve_of(options, f"{name}-fold{fold}", training, test, peer, seed), test.label)
                for fold, (training, test) in enumerate(by_people(dataset))
            ]
            f1, steps = at(found, [curve.validation.argmax() for curve, _ in found])
            # In the peer's favour: the moment at which it happened to do best on the test people.
            lengths = np.array([len(curve.answers) for curve, _ in found])
            peaks = [at(found, np.minimum(i, lengths - 1)) for i in range(lengths.max())]
            peak_f1, peak_steps = max(peaks, key=lambda peak: peak[0])
            row = {"macro_f1": f1, "steps": steps, "peak_f1": peak_f1, "peak_steps": peak_steps}
            if peer == "tinierhar":
                row["peak_seconds"] = round(peak_steps * seconds_a_step(PEERS[peer], dataset), 1)
                row |= race(dataset, seed, peak_f1)
            report(set=name, model=peer, seed=seed, **row)


if __name__ == "__main__":
    main()
