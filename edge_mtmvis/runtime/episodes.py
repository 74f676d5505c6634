"""From a label for each window to bouts: "eating, 12:04 to 12:21"."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from edge_mtmvis.choices import DEFAULT_MIN_EPISODE_S
from edge_mtmvis.errors import InputError
from edge_mtmvis.runtime.hindsight import with_hindsight
from edge_mtmvis.runtime.labels import Prediction


class Episode(NamedTuple):
    """`confidence` is the mean over its windows that have its label. `clock_s` is as in `Prediction`."""

    subject: str
    recording: str
    start_s: float
    end_s: float
    label: str
    confidence: float
    clock_s: float = 0.0


class _Bout:
    def __init__(self, first: Prediction) -> None:
        self.first, self.start_s, self.end_s = first, first.start_s, first.end_s
        self._total, self._windows = first.confidence, 1

    def extend(self, p: Prediction) -> None:
        self.end_s, self._total, self._windows = p.end_s, self._total + p.confidence, self._windows + 1

    def episode(self) -> Episode:
        p, confidence = self.first, self._total / self._windows
        return Episode(p.subject, p.recording, self.start_s, self.end_s, p.label, confidence, p.clock_s)


def _bouts(predictions: Iterable[Prediction], min_s: float) -> Iterator[_Bout]:
    """A label must hold for `min_s` to start a bout. Shorter ones go to the bout that they interrupt."""
    current: _Bout | None = None
    rival: _Bout | None = None
    last: Prediction | None = None
    for p in predictions:
        if last and not last.start_s < p.start_s <= last.end_s + 1e-6:  # A gap, or another recording.
            yield from filter(None, [current])
            current = rival = None
        last = p
        if current and p.label == current.first.label:
            current.extend(p)
            rival = None
            continue
        if rival and p.label == rival.first.label:
            rival.extend(p)
        else:
            rival = _Bout(p)
        # Windows overlap by half, and episodes must not, so each end may give up a quarter of one.
        if rival.end_s - rival.start_s - (p.end_s - p.start_s) / 2 >= min_s - 1e-6:
            if current:
                if current.end_s > rival.start_s:
                    current.end_s = rival.start_s = (current.end_s + rival.start_s) / 2
                yield current
            current, rival = rival, None
    yield from filter(None, [current])


def episodes(
    predictions: Iterable[Prediction], min_s: float = DEFAULT_MIN_EPISODE_S, routines: bool = False
) -> Iterator[Episode]:
    """The bouts in predictions from `predict` or a stream, each soon after the next one has begun.

    Labels are first revised with hindsight. With `routines`, they are bouts of the routine.
    """
    if not 0 <= min_s < float("inf"):
        raise InputError(f"An episode's least length must be a number of seconds from 0, not {min_s}.")
    if routines:
        predictions = (p._replace(label=p.routine, confidence=p.routine_confidence) for p in predictions)
    else:
        predictions = with_hindsight(predictions)
    for _, recording in groupby(predictions, lambda p: (p.subject, p.recording)):
        yield from (bout.episode() for bout in _bouts(recording, min_s))
