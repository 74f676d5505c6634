"""The smoothing's weight on continuous recordings: chosen on the people of two folds, scored on the rest."""

from dataclasses import asdict

from benchmarks.common import fold_models, parser, report
from edge_mtmvis.evaluation.continuous import continuity, live
from edge_mtmvis.recordings.loading import load_dataset

WEIGHTS = (0.0, 0.2, 0.35, 0.5, 0.65, 0.8)


def main():
    options = parser(__doc__, ["ucihar"], seeds=1).parse_args()
    for name in options.sets:
        dataset = load_dataset(options.data / name, keep_unlabelled=True)
        models = list(fold_models(options, name, dataset, seed=0))
        for people, folds in (("choosing", models[:2]), ("scoring", models[2:])):
            for weight in WEIGHTS:
                stretches = (run for learner, test in folds for run in live(learner, test, weight))
                scores = continuity(stretches, dataset.layout.hop_us / 1e6)
                report(set=name, people=people, smoothing=weight, **asdict(scores))


if __name__ == "__main__":
    main()
