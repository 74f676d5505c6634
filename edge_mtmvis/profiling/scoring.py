"""How often a bundle is right on labelled recordings. Unlike `evaluate`, this needs no extra."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from edge_mtmvis.errors import InputError
from edge_mtmvis.names import UNKNOWN, folded
from edge_mtmvis.recordings.sources import Data
from edge_mtmvis.runtime.engines import native_logs_hidden
from edge_mtmvis.runtime.recognizer import Recognizer
from edge_mtmvis.signals.units import Units


class BundleScore(NamedTuple):
    """In percent. `label` is on the windows of the bundle's activities and on those labelled `unknown`.

    `best` and `unknown` are on the first of those. The data's other activities are `never_trained`.
    """

    label: float
    best: float
    unknown: float
    never_trained: list[str]


def score_bundle(folder: Path, data: Data, units: Units | None) -> BundleScore:
    with native_logs_hidden():
        recognizer = Recognizer.load(folder)
    activities = set(map(folded, recognizer.labels)) - {UNKNOWN}
    counts, never_trained = Counter[str](), set[str]()
    for p in recognizer.iter_predict(data, units):
        truth = folded(p.true_label)
        if truth in activities:
            counts["taught"] += 1
            counts["label"] += folded(p.label) == truth
            counts["best"] += folded(p.best) == truth
            counts["unknown"] += p.label == UNKNOWN
        elif truth == UNKNOWN:
            counts["none of these"] += 1
            counts["label"] += p.label == UNKNOWN
        elif truth:
            never_trained.add(p.true_label)
    if not (taught := counts["taught"]):
        raise InputError(
            f"--data has no window labelled with an activity of {folder}: {', '.join(recognizer.labels)}."
        )
    return BundleScore(
        round(100 * counts["label"] / (taught + counts["none of these"]), 2),
        round(100 * counts["best"] / taught, 2),
        round(100 * counts["unknown"] / taught, 2),
        sorted(never_trained),
    )
