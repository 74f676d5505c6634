"""From a label for each window to one episode for each event. export/README.md has the rule."""

from dataclasses import dataclass

from edge_mtmvis.bundle.manifest import EventSettings
from edge_mtmvis.runtime.labels import Episode, Prediction

_ROUNDING_S = 1e-6


def event_settings(prediction: Prediction) -> EventSettings | None:
    """Those of the model that gave it, if that has events."""
    return prediction.grounds.filter.events if prediction.grounds else None


def narrowed(prediction: Prediction) -> Prediction:
    """With the times of the one hop that a model with events speaks of, in place of the window's."""
    settings = event_settings(prediction)
    if not (settings and prediction.grounds):
        return prediction
    moment_s, hop_s = prediction.end_s - settings.lag_s, prediction.grounds.hop_s
    return prediction._replace(start_s=moment_s - hop_s / 2, end_s=moment_s + hop_s / 2)


@dataclass
class _Candidate:
    """Windows with one event's label, and only short breaks between them. `last` is narrowed."""

    start_s: float
    last: Prediction
    least_s: float
    last_number: int = 0
    windows: int = 0
    confidences: float = 0.0
    reported: bool = False


class EventFinder:
    """Give it a stream's predictions in order. It reports each event at the first window after it."""

    def __init__(self) -> None:
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._candidates: dict[str, _Candidate] = {}
        self._last: Prediction | None = None
        self._reported_until_s = -float("inf")
        self._hop_s, self._number = 0.0, 0

    def add(self, prediction: Prediction) -> Episode | None:
        """The event that this window shows to be over, if there is one."""
        this, settings = narrowed(prediction), event_settings(prediction)
        if not self._follows(this):
            ended = self.flush()
        else:
            ended = self._report() if self._last and this.label != self._last.label else None
        self._last, self._number = this, self._number + 1
        if settings and this.grounds and (event := settings.by_label.get(this.label)):
            self._hop_s = this.grounds.hop_s
            candidate = self._candidates.get(this.label)
            gap_s = (self._number - candidate.last_number - 1) * self._hop_s if candidate else 0
            if candidate is None or gap_s >= event.least_gap_s - _ROUNDING_S:
                candidate = self._candidates[this.label] = _Candidate(this.start_s, this, event.least_s)
            candidate.last, candidate.last_number = this, self._number
            candidate.windows += 1
            candidate.confidences += this.confidence
        return ended

    def flush(self) -> Episode | None:
        """The event that was still going on, if there is one. Then it starts again as a new recording."""
        ended = self._report()
        self._start_afresh()
        return ended

    def _follows(self, this: Prediction) -> bool:
        last = self._last
        if not (last and this.grounds) or (last.subject, last.recording) != (this.subject, this.recording):
            return False
        return abs(this.start_s - last.end_s) < this.grounds.hop_s / 2

    def _report(self) -> Episode | None:
        """The last window's candidate, once, if it has held for long enough."""
        found = self._candidates.get(self._last.label) if self._last else None
        if not found or found.reported or found.windows * self._hop_s < found.least_s - _ROUNDING_S:
            return None
        last, start_s = found.last, max(found.start_s, self._reported_until_s)
        found.reported, self._reported_until_s = True, last.end_s
        confidence = found.confidences / found.windows
        return Episode(
            last.subject, last.recording, start_s, last.end_s, last.label, confidence, last.clock_s
        )
