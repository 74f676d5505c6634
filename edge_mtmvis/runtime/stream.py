"""Live readings to predictions, in constant memory."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_mtmvis.errors import InputError
from edge_mtmvis.names import plain_name, sensor_name
from edge_mtmvis.runtime.classifier import Classifier
from edge_mtmvis.runtime.labeller import Labeller
from edge_mtmvis.runtime.labels import Prediction
from edge_mtmvis.signals.layout import UNNAMED_VIEW, Layout
from edge_mtmvis.signals.live.checks import ReadingsError, check_resolution
from edge_mtmvis.signals.live.cutter import Cut
from edge_mtmvis.signals.live.feed import Feed
from edge_mtmvis.signals.live.windower import Windower
from edge_mtmvis.signals.track import Repairs
from edge_mtmvis.signals.units import Units, scale_of
from edge_mtmvis.signals.windows import Windows

_DOUBLE, _SINGLE = np.dtype(np.float64), np.dtype(np.float32)


def _view_name(layout: Layout, view: str) -> str:
    """Names match as they do in files, and a model whose data named no view fits any device."""
    return UNNAMED_VIEW if layout.views == (UNNAMED_VIEW,) else plain_name(view)


def _arrays(
    layout: Layout, time_s: ArrayLike, xyz: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
    """One reading or many, as seconds [N] and values [N, 3]."""
    try:
        given, values = np.asarray(time_s), np.asarray(xyz, _SINGLE)
        times = given if given.dtype is _DOUBLE else given.astype(_DOUBLE)
    except (TypeError, ValueError) as error:
        raise InputError(f"Readings must be numbers: {error}") from None
    if times is not given:
        check_resolution(given, layout)
    if times.ndim != 1 or values.shape != (len(times), 3):
        one = times.shape == () and values.shape == (3,)
        if not one and (times.size or values.size):
            shapes = f"{times.shape} and {values.shape}"
            raise InputError(f"Expected time_s [N] and xyz [N, 3], or one of each; got {shapes}.")
        times, values = times.reshape(-1), values.reshape(-1, 3)
    return times, values


class Stream:
    """Gives the predictions of `Recognizer.predict`, however the readings are chunked.

    A window is answered once every stream has reached its end, or is overdue.
    """

    def __init__(
        self, current: Callable[[], Classifier], views: Iterable[str] | None, wait_s: float, units: Units
    ) -> None:
        self._current, self._wait_s = current, wait_s
        self._layout = layout = current().manifest.layout
        named = layout.views if views is None else [views] if isinstance(views, str) else views
        self._views = [_view_name(layout, view) for view in named]
        if not self._views or not set(self._views) <= set(layout.views):
            raise InputError(f"The model's views are {', '.join(layout.views)}; got {self._views}.")
        if not 0 <= wait_s < math.inf:
            raise InputError(f"wait_s must be a finite number of seconds from 0, not {wait_s}.")
        self._units = {
            place: units.of(stream.sensor)
            for place, stream in enumerate(layout.streams)
            if stream.view in self._views
        }
        self._repairs = Repairs()
        self._start_afresh()

    def _start_afresh(self) -> None:
        stated = {place: bool(unit) for place, unit in self._units.items()}
        self._windower = Windower(self._layout, stated, self._wait_s, self._repairs)
        self._named: dict[tuple[str | None, str], tuple[Feed, float]] = {}
        self._labeller = Labeller(self._current())

    def _find(self, view: str | None, sensor: str) -> tuple[Feed, float]:
        """The feed that has these names, and what to multiply its values by."""
        if view is None and len(self._views) == 1:
            view = self._views[0]
        place = self._layout.find((view or "", sensor))
        if place is None:
            place = self._layout.find((_view_name(self._layout, view or ""), sensor_name(sensor)))
        for feed in self._windower.feeds:
            if feed.place == place:
                unit = self._units[feed.place]
                return feed, scale_of(feed.stream.sensor, unit) if unit else 1.0
        known = ", ".join(str(feed.stream) for feed in self._windower.feeds)
        raise InputError(f"Got sensor {sensor!r} in view {view!r}; this stream takes {known}.")

    def push(
        self, sensor: str, time_s: ArrayLike, xyz: ArrayLike, view: str | None = None
    ) -> list[Prediction]:
        """Add one reading or many, and return the windows that they complete.

        All streams must be on one clock. `view` may be left out if there is only one.
        If the readings show a wrong unit or clock, this raises `InputError` and starts a new recording.
        """
        found = self._named.get((view, sensor))
        if found is None:
            found = self._named[view, sensor] = self._find(view, sensor)
        feed, scale = found
        stood_us, appended = feed.latest_us, False
        if isinstance(time_s, float):
            try:  # For a sensor's callback, NumPy would take three times as long.
                given: Any = xyz.tolist() if type(xyz) is np.ndarray else xyz
                x, y, z = given
                appended = feed.append(float(time_s) * 1e6, x * scale, y * scale, z * scale)
            except (TypeError, ValueError, OverflowError):
                pass  # `_arrays` says what is wrong.
        try:
            if appended:
                cuts = self._windower.advance(feed, stood_us)
            else:
                times, values = _arrays(self._layout, time_s, xyz)
                if scale != 1.0:
                    values = values * np.float32(scale)
                cuts = self._windower.add(feed, times, values) if len(times) else []
        except ReadingsError:
            self._start_afresh()
            raise
        return self._label(cuts) if cuts else []

    def flush(self) -> list[Prediction]:
        """Answer the windows that were still waiting, and start again as a new recording."""
        try:
            return self._label(self._windower.flush())
        finally:
            self._start_afresh()

    @property
    def repairs(self) -> Repairs:
        """Counts of the readings that were dropped or sorted."""
        try:
            self._windower.settle()
        except ReadingsError:
            self._start_afresh()
            raise
        return self._repairs

    def _label(self, cuts: list[Cut]) -> list[Prediction]:
        classifier = self._current()
        if classifier is not self._labeller.classifier:
            self._labeller = Labeller(classifier)
        predictions = []
        for origin_us, first, signal, present in cuts:
            if len(signal) == 1:
                predictions.append(self._labeller.label_one(first, signal, present, origin_us / 1e6))
            else:
                numbers = np.arange(first, first + len(signal))
                windows = Windows(numbers, signal, present.astype(bool).repeat(len(signal), axis=0))
                predictions += self._labeller.label(windows, origin_us / 1e6)
        return predictions
