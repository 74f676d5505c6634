"""What a wearer would notice over a continuous recording: false episodes, and the delay at a change."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from edge_mtmvis.evaluation.events import Stretch
from edge_mtmvis.runtime.labels import Prediction


@dataclass(frozen=True)
class Continuity:
    """Of `label`, over `hours` of labelled time.

    An episode is false if it covers labelled windows and none has its label. A delay runs from the start
    of the first window that the new activity fills to the end of the first that is answered with it, so it
    is one window at best, unless the change shows earlier. A change is `missed` if none is.
    """

    hours: float
    accuracy: float
    false_episodes_an_hour: float
    changes: int
    missed: int
    mean_delay_s: float | None


def _false_episodes(stretch: Stretch) -> int:
    run = stretch.predictions
    middles, count = np.array([(p.start_s + p.end_s) / 2 for p in run]), 0
    for episode in stretch.episodes:
        truths = {
            p.true_label for p in run[slice(*middles.searchsorted([episode.start_s, episode.end_s]))]
        } - {""}
        count += bool(truths) and episode.label not in truths
    return count


def _delays(run: Sequence[Prediction]) -> Iterator[float | None]:
    labelled = (row for row, p in enumerate(run) if p.true_label)
    bouts = [list(rows) for _, rows in groupby(labelled, lambda row: run[row].true_label)]
    for before, bout in pairwise(bouts):
        first = run[bout[0]]
        noticed = next((p for p in run[before[-1] + 1 : bout[-1] + 1] if p.label == first.true_label), None)
        yield noticed and max(noticed.end_s - first.start_s, 0)


def continuity(stretches: Iterable[Stretch], hop_s: float) -> Continuity | None:
    """None if no window is labelled."""
    right, false, delays = list[bool](), 0, list[float | None]()
    for stretch in stretches:
        right += [p.label == p.true_label for p in stretch.predictions if p.true_label]
        false += _false_episodes(stretch)
        delays += _delays(stretch.predictions)
    if not right:
        return None
    hours, noticed = len(right) * hop_s / 3600, [delay for delay in delays if delay is not None]
    mean_delay_s = round(float(np.mean(noticed)), 2) if noticed else None
    accuracy, missed = round(100 * float(np.mean(right)), 2), len(delays) - len(noticed)
    return Continuity(round(hours, 2), accuracy, round(false / hours, 2), len(delays), missed, mean_delay_s)
