"""Units: what each sensor is measured in, conversions, and values that betray a wrong unit."""

import math
import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.errors import InputError

GRAVITY = 9.80665
_ACCELERATION = {"m/s2": 1.0, "g": GRAVITY, "mg": GRAVITY / 1000}
_ROTATION = {"rad/s": 1.0, "deg/s": math.pi / 180, "mdps": math.pi / 180_000}
ACCELERATIONS = ("acc", "linear_acc", "gravity")
_SCALES = {**dict.fromkeys(ACCELERATIONS, _ACCELERATION), "gyro": _ROTATION}
_SCALED = re.compile(r"(-?)(\d+\.?\d*)?\*?(.*?)(?:/(\d+\.?\d*))?")
_SPELLINGS = {
    "m/s/s": "m/s2",
    "ms-2": "m/s2",
    "ms2": "m/s2",
    "gs": "g",
    "g's": "g",
    "mps2": "m/s2",
    "m/sâ2": "m/s2",  # UTF-8 that a spreadsheet once opened as Windows-1252.
    "â°/s": "deg/s",
    "d/s": "deg/s",
    "o/s": "deg/s",
    "°/s": "deg/s",
    "dps": "deg/s",
    "degrees/s": "deg/s",
    "rads-1": "rad/s",
    "radians/s": "rad/s",
}
TIME_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1e6),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e3),
    "100us": 100.0,
    **dict.fromkeys(("usec", "us", "\u03bcs", "micros", "microseconds"), 1.0),
    **dict.fromkeys(("ns", "nanos", "nanoseconds"), 1e-3),
}
FASTEST_RAD_S = 40.0  # Consumer gyroscopes saturate at 2,000 deg/s, which is 35 rad/s.
_CHECKED_READINGS = 2000


@lru_cache(maxsize=256)
def _plain(unit: str) -> str:
    plain = unicodedata.normalize("NFKC", unit).casefold().replace("\u2212", "-")
    plain = re.sub(r"(/| per )sec(ond)?", "/s", plain)
    return "".join(c for c in plain if c not in " ^*·.()")


def microseconds_in(unit: str) -> float:
    """Zero if it is not a unit of time."""
    return TIME_UNITS.get(_plain(unit), 0.0)


def unit_of(sensor: str) -> str:
    """The unit that a model expects. Sensors with no fixed unit keep that of the training data."""
    return next(iter(_SCALES.get(sensor, ["as trained"])))


def _scale(sensor: str, unit: str) -> float | None:
    plain = _plain(unit)
    match = _SCALED.fullmatch(unit.strip())
    if match and _SPELLINGS.get(plain, plain) not in _SCALES[sensor]:
        sign, times, plain, per = match[1], float(match[2] or 1), _plain(match[3]), float(match[4] or 1)
    else:
        sign, times, per = "", 1, 1
    base = _SCALES[sensor].get(_SPELLINGS.get(plain, plain))
    return (-base if sign else base) * times / per if base and times and per else None


def is_unit_of(sensor: str, unit: str) -> bool:
    return sensor not in _SCALES or _scale(sensor, unit) is not None


def states_a_unit(text: str) -> bool:
    """Counts are no unit: they need a scale."""
    return _plain(text) not in ("", "raw", "lsb", "count", "counts", "adc", "au", "nounits")


def sensor_measured_in(unit: str) -> str:
    """`acc`, `gyro` or `mag`, or empty if the unit does not tell."""
    if _plain(unit) in ("ut", "\u03bct"):
        return "mag"
    return next((sensor for sensor in ("acc", "gyro") if unit and is_unit_of(sensor, unit)), "")


def with_sign_of(other: str, unit: str) -> str:
    """The unit, with Apple's sign if either has it."""
    return "-" + (unit.removeprefix("-") or "m/s2") if other.startswith("-") else unit


def scale_of(sensor: str, unit: str) -> float:
    """What to multiply readings in `unit` by. A unit may be scaled, as in `g/16384`, `0.061mg` or `-g`."""
    if sensor not in _SCALES:
        return 1.0
    if (scale := _scale(sensor, unit)) is None:
        known, counts = ", ".join(_SCALES[sensor]), "deg/s/131" if sensor == "gyro" else "g/16384"
        flag = "--gyro-unit" if sensor == "gyro" else "--acc-unit"
        raise InputError(
            f"{unit!r} is not a unit of {sensor}. {flag} takes {known}, or counts as in {counts}."
        )
    return scale


@dataclass(frozen=True)
class Units:
    """The units of data that states none, or wrong ones. `acc` covers `linear_acc` and `gravity` too."""

    acc: str | None = None
    gyro: str | None = None

    def __post_init__(self) -> None:
        for sensor in ("acc", "gyro"):
            if unit := self.of(sensor):
                scale_of(sensor, unit)

    def of(self, sensor: str) -> str | None:
        if sensor not in _SCALES:
            return None
        return self.gyro if sensor == "gyro" else self.acc


def implausible(sensor: str, xyz: NDArray[np.float32], stated: bool) -> str | None:
    """Why converted readings [3, N] cannot be in the model's unit, or None if they can.

    This is for arrays, which have no clock for the stricter checks that recordings get.
    `stated` says that the user named the unit, which settles the doubtful cases.
    """
    sample = xyz[:, :: 1 + xyz.shape[1] // _CHECKED_READINGS]
    if sensor in ("acc", "gravity"):
        typical = float(np.median(np.linalg.norm(sample, axis=0)))
        if typical > 6 * GRAVITY:
            return (
                f"{sensor} has a typical magnitude of {typical:.0f} m/s², but gravity is 9.8. "
                "Give its real unit with --acc-unit (m/s2, g or mg)."
            )
        if 0.7 < typical < 2.5 and not stated:
            return (
                f"{sensor} has a typical magnitude of {typical:.2f}, but gravity is 9.8 m/s². If it "
                "is in g, pass --acc-unit g. If gravity was removed, name the sensor linear_acc."
            )
    if sensor == "gyro" and not stated:
        peak = float(np.quantile(np.abs(sample).max(axis=0), 0.99))
        if peak > FASTEST_RAD_S:
            return f"gyro reaches {peak:.0f}, too fast for rad/s. If it is in deg/s, pass --gyro-unit deg/s."
    return None
