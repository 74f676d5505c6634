"""Arrays [N, channels, samples] to the streams of three axes that a network takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.choices import ViewBy
from edge_mtmvis.errors import InputError
from edge_mtmvis.names import checked_name, plain_name, sensor_name
from edge_mtmvis.recordings.layouts import max_gap_s
from edge_mtmvis.signals.layout import (
    MAX_WINDOW_SAMPLES,
    MIN_WINDOW_SAMPLES,
    UNNAMED_VIEW,
    Layout,
    StreamSpec,
)
from edge_mtmvis.signals.track import MAX_READING
from edge_mtmvis.signals.units import Units, implausible, scale_of

Signal = NDArray[np.float32]
AXES = 3
ASSUMED_RATE_HZ = 50.0
"""A fit needs a rate only to place its frequency bands, so a wrong one costs little until the export."""


def _stream_keys(names: Sequence[str] | None, channels: int) -> list[tuple[str, str]]:
    """Unnamed streams get names that no sensor has, so nothing is assumed of gravity or units."""
    if names is None:
        return [(UNNAMED_VIEW, f"signal_{place:03}") for place in range(math.ceil(channels / AXES))]
    names = [names] if isinstance(names, str) else names
    if AXES * len(names) != channels:
        raise InputError(
            f"streams names {len(names)} sensors, which have {AXES * len(names)} channels, but X has "
            f"{channels}. X must be [windows, channels, samples], with x, y and z of each sensor in turn."
        )
    parts = (name.rpartition("/") for name in names)
    keys = [
        (plain_name(view) or UNNAMED_VIEW, checked_name(sensor_name(s), "sensor")) for view, _, s in parts
    ]
    if len(set(keys)) < len(keys):
        raise InputError(
            "streams names a sensor twice. Tell them apart by view, as in wrist/acc and hip/acc."
        )
    return keys


@dataclass(frozen=True)
class Channels:
    """How X becomes a signal. The layout's stream i is the channels from `3 * places[i]` on."""

    layout: Layout
    places: tuple[int, ...]
    samples: int
    units: Units

    @classmethod
    def of(
        cls, x: Signal, streams: Sequence[str] | None, rate_hz: float | None, view_by: ViewBy, units: Units
    ) -> Self:
        _, channels, samples = x.shape
        if rate_hz is not None and not 0 < rate_hz < math.inf:
            raise InputError(f"rate_hz must be a positive number of samples a second, not {rate_hz}.")
        if not 1 <= samples <= MAX_WINDOW_SAMPLES:
            raise InputError(f"A window of X has {samples} samples; it must have 1 to {MAX_WINDOW_SAMPLES}.")
        keys = _stream_keys(streams, channels)
        places = tuple(sorted(range(len(keys)), key=keys.__getitem__))
        rate_hz = rate_hz or ASSUMED_RATE_HZ
        repeats = math.ceil(MIN_WINDOW_SAMPLES / samples)  # A shorter window has each sample repeated.
        specs = tuple(StreamSpec(*keys[place], max_gap_s(rate_hz)) for place in places)
        layout = Layout(specs, float(rate_hz * repeats), samples * repeats, samples * repeats // 2, view_by)
        return cls(layout, places, samples, units)

    def signal_of(self, x: Signal) -> tuple[Signal, NDArray[np.bool_]]:
        """The signal [N, streams, 3, samples] in the model's units, and which streams each window has."""
        if x.shape[2] != self.samples:
            raise InputError(
                f"A window of X has {x.shape[2]} samples, and those of the fit had {self.samples}."
            )
        filled = np.pad(x, ((0, 0), (0, -x.shape[1] % AXES), (0, 0)))
        signal = filled.reshape(len(x), -1, AXES, self.samples).take(self.places, axis=1)
        if self.samples < self.layout.window_samples:
            signal = signal.repeat(self.layout.window_samples // self.samples, axis=3)
        present = np.asarray((np.abs(signal) < MAX_READING).all(axis=(2, 3)))
        if len(deaf := np.flatnonzero(~present.any(axis=1))):
            raise InputError(
                f"Window {deaf[0]} of X has a NaN, or a value beyond {MAX_READING:,.0f}, "
                "in every sensor. Each window needs one sensor that has none."
            )
        signal[~present] = 0
        for place, stream in enumerate(self.layout.streams):
            if unit := self.units.of(stream.sensor):
                signal[:, place] *= scale_of(stream.sensor, unit)
        self._check_units(signal, present)
        return signal, present

    def _check_units(self, signal: Signal, present: NDArray[np.bool_]) -> None:
        """As the reader does for files."""
        for place, stream in enumerate(self.layout.streams):
            if not present[:, place].any():
                continue
            readings = signal[present[:, place], place].swapaxes(0, 1).reshape(AXES, -1)
            if reason := implausible(stream.sensor, readings, bool(self.units.of(stream.sensor))):
                raise InputError(f"In X, {reason}")
