"""The personalise protocol: a newcomer teaches 30 s of each activity."""

from benchmarks.common import LEARNING_SETS, fold_models, parser, report, whole_set
from edge_mtmvis.evaluation.personalise import personalise

OF_BEST = "accuracy_before", "accuracy_after", "error_removed", "untaught", "forgetting"
OF_LABEL = "accuracy_before", "accuracy_after", "error_removed", "unknown_after"
OF_REST = "unlabelled_unknown_before", "unlabelled_unknown_after"


def main():
    options = parser(__doc__, [*LEARNING_SETS, "ucihar", "ulift"]).parse_args()
    for name in options.sets:
        dataset = whole_set(options, name)
        reports = [
            personalise(list(fold_models(options, name, dataset, seed)), seed)
            for seed in range(options.seeds)
        ]
        for setting in ("same_recording", "next_recording", "other_sessions"):
            if all(outcomes := [getattr(each, setting) for each in reports]):
                best = {f: [getattr(o, f) for o in outcomes] for f in OF_BEST}
                label = {f"label_{f}": [getattr(o.label, f) for o in outcomes] for f in (*OF_LABEL, *OF_REST)}
                report(
                    set=name, tested_on=setting, **best, **{f: x for f, x in label.items() if None not in x}
                )


if __name__ == "__main__":
    main()
