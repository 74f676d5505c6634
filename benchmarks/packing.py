"""AROMA's comparison on openpack: each method names the routine of every window, from it and its past.

Its routines last 3 to 12 s, so there are no long stretches to name. Each quarter is held out in turn.
Settings were chosen on the first quarter alone, so the other three are also scored by themselves.
"""

from collections import defaultdict
from functools import partial
from itertools import product

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.common import QUARTERS, parser, quarter_of, report
from benchmarks.peers import forest
from benchmarks.peers.dcnn import DCNN
from benchmarks.peers.deepconvlstm import DeepConvLSTM
from benchmarks.peers.training import BATCH, train_peer
from edge_mtmvis.bundle.manifest import NEVER, FilterSettings
from edge_mtmvis.evaluation.answers import sharing_samples
from edge_mtmvis.networks.descriptors import descriptors_of
from edge_mtmvis.recordings.loading import load_dataset
from edge_mtmvis.runtime.filter import LabelFilter
from edge_mtmvis.signals.windows import UNLABELLED
from edge_mtmvis.training.fit import fit
from edge_mtmvis.training.kinds.aroma import AromaTrainer

SWITCH_CHANCES = (1.0, 0.5, 0.2, 0.04)
"""The filters that each method may choose from. The first is none."""
_STEPS_A_CHECK = 30


def known(dataset):
    return dataset.select(dataset.routine != UNLABELLED)


def aroma(training, test, seed, joint=True):
    learner = fit(training, "aroma", seed, trainer=AromaTrainer(joint))
    return learner.trainer.run(learner, test)["routine"]


def _linear(features, routines, tested, count, strength):
    model = make_pipeline(
        StandardScaler(), LogisticRegression(C=strength, class_weight="balanced", max_iter=500)
    )
    chances = np.zeros((len(tested), count))
    chances[:, np.unique(routines)] = model.fit(features, routines).predict_proba(tested)
    return chances


def linear(training, test, seed, strength):
    describe, training = descriptors_of(2, training.layout), known(training)
    features, tested = (describe(torch.from_numpy(d.windows())).flatten(1).numpy() for d in (training, test))
    return _linear(features, training.routine, tested, len(test.routines), strength)


def topic_model(training, test, seed, words, past):
    """After Huynh et al.: windows are words, the last few are a document, and topics tell the routine."""
    scaler = StandardScaler().fit(features := forest.features(training))
    vocabulary = KMeans(words, random_state=seed).fit(scaler.transform(features))

    def documents(dataset):
        counts = np.eye(words)[vocabulary.predict(scaler.transform(forest.features(dataset)))]
        return np.array([counts[max(row + 1 - past, 0) : row + 1].sum(0) for row in range(len(counts))])

    topics, has_truth = (
        LatentDirichletAllocation(words // 2, random_state=seed),
        training.routine != UNLABELLED,
    )
    found = topics.fit_transform(documents(training))[has_truth]
    return _linear(
        found, training.routine[has_truth], topics.transform(documents(test)), len(test.routines), 1
    )


def network(build, training, test, seed):
    """It learns each window's routine until it stops improving on every eighth run of ten windows."""
    training = known(training)
    held = np.arange(len(training)) // 10 % 8 == 0
    pairs = [(part.windows(), part.routine) for part in map(training.select, (~held, held))]
    count = len(test.routines)
    curve = train_peer(
        build, *pairs, test.windows(), count, seed, 1e-3, max(len(training) // BATCH, _STEPS_A_CHECK)
    )
    return 0.9 * np.eye(count)[curve.answers[curve.validation.argmax()]] + 0.1 / count


def filtered(chances, switch_chance):
    """Each window's routine, by the filter that gives `label`."""
    settings = FilterSettings.for_distances(1).model_copy(update={"switch_chance": switch_chance})
    rule, belief, answers = LabelFilter(range(chances.shape[1]), settings, NEVER), None, []
    for row in chances.tolist():
        belief = rule.step(belief, row, 0)
        answers.append(np.argmax(belief))
    return np.array(answers)


def f1(tests, chances, switch_chance):
    truth = np.concatenate([test.routine for test in tests])
    answers = np.concatenate([filtered(each, switch_chance) for each in chances])
    scored = truth != UNLABELLED
    return 100 * f1_score(truth[scored], answers[scored], labels=np.unique(truth[scored]), average="macro")


METHODS = {
    "aroma": [aroma],
    "single-task": [partial(aroma, joint=False)],
    "linear": [partial(linear, strength=strength) for strength in (0.01, 0.1, 1)],
    "topic-model": [
        partial(topic_model, words=words, past=past) for words, past in product((40, 80), (1, 3))
    ],
    "dcnn": [partial(network, DCNN)],
    "deepconvlstm": [partial(network, DeepConvLSTM)],
}
"""Each one's candidates."""


def main():
    options = parser(__doc__, ["openpack"])
    options.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    options = options.parse_args()
    for name, method in product(options.sets, options.methods):
        dataset = load_dataset(options.data / name, keep_unlabelled=True)
        tested = [quarter_of(dataset) == quarter for quarter in range(QUARTERS)]
        splits = [(dataset.select(~sharing_samples(dataset, rows)), dataset.select(rows)) for rows in tested]
        tests, columns = [test for _, test in splits], defaultdict(list)
        tried = {candidate: candidate(*splits[0], 0) for candidate in METHODS[method]}
        best, chance = max(
            product(tried, SWITCH_CHANCES), key=lambda pair: f1(tests[:1], [tried[pair[0]]], pair[1])
        )
        for seed in range(options.seeds):
            chances = [best(*splits[0], seed) if seed else tried[best], *(best(*s, seed) for s in splits[1:])]
            columns["macro_f1"].append(f1(tests, chances, chance))
            columns["unfiltered_f1"].append(f1(tests, chances, 1))
            columns["untuned_f1"].append(f1(tests[1:], chances[1:], chance))
        report(set=name, method=method, windows=len(known(dataset)), switch_chance=chance, **columns)


if __name__ == "__main__":
    main()
