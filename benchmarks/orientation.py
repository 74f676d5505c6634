"""New people, with every device turned at random in every window, with and without --free-orientation."""

from benchmarks.accuracy import pooled_f1
from benchmarks.common import LEARNING_SETS, data_sets, fold_models, parser, report
from edge_mtmvis.training.augment import turn
from edge_mtmvis.training.examples import describe
from edge_mtmvis.training.optimise import reproducibly


def f1(models, any_way):
    layout = models[0][1].layout

    def turned(windows, _):
        return turn(windows, layout, 0, layout.views)

    pairs = []
    for learner, test in models:
        with reproducibly(0):
            examples = describe(test, learner.network.features, turned if any_way else None)
        general = examples.as_general()
        pairs.append((test.label, learner.probabilities_of(general, test.labels)))
    return pooled_f1(pairs)


def main():
    options = parser(__doc__, [*LEARNING_SETS, "ucihar"], seeds=1).parse_args()
    for name, dataset in data_sets(options):
        views = dataset.layout.views
        for key, free in ((name, ()), (f"{name}-free", views)):
            runs = [
                list(fold_models(options, key, dataset, s, free_views=free)) for s in range(options.seeds)
            ]
            as_worn, turned = ([f1(models, how) for models in runs] for how in (False, True))
            report(set=name, free_orientation=bool(free), as_worn=as_worn, turned=turned)


if __name__ == "__main__":
    main()
