"""Live readings to predictions, in constant memory."""

import math
import sys
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from edge_mtmvis.errors import InputError
from edge_mtmvis.recordings.columns import plain_name, sensor_name
from edge_mtmvis.runtime.buffer import Buffer
from edge_mtmvis.runtime.classifier import Classifier
from edge_mtmvis.runtime.labels import Prediction
from edge_mtmvis.signals.layout import UNNAMED_VIEW, Layout
from edge_mtmvis.signals.resample import MARGIN_SAMPLES
from edge_mtmvis.signals.track import Repairs, Track, drop_invalid
from edge_mtmvis.signals.units import Units
from edge_mtmvis.signals.windows import cut_windows

DEFAULT_WAIT_S = 2.0


def _as_track(time_s: ArrayLike, xyz: ArrayLike) -> Track:
    try:
        times, values = np.asarray(time_s, np.float64), np.asarray(xyz, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"Readings must be numbers: {error}") from None
    if times.ndim > 1 or (values.shape != (*times.shape, 3) and (times.size or values.size)):
        raise InputError(
            f"Expected time_s [N] and xyz [N, 3], or one of each; got {times.shape} and {values.shape}."
        )
    return Track(np.rint(times.reshape(-1) * 1e6), values.reshape(-1, 3).T)


def _view_name(layout: Layout, view: str) -> str:
    """Names match as they do in files, and a model whose data named no view fits any device."""
    return UNNAMED_VIEW if layout.views == (UNNAMED_VIEW,) else plain_name(view)


class Stream:
    """Gives the predictions of `Recognizer.predict`, however the readings are chunked.

    A window is answered once every stream has reached its end. A stream that is still behind when a
    chunk starts `wait_s` after that end counts as absent from it. `repairs` counts the readings that
    were dropped or sorted.
    """

    def __init__(
        self, current: Callable[[], Classifier], views: Iterable[str] | None, wait_s: float, units: Units
    ) -> None:
        self._current, self._classifier, self._units = current, current(), units
        self._layout = layout = self._classifier.manifest.layout
        named = layout.views if views is None else [views] if isinstance(views, str) else views
        self._views = [_view_name(layout, view) for view in named]
        if not self._views or not set(self._views) <= set(layout.views):
            raise InputError(f"The model's views are {', '.join(layout.views)}; got {self._views}.")
        if not 0 <= wait_s < math.inf:
            raise InputError(f"wait_s must be a finite number of seconds from 0, not {wait_s}.")
        # Until a silence is long enough to be a gap, the next reading may still belong to the window.
        longest_gap_s = max(stream.max_gap_s for stream in layout.streams)
        self._wait_us = max(wait_s * 1e6, longest_gap_s * 1e6 + MARGIN_SAMPLES * layout.period_us)
        self._span_us = (layout.window_samples - 1) * layout.period_us
        self.repairs = Repairs()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._buffers = {
            index: Buffer(self._layout, index, self._units.of(stream.sensor))
            for index, stream in enumerate(self._layout.streams)
            if stream.view in self._views
        }
        self._smoother = self._classifier.smoother()
        self._origin_us = math.inf
        self._next = 0

    def _buffer(self, view: str | None, sensor: str) -> Buffer:
        if view is None and len(self._views) == 1:
            view = self._views[0]
        index = self._layout.find((view or "", sensor))
        if index is None:
            index = self._layout.find((_view_name(self._layout, view or ""), sensor_name(sensor)))
        if index is None or index not in self._buffers:
            known = ", ".join(str(self._layout.streams[i]) for i in self._buffers)
            raise InputError(f"Got sensor {sensor!r} in view {view!r}; this stream takes {known}.")
        return self._buffers[index]

    def push(
        self, sensor: str, time_s: ArrayLike, xyz: ArrayLike, view: str | None = None
    ) -> list[Prediction]:
        """Add one reading or many, and return the windows that they complete.

        All streams must be on one clock. `view` may be left out if there is only one.
        """
        buffer = self._buffer(view, sensor)
        readings = drop_invalid(_as_track(time_s, xyz), self.repairs)
        if not len(readings.time_us):
            return []
        buffer.add(readings, self.repairs)
        now_us, hop_us = float(readings.time_us.min()), self._layout.hop_us
        if not self._next:
            self._origin_us = min(self._origin_us, now_us)
        stop = sys.maxsize
        for other in reversed(self._buffers.values()):
            stop = min(stop, other.complete(self._origin_us))
            if stop <= self._next:
                break
        overdue = math.ceil((now_us - self._wait_us - self._span_us - self._origin_us) / hop_us)
        stop = max(stop, overdue)
        if stop <= self._next:
            return []
        predictions = self._answer(stop)
        self._next = stop
        for other in self._buffers.values():
            other.forget_before(self._origin_us + stop * hop_us)
        return predictions

    def flush(self) -> list[Prediction]:
        """Answer the windows that were still waiting, and start again as a new recording."""
        predictions = self._answer(sys.maxsize)
        self._start_afresh()
        return predictions

    def _answer(self, stop: int) -> list[Prediction]:
        if (classifier := self._current()) is not self._classifier:
            self._classifier, self._smoother = classifier, classifier.smoother()
        tracks = {index: buffer.track for index, buffer in self._buffers.items()}
        predictions: list[Prediction] = []
        for windows in cut_windows(self._layout, tracks, self._origin_us, self._next, stop):
            predictions += self._classifier.predictions(windows, self._smoother, self._origin_us / 1e6)
        return predictions
