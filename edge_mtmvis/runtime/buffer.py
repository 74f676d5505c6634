"""The recent readings of one live stream."""

import math
import struct
from array import array
from collections.abc import Collection, Iterable
from operator import attrgetter

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_mtmvis.errors import InputError
from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.signals.resample import MARGIN_SAMPLES, oversampling
from edge_mtmvis.signals.track import Repairs, Track, drop_invalid, join, put_in_order
from edge_mtmvis.signals.units import implausible, scale_of

_ONE_TIME, _ONE_VALUE = struct.Struct("d"), struct.Struct("3f")
_DOUBLE, _SINGLE = np.dtype(np.float64), np.dtype(np.float32)
_TIMES, _VALUES = attrgetter("times"), attrgetter("values")
_CLOCK_RESET_US = 60e6
_PROBE_READINGS = 8
_EMPTY = Track(np.empty(0), np.empty((3, 0), np.float32))


class Buffer:
    """Keeps what the coming windows need, in the model's unit.

    `times` has seconds, and `values` three numbers for each. They are not NumPy's arrays, which take several
    times as long to join and trim. The first `settled` readings are in order; the others are as they came.
    A chunk that starts after `last_s` may be appended with no check, and `settle` checks it later.
    `lag_s` is how far past its end the last window needed readings, for its filter.
    """

    def __init__(self, layout: Layout, stream: int, unit: str | None) -> None:
        self._layout, self._spec = layout, layout.streams[stream]
        self.scale = np.float32(scale_of(self._spec.sensor, unit)) if unit else None
        self._probe: Track | None = _EMPTY
        self.lag_s = 0.0
        self._keep(_EMPTY, -math.inf)

    def _keep(self, track: Track, horizon_us: float) -> None:
        self.track, self.settled = track, len(track.time_us)
        self.times = array("d", (track.time_us / 1e6).tobytes())
        self.values = array("f", track.xyz.T.tobytes())
        trusted = self._probe is None and len(track.time_us)
        self.last_s = max(float(track.time_us[-1]), horizon_us) / 1e6 if trusted else math.inf

    def settle(self, horizon_us: float, repairs: Repairs) -> float:
        """Merge the new readings into `track`, and return the earliest valid time among them.

        Readings from before the horizon are too late for any window.
        """
        time_s, values, _ = joined([self])
        whole = Track(np.rint(time_s * 1e6), values.reshape(-1, 3).T)
        track, readings = whole.take(slice(self.settled)), whole.take(slice(self.settled, None))
        try:
            readings = drop_invalid(readings, repairs)
            if not len(readings.time_us):
                return math.nan
            if self._probe is not None:
                self._check_start(put_in_order(join([self._probe, readings]), Repairs()))
            if (earliest_us := float(readings.time_us.min())) < horizon_us:
                if len(track.time_us) and readings.time_us.max() < track.time_us[-1] - _CLOCK_RESET_US:
                    raise InputError(
                        f"The clock of {self._spec} went back by over a minute. "
                        "Call flush() to start again on the new clock."
                    )
                late = readings.time_us < horizon_us
                repairs.late += int(late.sum())
                readings = readings.take(~late)
            track = put_in_order(join([track, readings]), repairs)
            return earliest_us
        finally:  # Readings that were refused are dropped.
            self._keep(track, horizon_us)

    def _check_start(self, probe: Track) -> None:
        """Refuse a wrong unit of time or of value, once there is half a window to judge by."""
        time_us = probe.time_us
        if len(time_us) < _PROBE_READINGS or time_us[-1] - time_us[0] < self._layout.window_s * 5e5:
            self._probe = probe
            return
        step_s = float(np.median(np.diff(time_us))) / 1e6
        if step_s > self._spec.max_gap_s:
            raise InputError(
                f"Readings of {self._spec} are {step_s:g} s apart, and the model needs about "
                f"{self._layout.rate_hz:g} a second. Give the times in seconds."
            )
        if reason := implausible(self._spec.sensor, probe.xyz, self.scale is not None):
            raise InputError(f"{reason} In Python, that option is units=Units(...).")
        self._probe = None

    def complete(self, origin_us: float) -> int:
        """How many windows from the origin have all the readings that they will use."""
        time_us, layout = self.track.time_us, self._layout
        if not len(time_us):
            return 0
        reach_us = float(time_us[-1]) - origin_us - (layout.window_samples - 1) * layout.period_us
        count = max(math.floor(reach_us / layout.hop_us) + 1, 0)
        # A window that is filtered also uses the readings just after it.
        settled = max(math.floor((reach_us - MARGIN_SAMPLES * layout.period_us) / layout.hop_us) + 1, 0)
        if settled < count:
            starts_us = origin_us + np.arange(settled, count) * layout.hop_us
            filtered = oversampling(layout, time_us, starts_us) > 1
            if filtered.any():
                return settled + int(filtered.argmax())
        return count

    def forget_before(self, horizon_us: float) -> None:
        """Drop all settled readings before the horizon but the last."""
        keep = max(int(self.track.time_us.searchsorted(horizon_us)) - 1, 0)
        self._keep(self.track.take(slice(keep, None)), horizon_us)


def packed(time_s: ArrayLike, xyz: ArrayLike, scale: np.float32 | None) -> tuple[bytes, bytes, float, float]:
    """One reading or many as a buffer holds them, with the first and the last time."""
    if isinstance(time_s, float) and isinstance(xyz, (list, tuple)) and scale is None:
        try:  # For a sensor's callback, NumPy would take three times as long.
            return _ONE_TIME.pack(time_s), _ONE_VALUE.pack(*xyz), time_s, time_s
        except (struct.error, OverflowError):
            pass
    try:
        times, values = np.asarray(time_s, _DOUBLE), np.asarray(xyz, _SINGLE)
    except (TypeError, ValueError) as error:
        raise InputError(f"Readings must be numbers: {error}") from None
    if values.shape != times.shape + (3,) or times.ndim > 1 or not times.size:  # noqa: RUF005
        if times.size or values.size:
            shapes = f"{times.shape} and {values.shape}"
            raise InputError(f"Expected time_s [N] and xyz [N, 3], or one of each; got {shapes}.")
        return b"", b"", math.nan, math.nan
    return (
        times.tobytes(),
        (values if scale is None else values * scale).tobytes(),
        times.item(0),
        times.item(-1),
    )


def joined(buffers: Collection[Buffer]) -> tuple[NDArray[np.float64], NDArray[np.float32], list[int]]:
    """A copy of the readings, end to end: seconds [N], values [3N], and how many each buffer gave."""
    times = [*map(_TIMES, buffers)]
    values = np.frombuffer(b"".join(map(_VALUES, buffers)), _SINGLE)
    return np.frombuffer(b"".join(times)), values, [*map(len, times)]


def accept(buffers: Iterable[Buffer], spent: Iterable[int]) -> None:
    """Note that all readings are valid and in order. Of each buffer's first `spent`, keep only the last."""
    for buffer, count in zip(buffers, spent):  # noqa: B905
        del buffer.times[: count - 1], buffer.values[: 3 * count - 3]
        buffer.settled = len(buffer.times)
