"""Signs that live readings, or windows given as arrays, have the wrong unit of value or of time."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.errors import InputError
from edge_mtmvis.signals.layout import Layout, StreamSpec
from edge_mtmvis.signals.live.buffer import Buffer
from edge_mtmvis.signals.track import MAX_READING, Track
from edge_mtmvis.signals.units import FASTEST_RAD_S, GRAVITY

_WITH_GRAVITY = ("acc", "gravity")
_AWAKE, _MOST_IN_G, _MOST_IN_M_S2 = 0.7, 2.5, 6 * GRAVITY
"""Gravity in g lies between the first two. Below the first, a sensor has not started or is falling."""
_GRAVITY_READINGS = 8
_TOO_FAST_READINGS = 5
"""Within one window. Fewer may be a glitch."""
_CHECKED_SAMPLES = 2000
_MOST_SHARED = 50
"""By how many the readings that lost their time to another may outnumber those that have their own."""
_FASTEST_HZ, _BURST_READINGS = 16_000, 200
"""Twice the rate that a file may have, after more readings than a radio delivers in one packet."""


class ReadingsError(InputError):
    """Readings have the wrong unit or clock."""


def _check_gravity(stream: StreamSpec, magnitudes: NDArray[np.float32], stated: bool) -> None:
    """A jump lowers the median, so that cannot tell g from m/s². Its landing restores the mean."""
    typical = float(magnitudes.sum()) / len(magnitudes)
    found = f"{stream} has a typical magnitude of {typical:.2f}, but gravity is 9.8 m/s²."
    if 2 * np.count_nonzero(magnitudes > _MOST_IN_M_S2) > len(magnitudes):
        raise ReadingsError(f"{found} Give its real unit with --acc-unit (m/s2, g or mg).")
    if typical < _MOST_IN_G and not stated:
        raise ReadingsError(
            f"{found} If it is in g, pass --acc-unit g. If gravity was removed, name the sensor linear_acc."
        )


def _too_fast(stream: StreamSpec, peak: float) -> ReadingsError:
    return ReadingsError(
        f"{stream} reaches {peak:.0f}, too fast for rad/s. If it is in deg/s, pass --gyro-unit deg/s."
    )


def check_windows(stream: StreamSpec, windows: NDArray[np.float32], stated: bool) -> None:
    """Refuse one stream's windows [N, samples, 3] if they cannot be in the model's unit.

    `stated` says that the user named the unit, which settles the doubtful cases.
    """
    if stream.sensor in _WITH_GRAVITY:
        sample = windows[:: 1 + windows.size // 3 // _CHECKED_SAMPLES]
        mean_square = 3 * float(np.vdot(sample, sample)) / sample.size
        if (GRAVITY / 2) ** 2 < mean_square < (3 * GRAVITY) ** 2:
            return  # Nearly all windows end here, after one call.
        valid = (np.abs(sample) < MAX_READING).all(axis=2)
        magnitudes = np.linalg.norm(sample[valid], axis=1)
        magnitudes = magnitudes[magnitudes > _AWAKE]
        if len(magnitudes) >= _GRAVITY_READINGS:
            _check_gravity(stream, magnitudes, stated)
    elif stream.sensor == "gyro" and not stated:
        sizes = np.abs(windows)
        if sizes.item(sizes.argmax()) <= FASTEST_RAD_S:
            return
        speeds = sizes.max(axis=2)
        fast = (speeds > FASTEST_RAD_S) & (speeds < MAX_READING)
        if fast.sum(axis=1).max() >= _TOO_FAST_READINGS:
            raise _too_fast(stream, speeds[fast].max())


class UnitCheck:
    """Watches one stream's values for as long as it runs: a wrong unit may show only once the wearer moves.

    It needs to see only the readings that have a value of `watched_from` or more.
    """

    def __init__(self, layout: Layout, stream: StreamSpec, stated: bool) -> None:
        self._layout, self._stream, self._stated = layout, stream, stated
        self._magnitudes = np.empty(0, np.float32)
        self._awake_since_us = 0.0
        self._fast_us = np.empty(0)
        self.watched_from = MAX_READING
        if stream.sensor in _WITH_GRAVITY:
            self.watched_from = _AWAKE / math.sqrt(3)
        elif stream.sensor == "gyro" and not stated:
            self.watched_from = FASTEST_RAD_S

    def see(self, readings: Track) -> None:
        if self.watched_from == MAX_READING:
            return
        if self._stream.sensor == "gyro":
            self._see_rotation(readings)
        else:
            self._see_gravity(readings)

    def _see_gravity(self, readings: Track) -> None:
        """Gravity is always there, so half a window of readings settles it."""
        magnitudes = np.linalg.norm(readings.xyz, axis=0)
        awake = magnitudes > _AWAKE
        if not awake.any():
            return
        if not len(self._magnitudes):
            self._awake_since_us = readings.time_us[awake][0]
        self._magnitudes = np.append(self._magnitudes, magnitudes[awake])
        awake_s = abs(readings.time_us[awake][-1] - self._awake_since_us) / 1e6
        if len(self._magnitudes) >= _GRAVITY_READINGS and awake_s >= self._layout.window_s / 2:
            _check_gravity(self._stream, self._magnitudes, self._stated)
            self.watched_from = MAX_READING

    def _see_rotation(self, readings: Track) -> None:
        speeds = np.abs(readings.xyz).max(axis=0)
        others = _TOO_FAST_READINGS - 1
        fast_us = np.append(self._fast_us, readings.time_us[speeds > FASTEST_RAD_S])
        if (np.abs(fast_us[others:] - fast_us[:-others]) < self._layout.window_s * 1e6).any():
            raise _too_fast(self._stream, speeds.max())
        self._fast_us = fast_us[-others:]


class RoundingCheck:
    """Watches for times that have lost their fractions, so that different readings share them.

    While `surplus` is 0, it need not hear of readings that have a time of their own.
    """

    def __init__(self, stream: StreamSpec) -> None:
        self._stream = stream
        self.surplus = 0

    def see(self, shared: int, own: int) -> None:
        self.surplus = max(self.surplus + shared - own, 0)
        if self.surplus >= _MOST_SHARED:
            raise ReadingsError(
                f"Most readings of {self._stream} share their time with another: the times were rounded, "
                "as float32 does to a large clock. Give each reading its own time, in seconds, as float64."
            )


def check_resolution(time_s: NDArray[Any], layout: Layout) -> None:
    """Refuse times in a type that is too narrow for them."""
    if time_s.dtype.kind != "f" or not time_s.size:
        return
    time_s = time_s.ravel()
    typical_s = min(abs(time_s[0]), abs(time_s[-1]))  # One of them may be wild.
    step_s = float(np.spacing(typical_s)) if math.isfinite(typical_s) else 0.0
    if step_s > 0.5 / layout.rate_hz:
        raise ReadingsError(
            f"Times near {typical_s:.0f} s in {time_s.dtype} are rounded to steps of {step_s:g} s, and the "
            f"model needs {layout.rate_hz:g} readings a second. Keep them in float64 from the start."
        )


def check_density(stream: StreamSpec, run: Buffer) -> None:
    """Refuse a stream's first readings if their times are in a unit larger than the second."""
    span_s = (run.last_us - run.first_us) / 1e6
    if len(run.time_us) > _BURST_READINGS + _FASTEST_HZ * span_s:
        raise ReadingsError(
            f"{len(run.time_us)} readings of {stream} lie within {span_s:g} s. "
            "Give the time at which each was measured, in seconds."
        )


def too_far_apart(stream: StreamSpec, step_s: float, rate_hz: float) -> ReadingsError:
    return ReadingsError(
        f"Readings of {stream} are {step_s:g} s apart, and the model needs about {rate_hz:g} a second. "
        "Give the times in seconds."
    )
