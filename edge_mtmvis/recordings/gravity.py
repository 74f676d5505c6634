"""Whether acceleration shows gravity, and if not, which options would make it so."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.errors import InputError
from edge_mtmvis.recordings.job import Job
from edge_mtmvis.recordings.physics import blocks, convert, factor_to, lengths, rate_hz
from edge_mtmvis.recordings.spooled import SpooledStream
from edge_mtmvis.recordings.stored import Stored
from edge_mtmvis.signals.layout import StreamKey
from edge_mtmvis.signals.track import Track
from edge_mtmvis.signals.units import GRAVITY, scale_of

_ACC_UNITS = ("m/s2", "g", "mg", *(f"g/{2**bits}" for bits in range(5, 15)))
_AVERAGED_S = (0.5, 2.0)
"""A step and a slow stride, over which motion averages out."""
_STEADY = 0.15
_CLIP_S = 8.0


class _Size(NamedTuple):
    """The median of some lengths, after their interquartile range as a share of it."""

    unsteadiness: float
    median: float

    @classmethod
    def of(cls, xyz: NDArray[np.float32]) -> "_Size":
        ordered = np.sort(lengths(xyz))
        low, median, high = (float(ordered[len(ordered) * quarter // 4]) for quarter in (1, 2, 3))
        return cls((high - low) / (median + 1e-9), median)


class _Gravity(NamedTuple):
    """What a stream shows of gravity.

    Motion lengthens single readings and turning shortens their means, so gravity lies between the `least`
    and the `most` of those. `size` is the steadiest of them. `motion` is the unsteadiness of single
    readings: a swinging arm also lengthens the means.
    """

    size: float
    unsteadiness: float
    least: float
    most: float
    motion: float
    removed: bool
    brief: bool

    @classmethod
    def of(cls, stream: SpooledStream) -> "_Gravity":
        xyz, brief = stream.sample().xyz, stream.last_us - stream.first_us < _CLIP_S * 1e6
        sizes = [single := _Size.of(xyz)]
        if single.unsteadiness > _STEADY:
            spans = (np.array(_AVERAGED_S) * rate_hz(stream)).tolist()
            sizes += [_Size.of(blocks(xyz, span).mean(axis=2)) for span in spans if 4 * span <= xyz.shape[1]]
        medians, best = [size.median for size in sizes], min(sizes)
        removed = single.unsteadiness > 0.3 and min(medians) < 0.2 * single.median
        return cls(
            best.median, best.unsteadiness, min(medians), max(medians), single.unsteadiness, removed, brief
        )

    def possible(self, factor: float = 1) -> bool:
        """In ten public sets, `size` was 0.54 to 1.9 g. For clips it was up to 2.7."""
        size, least, most = (abs(factor) * value / GRAVITY for value in (self.size, self.least, self.most))
        if self.removed:
            return False
        if self.brief:
            return 0.3 < size < 4
        return 0.4 < size < 2.5 and least < 1.4 + self.motion and most > 0.7 - self.motion / 4

    def likely(self, factor: float = 1) -> bool:
        """What it takes to offer a unit."""
        cancels_out = self.least < (0.6 if self.brief else 0.35) * self.most
        if cancels_out and self.unsteadiness > 0.2:  # As motion without gravity does.
            return False
        size = abs(factor) * self.size / GRAVITY
        return self.possible(factor) and abs(size - 1) < min(0.15 + self.unsteadiness, 0.4)


def _has_offset(sample: Track) -> bool:
    """An analogue sensor's counts lie around the middle of its range, on every axis."""
    means = sample.xyz.mean(axis=1)
    return bool(sample.xyz.min() > 0 and means.min() > 0.6 * means.max())


class _Fault(NamedTuple):
    stored: Stored
    key: StreamKey
    gravity: _Gravity


def _fitting_unit(fault: _Fault) -> str:
    """A named unit goes before counts, as 1,024 to the g cannot be told from mg."""
    stream, sensor = fault.stored.streams[fault.key], fault.key[1]
    factors = {unit: abs(factor_to(stream, sensor, unit)) for unit in _ACC_UNITS}
    fitting = [unit for unit in _ACC_UNITS if fault.gravity.likely(factors[unit])]
    misses = {unit: abs(math.log(fault.gravity.size * factors[unit] / GRAVITY)) for unit in fitting}
    return min(fitting, key=lambda unit: misses[unit] - 0.1 * (not unit.startswith("g/")), default="")


def _ask(fault: _Fault, unit: str, job: Job) -> None:
    """Add the options that would give it gravity. `unit` is the one that fits, if any does."""
    stored, (view, sensor), gravity = fault
    stream, name = stored.streams[view, sensor], f"{view}/{sensor}".lstrip("/")
    in_file = gravity.size / abs(scale_of(sensor, stream.unit or "m/s2"))
    found = (
        f"gravity comes to {gravity.least if gravity.removed else gravity.size:,.1f} m/s² in {name}, not 9.8."
    )
    if in_file > 2 * GRAVITY and job.files.acc_offset is None and _has_offset(stream.sample()):
        cause = "These look like counts around an offset, which the sensor's data sheet gives."
        options = {"--acc-unit": "g/COUNTS", "--acc-offset": "COUNTS"}
    elif unit:
        cause = f"It fits the unit {unit}" + (" (-g, if it has Apple's sign)." if unit == "g" else ".")
        options = {"--acc-unit": unit}
    elif in_file > GRAVITY and not gravity.removed:
        cause, options = f"These look like counts, about {in_file:.0f} to the g.", {"--acc-unit": "g/COUNTS"}
    elif stream.columns and sensor == "acc":
        cause = (
            "It seems to have been removed." + " For a gyroscope, say gyro for linear_acc." * stream.assumed
        )
        if gravity.possible(factor_to(stream, sensor, "g")):  # Hard swings hide gravity too.
            cause += " Or it is in g, and needs --acc-unit g instead."
        options = {"--column": f"{view}_linear_acc={stream.columns}".lstrip("_")}
    else:
        raise InputError(f"{stored.where}: {found} If it was removed, name the sensor linear_acc.")
    job.needs.add(stored.source, f"{found} {cause}", options)


def _convert_with_linear(stored: Stored, key: StreamKey, unit: str) -> None:
    linear = stored.streams.get((key[0], "linear_acc"))
    if linear and linear.unit == stored.streams[key].unit:
        convert(stored, (key[0], "linear_acc"), unit)
    convert(stored, key, unit)


def _fault(stored: Stored, key: StreamKey, job: Job) -> _Fault | None:
    """Where the file's own unit cannot be right and the option's can, the option overrules it."""
    stream, option = stored.streams[key], job.units.acc
    gravity = _Gravity.of(stream)
    stream.forget_sample()
    # Unnamed columns could as well be a gyroscope, whose readings cancel out as they are averaged.
    if gravity.possible() and (option or not stream.assumed or gravity.least > 0.25 * gravity.most):
        return None
    if option and stream.unit_from != "option" and gravity.possible(factor_to(stream, key[1], option)):
        job.note_once(f"{stored.source} says {stream.unit}, which --acc-unit overrules.", "overruled")
        _convert_with_linear(stored, key, option)
        return None
    return _Fault(stored, key, gravity)


def _ask_for_all(faults: list[_Fault], job: Job) -> None:
    """One wild recording can mislead, so the unit to offer is the one that most of them fit."""
    own_units = [_fitting_unit(fault) for fault in faults]
    ((commonest, _),) = Counter(own_units).most_common(1)
    for fault, own in sorted(zip(faults, own_units, strict=True), key=lambda pair: pair[1] != commonest):
        stream = fault.stored.streams[fault.key]
        goes_along = not commonest or fault.gravity.possible(factor_to(stream, fault.key[1], commonest))
        unit = commonest if goes_along else own
        _ask(fault, unit, job)
        if unit:  # So that the gyroscope is judged as it will be.
            _convert_with_linear(fault.stored, fault.key, unit)


def check_gravity(recordings: list[Stored], job: Job) -> None:
    for sensor in ("acc", "gravity"):
        judged = [
            _fault(stored, key, job)
            for stored in recordings
            for key, stream in list(stored.streams.items())
            if key[1] == sensor and stream.can_be_judged
        ]
        if faults := [fault for fault in judged if fault]:
            _ask_for_all(faults, job)
