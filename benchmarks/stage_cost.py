"""What a stage of 30 s costs beside retraining TinierHAR, and whether stage 500 costs more than stage 20."""

import time

import numpy as np
import psutil

from benchmarks.common import LEARNING_SETS, data_sets, fold_models, parser, report
from benchmarks.peers.tinierhar import TinierHAR
from benchmarks.peers.training import seconds_a_step
from edge_mtmvis.evaluation.newcomer import first_seconds
from edge_mtmvis.training.encoding import encode
from edge_mtmvis.training.examples import describe
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.stage import learn_personal, personal_copy

RETRAINING_STEPS = 2000


def main():
    options = parser(__doc__, LEARNING_SETS, seeds=1)
    options.add_argument("--stages", type=int, default=500)
    options = options.parse_args()
    for name, dataset in data_sets(options):
        shared, unseen = next(fold_models(options, name, dataset, 0))
        person, features = unseen.select(unseen.subject == unseen.subject.min()), shared.network.features
        early, later = (person.select(person.part(*half)) for half in ((0, 0.5), (0.5, 1)))
        own, tested, labels = personal_copy(shared, "new"), describe(later, features), np.unique(early.label)
        rng, elapsed, peer_s = (
            np.random.default_rng(0),
            [],
            RETRAINING_STEPS * seconds_a_step(TinierHAR, dataset),
        )
        for number in range(1, options.stages + 1):
            bout = early.select(early.label == labels[number % len(labels)])
            skipped = rng.integers(max(len(bout) - len(first_seconds(bout)), 0) + 1)
            start = time.perf_counter()
            stage = Stage.of(first_seconds(bout.select(slice(skipped, None))), features)
            own = learn_personal(own, shared, stage)
            elapsed.append(time.perf_counter() - start)
            if number in (20, 100, 250, options.stages):
                right = own.probabilities_of(tested, later.labels).argmax(axis=1) == later.label
                stage_s = float(np.median(elapsed[-15:]))
                report(
                    set=name,
                    stage=number,
                    stage_s=round(stage_s, 3),
                    tinierhar_s=round(peer_s, 1),
                    ratio=round(peer_s / stage_s),
                    learner_kb=len(encode(own)) // 1000,
                    memory_mb=psutil.Process().memory_info().rss // 10**6,
                    accuracy=round(100 * right.mean(), 1),
                )


if __name__ == "__main__":
    main()
