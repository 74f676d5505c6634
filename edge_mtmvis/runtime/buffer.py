"""The recent readings of one live stream."""

import math

import numpy as np

from edge_mtmvis.errors import InputError
from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.signals.resample import MARGIN_SAMPLES, oversampling
from edge_mtmvis.signals.track import Repairs, Track, join, put_in_order
from edge_mtmvis.signals.units import implausible, scale_of

_CLOCK_RESET_US = 60e6
_PROBE_READINGS = 8
_EMPTY = Track(np.empty(0), np.empty((3, 0), np.float32))


class Buffer:
    """Keeps what the coming windows need, in order and in the model's unit."""

    def __init__(self, layout: Layout, stream: int, unit: str | None) -> None:
        self._layout, self._spec = layout, layout.streams[stream]
        self._scale = np.float32(scale_of(self._spec.sensor, unit)) if unit else None
        self._probe: Track | None = _EMPTY
        self._horizon_us = -math.inf
        self.track = _EMPTY

    def add(self, readings: Track, repairs: Repairs) -> None:
        """Merge valid readings, which may be in any order."""
        if self._scale is not None:
            readings = readings._replace(xyz=readings.xyz * self._scale)
        if self._probe is not None:
            self._check_start(put_in_order(join([self._probe, readings]), Repairs()))
        if readings.time_us.min() < self._horizon_us:
            held = self.track.time_us
            if len(held) and readings.time_us.max() < held[-1] - _CLOCK_RESET_US:
                raise InputError(
                    f"The clock of {self._spec} went back by over a minute. "
                    "Call flush() to start again on the new clock."
                )
            late = readings.time_us < self._horizon_us
            repairs.late += int(late.sum())
            readings = readings.take(~late)
        self.track = put_in_order(join([self.track, readings]), repairs)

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
        if reason := implausible(self._spec.sensor, probe.xyz, self._scale is not None):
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

    def forget_before(self, start_us: float) -> None:
        """Drop all that a window from `start_us` does not use."""
        self._horizon_us = start_us - MARGIN_SAMPLES * self._layout.period_us
        keep = max(int(self.track.time_us.searchsorted(self._horizon_us)) - 1, 0)
        self.track = self.track.take(slice(keep, None))
