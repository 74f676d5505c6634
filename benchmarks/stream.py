"""The stream protocol: the default method beside baselines and ablations.

Each baseline's strength is chosen with the first seed, on the tenth of each recording that lies between
what is taught and what is tested. Methods without the memory are given the scales of all the training
windows, which a real stream would not have.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import torch

from benchmarks.common import LEARNING_SETS, data_sets, parser, report
from benchmarks.peers import incremental
from edge_mtmvis.evaluation.metrics import score
from edge_mtmvis.evaluation.stream import PEOPLE, TAUGHT_UNTIL, TESTED_FROM, split_stream
from edge_mtmvis.training.examples import rescale
from edge_mtmvis.training.fine_tuning import SHARED
from edge_mtmvis.training.fit import fit
from edge_mtmvis.training.kinds.mtmvis import COMPACT
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.optimise import reproducibly
from edge_mtmvis.training.resize import resized
from edge_mtmvis.training.stage import learn_shared

REPLAYED = 0.05


class Run:
    """One seed's stages on one set. Each method returns a function from windows to probabilities."""

    def __init__(self, dataset, seed):
        self.seed, self.everything = seed, dataset.select(dataset.subject < PEOPLE).compacted()
        self.stages, self.test = split_stream(dataset, seed)
        self.taught = self.everything.select(self.everything.part(0, TAUGHT_UNTIL))
        self.validation = self.everything.select(self.everything.part(TAUGHT_UNTIL, TESTED_FROM))

    def _follow(self, learner, stages, method):
        features, trainer = learner.network.features, replace(COMPACT, shared=method)
        streams = learner.network.layout.streams
        for windows in stages:
            stage = Stage.of(windows.with_streams(streams), features, hold_back=False)
            learner = learn_shared(learner, stage, self.seed, trainer)

        def answer(test):
            examples = Stage.of(test.with_streams(streams), features).coded_for(learner)
            return learner.probabilities_of(examples, test.labels)

        return answer

    def _start_with_all_scales(self):
        learner = fit(self.stages[0], seed=self.seed, magnetometer=True)
        rescale(learner.network, Stage.of(self.taught, learner.network.features).examples)
        return learner

    def default(self, method=SHARED, **shape):
        return self._follow(
            fit(
                self.stages[0],
                seed=self.seed,
                trainer=replace(COMPACT, shape=replace(COMPACT.shape, **shape)),
            ),
            self.stages[1:],
            method,
        )

    def all_at_once(self, steps):
        """`train`, then the stages' own recipe on every window."""
        method = replace(SHARED, recipe=replace(SHARED.recipe, steps=steps), memory=False, fisher_strength=0)
        return self._follow(fit(self.taught, seed=self.seed, steps=500), [self.taught], method)

    def no_memory(self, learning_rate=1e-3, fisher_strength=0.0, adaptive=True):
        recipe = replace(SHARED.recipe, steps=30, learning_rate=learning_rate, weight_decay=0)
        method = replace(
            SHARED, recipe=recipe, memory=False, fisher_strength=fisher_strength, adaptive=adaptive
        )
        # Like the peers, it has every output from the start. With one, the first stage would teach nothing.
        with reproducibly(self.seed):
            learner = resized(self._start_with_all_scales(), add=self.test.labels)
        return self._follow(learner, self.stages, method)

    def replay(self, noise):
        """Keep 5% of each person's windows of each stage, and give every activity the same share."""
        rng, kept, stages = np.random.default_rng(self.seed), np.empty(0, np.int64), []
        for stage in self.stages:
            new = np.flatnonzero(np.isin(self.taught.row, stage.row))
            rows = np.concatenate([kept, new])
            groups = [rows[self.taught.label[rows] == code] for code in np.unique(self.taught.label[rows])]
            stages.append(self.taught.select(np.concatenate([np.resize(g, len(new)) for g in groups])))
            for person in np.unique(stage.subject):
                own = new[self.taught.subject[new] == person]
                count = int(REPLAYED * len(own) + rng.random())
                kept = np.concatenate([kept, rng.choice(own, count, replace=False)])
        method = replace(SHARED, recipe=replace(SHARED.recipe, noise=noise), memory=False, fisher_strength=0)
        return self._follow(self._start_with_all_scales(), stages, method)

    def peer(self, kind, learning_rate=1e-3, fisher_strength=0.0):
        network = self._start_with_all_scales().network

        def inputs(dataset):
            examples = Stage.of(dataset, network.features).examples
            x = network.alignment.standardise(examples.features) * examples.present[:, :, None, None]
            x = x.reshape(len(x), network.alignment.views, -1)
            return x, torch.tensor(dataset.subject), torch.tensor(dataset.label)

        with reproducibly(self.seed):
            stages = [inputs(stage) for stage in self.stages]
            model = kind(*stages[0][0].shape[1:], PEOPLE, len(self.test.labels))
            incremental.learn_stages(model, stages, learning_rate, fisher_strength)
        return lambda dataset: model(*inputs(dataset)[:2]).detach().softmax(-1).numpy()


def _each(method, name, values, **fixed):
    return [partial(method, **{name: value}, **fixed) for value in values]


RATES, STRENGTHS = (2e-5, 1e-4, 1e-3), (1.0, 1e1, 1e2, 3e2, 1e4)
METHODS = {
    "default": [Run.default],
    "all-at-once": [partial(Run.all_at_once, steps=2500)],
    "replay": _each(Run.replay, "noise", (0.2, 0.7)),
    "memory-alone": [partial(Run.default, method=replace(SHARED, fisher_strength=0))],
    "fine-tuning": _each(Run.no_memory, "learning_rate", RATES),
    "ewc": _each(Run.no_memory, "fisher_strength", STRENGTHS, adaptive=False),
    "adaptive-fisher-alone": _each(Run.no_memory, "fisher_strength", STRENGTHS),
    "compact-iadm": _each(Run.peer, "fisher_strength", STRENGTHS, kind=incremental.CompactIadm),
    "compact-dmtmv": _each(Run.peer, "learning_rate", RATES, kind=incremental.CompactDmtmv),
    "compact-asm2tv": _each(Run.peer, "learning_rate", RATES, kind=incremental.CompactAsm2tv),
    "mtis": [partial(Run.default, view_attention=False)],
    "mtmvs": [partial(Run.default, layer_attention=False)],
    "mvis": [partial(Run.default, experts=1)],
    **{f"experts-{count}": [partial(Run.default, experts=count)] for count in (3, 8)},
}


def main():
    options = parser(__doc__, LEARNING_SETS)
    options.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    options = options.parse_args()
    for name, dataset in data_sets(options):
        first, *others = (Run(dataset, seed) for seed in range(options.seeds))
        for method in options.methods:
            tried = [(candidate, candidate(first)) for candidate in METHODS[method]]
            check = first.validation
            chosen, answer = max(tried, key=lambda pair: score(check.label, pair[1](check)).accuracy)
            scores = [score(first.test.label, a(first.test)) for a in (answer, *map(chosen, others))]
            strength = {k: v for k, v in getattr(chosen, "keywords", {}).items() if isinstance(v, float)}
            metrics = {
                m: [getattr(s, m) for s in scores] for m in ("accuracy", "macro_f1", "precision", "auc")
            }
            report(set=name, method=method, chosen=strength, **metrics)


if __name__ == "__main__":
    main()
