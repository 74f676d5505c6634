"""New people: macro-F1 with all views, with some missing, and from each exported precision."""

from collections import defaultdict

import numpy as np
import torch

from benchmarks.common import LEARNING_SETS, data_sets, fold_models, parser, report
from benchmarks.peers import forest
from edge_mtmvis.evaluation.metrics import score
from edge_mtmvis.evaluation.splits import by_people
from edge_mtmvis.exporting.export import build_bundle
from edge_mtmvis.runtime.engines import Engine
from edge_mtmvis.training.examples import describe


def pooled_f1(pairs):
    truth, probabilities = map(np.concatenate, zip(*pairs, strict=True))
    return score(truth, probabilities).macro_f1


def view_subsets(layout):
    yield "all", torch.ones(len(layout.streams))
    for view in layout.views if len(layout.views) > 1 else ():
        own = torch.tensor([stream.view == view for stream in layout.streams]).float()
        yield f"without {view}", 1 - own
        yield f"only {view}", own


def views(name, runs):
    f1 = defaultdict(list)
    for models in runs:
        pairs = defaultdict(list)
        for learner, test in models:
            examples = describe(test, learner.network.features)
            for subset, keep in view_subsets(test.layout):
                some = examples._replace(present=examples.present * keep).as_general()
                some = some.select(some.present.any(dim=1))
                pairs[subset].append((some.label.numpy(), learner.probabilities_of(some, test.labels)))
        for subset, found in pairs.items():
            f1[subset].append(pooled_f1(found))
    for subset, values in f1.items():
        report(set=name, model="compact", views=subset, macro_f1=values)


def precisions(name, models):
    """Each fold's files, exported with no data at hand, and run on that fold's test people."""
    pairs, sizes, errors = defaultdict(list), defaultdict(int), defaultdict(float)
    for learner, test in models:
        examples = describe(test, learner.network.features)
        expected = learner.answer(examples.as_general())[0]
        pairs["torch"].append((test.label, expected))
        for precision in ("fp32", "fp16", "int8"):
            for kind, content in build_bundle(learner, precision=precision)[0].files.items():
                engine, key = Engine(kind, content), (precision, kind)
                found = np.concatenate(
                    [
                        engine.run({"windows": b.windows(), "present": np.float32(b.present)})[
                            "probabilities"
                        ]
                        for b in test.batches()
                    ]
                )
                pairs[key].append((test.label, found))
                sizes[key] = max(sizes[key], len(content))
                errors[key] = max(errors[key], float(np.abs(found - expected).max()))
    best = {key: np.concatenate([p.argmax(axis=1) for _, p in found]) for key, found in pairs.items()}
    for key in sizes:
        report(
            set=name,
            file=" ".join(key),
            size_bytes=sizes[key],
            max_error=float(f"{errors[key]:.2g}"),
            agreement=round(100 * np.mean(best[key] == best["torch"]), 2),
            f1_loss=round(pooled_f1(pairs["torch"]) - pooled_f1(pairs[key]), 2),
        )


def random_forest(name, dataset):
    table, pairs = forest.features(dataset), []
    for training, test in by_people(dataset):
        model = forest.forest(0).fit(table[training.row], training.label)
        pairs.append((test.label, model.predict_proba(table[test.row])))
    report(set=name, model="random forest", views="all", macro_f1=pooled_f1(pairs))


def main():
    options = parser(__doc__, [*LEARNING_SETS, "ucihar"])
    options.add_argument("--forest", action="store_true", help="also run the random forest")
    options = options.parse_args()
    for name, dataset in data_sets(options):
        runs = [list(fold_models(options, name, dataset, seed)) for seed in range(options.seeds)]
        views(name, runs)
        precisions(name, runs[0])
        if options.forest:
            random_forest(name, dataset)


if __name__ == "__main__":
    main()
