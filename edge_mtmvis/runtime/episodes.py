"""From a label for each window to bouts: "eating, 12:04 to 12:21"."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from edge_mtmvis.choices import DEFAULT_MIN_EPISODE_S
from edge_mtmvis.errors import InputError
from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.runtime.events import EventFinder, event_settings, narrowed
from edge_mtmvis.runtime.hindsight import with_hindsight
from edge_mtmvis.runtime.labels import Episode, Prediction


class _Bout:
    def __init__(self, first: Prediction) -> None:
        self.first, self.start_s, self.end_s = first, first.start_s, first.end_s
        self._total, self._windows = first.confidence, 1

    def extend(self, p: Prediction) -> None:
        self.end_s, self._total, self._windows = p.end_s, self._total + p.confidence, self._windows + 1

    def episode(self) -> Episode:
        p, confidence = self.first, self._total / self._windows
        return Episode(p.subject, p.recording, self.start_s, self.end_s, p.label, confidence, p.clock_s)


class _Bouts:
    """A label must hold for `min_s` to start a bout. Shorter ones go to the bout that they interrupt."""

    def __init__(self, min_s: float) -> None:
        self._min_s = min_s
        self._current: _Bout | None = None
        self._rival: _Bout | None = None
        self._last: Prediction | None = None

    def end(self, by_s: float = float("inf")) -> Iterator[Episode]:
        """The bout that was going on, as far as `by_s`."""
        current, self._current, self._rival = self._current, None, None
        if current and current.start_s < by_s:
            current.end_s = min(current.end_s, by_s)
            yield current.episode()

    def add(self, p: Prediction, may_start: bool = True) -> Iterator[Episode]:
        """The bouts that this window ends."""
        last, self._last = self._last, p
        if last and not last.start_s < p.start_s <= last.end_s + 1e-6:  # A gap, or another recording.
            yield from self.end()
        current, rival = self._current, self._rival
        if current and p.label == current.first.label:
            current.extend(p)
            self._rival = None
            return
        if rival and p.label == rival.first.label:
            rival.extend(p)
        else:
            rival = self._rival = _Bout(p)
        # Windows overlap by half, and episodes must not, so each end may give up a quarter of one.
        if may_start and rival.end_s - rival.start_s - (p.end_s - p.start_s) / 2 >= self._min_s - 1e-6:
            if current and current.end_s > rival.start_s:
                current.end_s = rival.start_s = (current.end_s + rival.start_s) / 2
            yield from self.end()
            self._current = rival


def _bouts(predictions: Iterable[Prediction], min_s: float) -> Iterator[Episode]:
    bouts = _Bouts(min_s)
    for prediction in predictions:
        yield from bouts.add(prediction)
    yield from bouts.end()


def _events_and_bouts(predictions: Iterable[Prediction], min_s: float) -> Iterator[Episode]:
    """An event ends the bout that it interrupts, as a turn ends a length. Hindsight would delay it."""
    finder, bouts = EventFinder(), _Bouts(min_s)
    for prediction in predictions:
        if event := finder.add(prediction):
            yield from bouts.end(event.start_s)
            yield event
        settings = event_settings(prediction)
        is_event = settings is not None and prediction.label in settings.by_label
        yield from bouts.add(narrowed(prediction), may_start=not is_event)
    last_event = finder.flush()
    yield from bouts.end(last_event.start_s) if last_event else bouts.end()
    yield from filter(None, [last_event])


def episodes(
    predictions: Iterable[Prediction], min_s: float = DEFAULT_MIN_EPISODE_S, routines: bool = False
) -> Iterator[Episode]:
    """The bouts in predictions from `predict` or a stream, each soon after the next one has begun.

    Labels are first revised with hindsight. With `routines`, they are bouts of the routine.
    A model with events gives each of those as soon as it is over, whatever `min_s`, and no `unknown`.
    """
    if not 0 <= min_s < float("inf"):
        raise InputError(f"An episode's least length must be a number of seconds from 0, not {min_s}.")

    def source(p: Prediction) -> tuple[str, str, bool]:
        return p.subject, p.recording, event_settings(p) is not None

    for (_, _, has_events), recording in groupby(predictions, source):
        if routines:
            named = (p._replace(label=p.routine, confidence=p.routine_confidence) for p in recording)
            yield from _bouts(named, min_s)
        elif has_events:
            yield from (found for found in _events_and_bouts(recording, min_s) if found.label != UNKNOWN)
        else:
            yield from _bouts(with_hindsight(recording), min_s)
