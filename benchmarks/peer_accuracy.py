"""The neural peers on new people, with our windows and folds, and the time that training takes.

A peer is validated on the last tenth of each training bout, so it keeps every training person.
"""

import time

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.common import LEARNING_SETS, data_sets, parser, report
from benchmarks.peers.convert import PEERS
from benchmarks.peers.training import Curve, train_peer
from edge_mtmvis.evaluation.new_people import folds, general_probabilities
from edge_mtmvis.training.fit import fit

SHORT_STEPS = 300
"""The fewest that `train` takes by itself."""


def curves(options, name, dataset, peer, seed):
    for fold, (training, test) in enumerate(folds(dataset)):
        path = options.cache and options.cache / f"{name}-fold{fold}-{peer}-seed{seed}.npz"
        if path and path.exists():
            yield Curve(**np.load(path)), test.label
            continue
        parts = (training.select(training.part(*share)) for share in ((0, 0.9), (0.9, 1)))
        pairs = [(part.windows(), part.label) for part in parts]
        curve = train_peer(PEERS[peer], *pairs, test.windows(), len(dataset.labels), seed)
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(path, **curve._asdict())
        yield curve, test.label


def at(found, checks):
    """The pooled F1, and the mean seconds of a fold, at one check of each fold."""
    truth = np.concatenate([labels for _, labels in found])
    answers = np.concatenate([curve.answers[i] for (curve, _), i in zip(found, checks, strict=True)])
    seconds = np.mean([curve.seconds[i] for (curve, _), i in zip(found, checks, strict=True)])
    return round(100 * f1_score(truth, answers, average="macro"), 2), round(seconds, 1)


def briefly(dataset, seed):
    """`compact` on a short schedule, with its descriptors, memory and Fisher values counted in its time."""
    for training, test in folds(dataset):
        start = time.process_time()
        learner = fit(training, seed=seed, steps=SHORT_STEPS)
        seconds, answers = time.process_time() - start, general_probabilities(learner, test).argmax(axis=1)
        yield Curve([seconds], None, [answers]), test.label


def main():
    options = parser(__doc__, [*LEARNING_SETS, "ucihar"], seeds=1)
    options.add_argument("--peers", nargs="+", choices=["compact", *PEERS], default=["compact", *PEERS])
    options = options.parse_args()
    for name, dataset in data_sets(options):
        for peer in options.peers:
            for seed in range(options.seeds):
                if peer == "compact":
                    f1, seconds = at(found := list(briefly(dataset, seed)), [0] * len(found))
                    report(
                        set=name,
                        model=f"compact, {SHORT_STEPS} steps",
                        seed=seed,
                        macro_f1=f1,
                        seconds=seconds,
                    )
                    continue
                found = list(curves(options, name, dataset, peer, seed))
                f1, seconds = at(found, [curve.validation.argmax() for curve, _ in found])
                # In the peer's favour: the moment at which it happened to do best on the test people.
                lengths = np.array([len(curve.seconds) for curve, _ in found])
                peaks = [at(found, np.minimum(i, lengths - 1)) for i in range(lengths.max())]
                peak_f1, peak_seconds = max(peaks, key=lambda peak: peak[0])
                report(
                    set=name,
                    model=peer,
                    seed=seed,
                    macro_f1=f1,
                    seconds=seconds,
                    peak_f1=peak_f1,
                    peak_seconds=peak_seconds,
                )


if __name__ == "__main__":
    main()
