"""The fuzzy c-means paper's five folds of windows, with and without adaptive skipping, beside scikit-fuzzy.

Each method clusters every activity's descriptors from the same start, and a PNN on its centres labels the
rest. Overlapping windows land on both sides, as in the paper, so only the differences mean anything.
"""

import time
from collections import defaultdict
from functools import partial

import numpy as np
import torch
from scipy.spatial.distance import cdist
from skfuzzy import cmeans
from sklearn.model_selection import KFold

from benchmarks.common import data_sets, parser, report
from edge_mtmvis.evaluation.held_out import evaluate_new_people
from edge_mtmvis.evaluation.runner import Runner
from edge_mtmvis.networks.descriptors.first import FirstDescriptors
from edge_mtmvis.networks.pnn import Pnn
from edge_mtmvis.prototypes.fuzzy import FUZZIFIER, fuzzy_c_means
from edge_mtmvis.prototypes.memory import MAX_PROTOTYPES
from edge_mtmvis.training.examples import describe
from edge_mtmvis.training.optimise import reproducibly
from edge_mtmvis.training.train import Settings


def memberships(points, centres):
    squares = cdist(points, centres, "sqeuclidean") + 1e-9
    closeness = (squares.min(axis=1, keepdims=True) / squares) ** (1 / (FUZZIFIER - 1))
    return closeness / closeness.sum(axis=1, keepdims=True), squares


def objective(points, centres):
    shares, squares = memberships(points, centres)
    return float((shares**FUZZIFIER * squares).sum())


def ours(points, start, skipping):
    weights, began = np.ones(len(points), np.float32), time.process_time()
    return fuzzy_c_means(points, weights, start, skipping=skipping).centres, time.process_time() - began


def theirs(points, start):
    """Stopped at the first iteration that is as good as ours, which is as early as it fairly can be."""
    run = partial(cmeans, points.T, len(start), FUZZIFIER, 0, init=memberships(points, start)[0].T)
    goal = objective(points, ours(points, start, skipping=True)[0])
    reached = np.flatnonzero(run(maxiter=60)[4] <= goal)
    began = time.process_time()
    return run(maxiter=max(reached[0], 1) if len(reached) else 60)[0], time.process_time() - began


def five_folds(dataset):
    methods = {"skipping": partial(ours, skipping=True), "no skipping": partial(ours, skipping=False)}
    methods["scikit-fuzzy"], rows = theirs, defaultdict(list)
    network = Pnn(FirstDescriptors(dataset.layout), len(dataset.labels), MAX_PROTOTYPES)
    features, rng = describe(dataset, network.features).features, np.random.default_rng(0)
    for taught, tested in KFold(5, shuffle=True, random_state=0).split(dataset.label):
        standard = (features - features[taught].mean(0)) / (features[taught].std(0) + 1e-3)
        points = standard.clamp(-5, 5).flatten(1).numpy()
        groups = [points[taught[dataset.label[taught] == code]] for code in range(len(dataset.labels))]
        starts = [group[rng.choice(len(group), MAX_PROTOTYPES, replace=False)] for group in groups]
        for name, method in methods.items():
            centres, seconds = zip(*map(method, groups, starts), strict=True)
            placed = torch.tensor(np.array(centres), dtype=torch.float32).unflatten(2, features.shape[1:])
            network.place(placed, torch.ones(*placed.shape[:2], network.views))
            best = network.answer(standard[tested], torch.ones(len(tested), network.streams))[0].argmax(1)
            accuracy = 100 * np.mean(best.numpy() == dataset.label[tested])
            rows[name].append((1e3 * sum(seconds), sum(map(objective, groups, centres)), accuracy))
    return {name: np.transpose(found).tolist() for name, found in rows.items()}


def main():
    options = parser(__doc__, ["ucihar"]).parse_args()
    for name, dataset in data_sets(options):
        with reproducibly(0):
            for method, (ms, objectives, accuracy) in five_folds(dataset).items():
                report(set=name, method=method, ms=ms, objective=objectives, accuracy=accuracy)
        runners = (Runner(Settings("fcm-pnn", seed=seed)) for seed in range(options.seeds))
        f1 = [evaluate_new_people(dataset, each).overall.macro_f1 for each in runners]
        report(set=name, model="fcm-pnn", macro_f1=f1)


if __name__ == "__main__":
    main()
