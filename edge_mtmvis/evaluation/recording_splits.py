"""The splits of `new-recordings`. Each activity is held out by the largest unit of which it has several.

The units are sessions, then recordings, and last parts of its one recording.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.evaluation.answers import Mask, has_activity, sharing_samples, true_names
from edge_mtmvis.evaluation.coverage import listed
from edge_mtmvis.evaluation.splits import MOST_SPLITS, Split
from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.signals.dataset import Dataset

Codes = NDArray[np.int64]
_NONE = -1
_BY_TIME = "These have one recording, so they are split by time, which flatters the model"
_BY_RECORDING = "These are split by recording, which flatters the model if the device stayed on between them"
_ADVICE = "For an honest figure, record another day, and name the days in a `session` column."


class RecordingSplits(NamedTuple):
    """The activities in `by_recording` may have only one session, and those in `by_time` one recording."""

    splits: list[Split]
    by_recording: list[str]
    by_time: list[str]

    def notes(self) -> list[str]:
        caveats = [(_BY_TIME, self.by_time), (_BY_RECORDING, self.by_recording)]
        return [f"{caveat}: {listed(names)}. {_ADVICE}" for caveat, names in caveats if names]


def _topics(dataset: Dataset) -> tuple[list[str], Codes]:
    """What each split should have some of, and each window's place in that list.

    That is its activity. In a recording that has none, it is its routine, or else `unknown`.
    """
    labels, routines = true_names(dataset), np.array([*dataset.routines, ""], object)[dataset.routine]
    active = has_activity(dataset)
    otherwise = np.where(routines != "", routines, labels)
    otherwise[np.isin(dataset.recording, dataset.recording[active])] = ""
    names, codes = np.unique(["", *np.where(active, labels, otherwise)], return_inverse=True)
    return names[1:].tolist(), codes[1:] - 1


def _deal(unit: Codes, topic: Codes, count: int) -> Codes:
    """Each window's split. Each unit in turn goes to the split that has least of what it holds."""
    units, place = np.unique(unit, return_inverse=True)
    shares = np.zeros((len(units), topic.max(initial=0) + 1))
    np.add.at(shares, (place, topic), 1 / np.bincount(topic)[topic])
    dealt, chosen = np.zeros((count, shares.shape[1])), []
    for share in shares:
        chosen.append(int((dealt @ share).argmin()))
        dealt[chosen[-1]] += share
    return np.array(chosen, np.int64)[place]


def _spread(dataset: Dataset, split: Codes) -> Codes:
    """A window with no split joins the last one before it in its recording that has one, or else the next."""
    split, order = split.copy(), np.lexsort((dataset.index, dataset.recording))
    for rows in np.split(order, np.flatnonzero(np.diff(dataset.recording[order])) + 1):
        if len(placed := np.flatnonzero(split[rows] != _NONE)):
            before = np.maximum(placed.searchsorted(np.arange(len(rows)), "right") - 1, 0)
            split[rows] = split[rows[placed[before]]]
    return split


def by_recordings(dataset: Dataset) -> RecordingSplits:
    """No window is tested twice, and none is trained on beside a tested one that it overlaps."""
    names, topic = _topics(dataset)
    sessions, recordings = (
        np.array([len(np.unique(unit[topic == code])) for code in range(len(names))])
        for unit in (dataset.session, dataset.recording)
    )
    undated = np.array(dataset.session_kinds)[dataset.session] == "recording"
    whole_sessions, one_recording = sessions > 1, recordings == 1
    one_session = ~whole_sessions & ~one_recording
    most_units = int(np.where(whole_sessions, sessions, recordings).max(initial=1))
    count = MOST_SPLITS if most_units == 1 else min(most_units, MOST_SPLITS)

    split = np.full(len(dataset), _NONE)
    for unit, topics in ((dataset.session, whole_sessions), (dataset.recording, one_session)):
        rows = np.isin(topic, np.flatnonzero(topics))
        split[rows] = _deal(unit[rows], topic[rows], count)
    for code in np.flatnonzero(one_recording):
        own = np.flatnonzero(topic == code)
        split[own[dataset.index[own].argsort()]] = np.arange(len(own)) * count // len(own)
    split = _spread(dataset, split)

    def named(topics: Mask) -> list[str]:
        return [names[code] for code in np.flatnonzero(topics) if names[code] != UNKNOWN]

    has_undated = np.isin(np.arange(len(names)), topic[undated])
    tested = [split == number for number in range(count) if number in split]
    splits = [Split(dataset.select(~sharing_samples(dataset, rows)), dataset.select(rows)) for rows in tested]
    return RecordingSplits(splits, named(one_session | (whole_sessions & has_undated)), named(one_recording))
