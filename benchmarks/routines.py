"""AROMA's comparison: each method names the routine of every stretch of up to 24 windows.

It leaves one subject out. In Huynh's set, as `datasets get` writes it, each day is a subject.
"""

from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.preprocessing import StandardScaler

from benchmarks.common import parser, report
from benchmarks.peers import forest
from benchmarks.peers.dcnn import DCNN
from benchmarks.peers.deepconvlstm import DeepConvLSTM
from benchmarks.peers.training import BATCH, STEPS_A_CHECK, train_peer
from edge_mtmvis.recordings.loading import load_dataset
from edge_mtmvis.signals.windows import UNLABELLED
from edge_mtmvis.training.fit import fit
from edge_mtmvis.training.kinds.aroma import LENGTH, AromaTrainer

WORDS, TOPICS = 40, 10


def stretches(dataset):
    """The positions of each stretch that has one routine and is at least a third as long as it may be."""
    parts = (run[low : low + LENGTH] for run in dataset.runs() for low in range(0, len(run), LENGTH))
    pure = (rows for rows in parts if len(set(dataset.routine[rows])) == 1 and 3 * len(rows) >= LENGTH)
    return [rows for rows in pure if dataset.routine[rows[0]] != UNLABELLED]


def aroma(training, test, seed, joint=True):
    """What a device says at the end of the stretch."""
    learner = fit(training, "aroma", seed, trainer=AromaTrainer(joint))
    answers = learner.trainer.run(learner, test)["routine"]
    return [answers[rows[-1]].argmax() for rows in stretches(test)]


def voting(build, training, test, seed, every=1):
    """A network learns each window's routine until it stops improving, and a stretch's windows vote.

    To save time, it may be given the means of `every` samples.
    """

    def windows(dataset):
        signal = dataset.windows()[..., : dataset.layout.window_samples // every * every]
        return signal.reshape(*signal.shape[:3], -1, every).mean(-1)

    found = stretches(training)
    parts = ([rows for n, rows in enumerate(found) if (n % 8 == 0) == held] for held in (False, True))
    pairs = [(windows(part), part.routine) for part in (training.select(np.concatenate(p)) for p in parts)]
    epoch = min(len(pairs[0][1]) // BATCH + 1, STEPS_A_CHECK)
    curve = train_peer(build, *pairs, windows(test), len(test.routines), seed, 1e-3, epoch)
    answers = curve.answers[curve.validation.argmax()]
    return [np.bincount(answers[rows]).argmax() for rows in stretches(test)]


def topic_model(training, test, seed):
    """After Huynh et al.: windows are words, stretches are documents, and topics tell the routine."""
    scaler = StandardScaler().fit(known := forest.features(training))
    vocabulary = KMeans(WORDS, random_state=seed).fit(scaler.transform(known))

    def documents(dataset):
        words = vocabulary.predict(scaler.transform(forest.features(dataset)))
        return [np.bincount(words[rows], minlength=WORDS) for rows in stretches(dataset)]

    topics = LatentDirichletAllocation(TOPICS, max_iter=30, random_state=seed)
    truth = [training.routine[rows[0]] for rows in stretches(training)]
    model = LogisticRegression(C=10, class_weight="balanced").fit(
        topics.fit_transform(documents(training)), truth
    )
    return model.predict(topics.transform(documents(test)))


def main():
    methods = {
        "aroma": aroma,
        "single-task": partial(aroma, joint=False),
        "topic-model": topic_model,
        "dcnn": partial(voting, DCNN),
        "deepconvlstm": partial(voting, DeepConvLSTM),
    }
    options = parser(__doc__, ["cooking"])
    options.add_argument("--methods", nargs="+", choices=methods, default=list(methods))
    options.add_argument("--every", type=int, default=1, help="samples to average for DCNN and DeepConvLSTM")
    options = options.parse_args()
    methods |= {name: partial(methods[name], every=options.every) for name in ("dcnn", "deepconvlstm")}
    for name in options.sets:
        dataset = load_dataset(options.data / name, keep_unlabelled=True)
        group = dataset.subject
        folds = [(dataset.select(group != g), dataset.select(group == g)) for g in np.unique(group)]
        truth = [test.routine[rows[0]] for _, test in folds for rows in stretches(test)]
        for method in options.methods:
            seeds = ([methods[method](*fold, seed) for fold in folds] for seed in range(options.seeds))
            f1 = [100 * f1_score(truth, np.concatenate(answers), average="macro") for answers in seeds]
            report(set=name, method=method, stretches=len(truth), macro_f1=f1)


if __name__ == "__main__":
    main()
