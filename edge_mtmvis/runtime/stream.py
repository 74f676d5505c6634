"""Live readings to predictions, in constant memory."""

import math
import sys
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from edge_mtmvis.errors import InputError
from edge_mtmvis.names import plain_name, sensor_name
from edge_mtmvis.runtime.buffer import Buffer, accept, joined, packed
from edge_mtmvis.runtime.classifier import Classifier
from edge_mtmvis.runtime.labeller import Labeller
from edge_mtmvis.runtime.labels import Prediction
from edge_mtmvis.signals.layout import UNNAMED_VIEW, Layout
from edge_mtmvis.signals.resample import MARGIN_SAMPLES
from edge_mtmvis.signals.steady import SteadyCutter
from edge_mtmvis.signals.track import Repairs
from edge_mtmvis.signals.units import Units
from edge_mtmvis.signals.windows import cut_windows

DEFAULT_WAIT_S = 2.0
_ONE_BY_ONE_HOPS = 4
"""With more windows than this at hand, they are cut as a batch."""


def _view_name(layout: Layout, view: str) -> str:
    """Names match as they do in files, and a model whose data named no view fits any device."""
    return UNNAMED_VIEW if layout.views == (UNNAMED_VIEW,) else plain_name(view)


class Stream:
    """Gives the predictions of `Recognizer.predict`, however the readings are chunked.

    A window is answered once every stream has reached its end. A stream that is still behind when a
    chunk starts `wait_s` after that end counts as absent from it.

    Most pushes only store their readings, and most windows go through `SteadyCutter`. Anything else, such
    as a start, a gap or a reading out of order, is handled with care by `_advance`.
    """

    def __init__(
        self, current: Callable[[], Classifier], views: Iterable[str] | None, wait_s: float, units: Units
    ) -> None:
        self._current, self._units = current, units
        self._layout = layout = current().manifest.layout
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
        self._margin_us, self._hop_us = MARGIN_SAMPLES * layout.period_us, layout.hop_us
        self._streams = [index for index, stream in enumerate(layout.streams) if stream.view in self._views]
        self._cutter = SteadyCutter(layout, self._streams)
        self._present = np.zeros((1, len(layout.streams)), np.float32)
        self._present[0, self._streams] = 1
        shape = (*self._present.shape, 3, layout.window_samples)
        self._padded = None if self._present.all() else np.zeros(shape, np.float32)
        self._repairs = Repairs()
        self._start_afresh()

    def _start_afresh(self) -> None:
        streams = self._layout.streams
        self._buffers = {i: Buffer(self._layout, i, self._units.of(streams[i].sensor)) for i in self._streams}
        self._named: dict[tuple[str | None, str], Buffer] = {}
        self._labeller = Labeller(self._current())
        self._origin_us = math.inf
        self._move_to(0)

    def _move_to(self, number: int, factors: tuple[int, ...] | None = None) -> None:
        """Make that window the next, and note what it waits for. `factors` are the last one's, if steady."""
        self._factors, start_us = factors, self._origin_us + number * self._hop_us
        self._next, self._horizon_us = number, start_us - self._margin_us if number else -math.inf
        self._due_s = due_s = (start_us + self._span_us - 0.5) / 1e6
        self._overdue_s = due_s + self._wait_us / 1e6
        self._behind = {
            b for b in self._buffers.values() if b.last_s < due_s + b.lag_s or b.last_s == math.inf
        }

    @property
    def repairs(self) -> Repairs:
        """Counts of the readings that were dropped or sorted."""
        self._settle()
        return self._repairs

    def _settle(self) -> None:
        self._factors = None  # Sorting may put a reading among those of the last window.
        for buffer in self._buffers.values():
            buffer.settle(self._horizon_us, self._repairs)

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
        buffer = self._named.get((view, sensor))
        if buffer is None:
            buffer = self._named[view, sensor] = self._buffer(view, sensor)
        times, values, first_s, last_s = packed(time_s, xyz, buffer.scale)
        if not times:
            return []
        follows = buffer.last_s < first_s <= last_s < math.inf
        if not follows:
            self._factors = None
            buffer.settle(self._horizon_us, self._repairs)
        buffer.times.frombytes(times)
        buffer.values.frombytes(values)
        if not follows:
            return self._advance(buffer.settle(self._horizon_us, self._repairs))
        buffer.last_s = last_s
        if last_s >= self._due_s + buffer.lag_s:
            self._behind.discard(buffer)
        if self._behind:
            return [] if first_s <= self._overdue_s else self._advance(round(first_s * 1e6))
        predictions = []
        if (last_s - self._due_s) * 1e6 < _ONE_BY_ONE_HOPS * self._hop_us:
            while not self._behind and (prediction := self._steady()):
                predictions.append(prediction)
        return predictions if self._behind else predictions + self._advance(round(first_s * 1e6))

    def _steady(self) -> Prediction | None:
        """Answer the next window, if every stream covers it and nothing needs repair."""
        buffers, number, cutter, before = self._buffers.values(), self._next, self._cutter, self._factors
        factors = cutter.survey(*joined(buffers), self._origin_us, number, before is not None)
        if factors is None:
            return None
        if factors != before:
            for buffer, factor in zip(buffers, factors, strict=True):
                buffer.lag_s = (factor > 1) * self._margin_us / 1e6
            self._move_to(number)
            if self._behind:
                return None
        accept(buffers, cutter.cut(factors, factors == before))
        signal = cutter.signal
        if self._padded is not None:
            signal, self._padded[:, self._streams] = self._padded, signal
        self._move_to(number + 1, factors)
        return self._model().label_one(number, signal, self._present, self._origin_us / 1e6)

    def _advance(self, now_us: float) -> list[Prediction]:
        """Answer every window that is complete, or overdue at the start of the latest chunk."""
        if math.isnan(now_us):
            return []
        self._settle()
        if not self._next:
            starts = (
                start for buffer in self._buffers.values() for start in buffer.track.time_us[:1].tolist()
            )
            self._origin_us = min(starts, default=math.inf)
        if self._origin_us == math.inf:
            return []
        stop = min(buffer.complete(self._origin_us) for buffer in self._buffers.values())
        overdue = math.ceil((now_us - self._wait_us - self._span_us - self._origin_us) / self._hop_us)
        stop = max(stop, overdue, self._next)
        predictions = self._answer(stop) if stop > self._next else []
        self._move_to(stop)
        for buffer in self._buffers.values():
            buffer.forget_before(self._horizon_us)
        return predictions

    def flush(self) -> list[Prediction]:
        """Answer the windows that were still waiting, and start again as a new recording."""
        self._settle()
        predictions = self._answer(sys.maxsize)
        self._start_afresh()
        return predictions

    def _model(self) -> Labeller:
        if (classifier := self._current()) is not self._labeller.classifier:
            self._labeller = Labeller(classifier)
        return self._labeller

    def _answer(self, stop: int) -> list[Prediction]:
        labeller, tracks = self._model(), {index: buffer.track for index, buffer in self._buffers.items()}
        predictions: list[Prediction] = []
        for windows in cut_windows(self._layout, tracks, self._origin_us, self._next, stop):
            predictions += labeller.label(windows, self._origin_us / 1e6)
        return predictions
