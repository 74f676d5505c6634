"""Whether a gyroscope can be in the unit that it is said to be in, and if not, which unit fits."""

import math
from collections import Counter

import numpy as np

from edge_mtmvis.recordings.job import Job
from edge_mtmvis.recordings.physics import blocks, convert, factor_to, lengths, rate_hz
from edge_mtmvis.recordings.spooled import SpooledStream
from edge_mtmvis.recordings.stored import Stored
from edge_mtmvis.signals.units import FASTEST_RAD_S

_TURN_S = 0.25
"""Over this, a device hardly changes its rate of turn."""
_TURN_RATIO = (0.025, 12.0)
"""Turning by the gyroscope, over turning by gravity. In 1,024 recordings from eight public sets this was
0.04 to 2.8. Degrees for radians make it 57 times that."""
_MOVING_RAD_S = 0.05
_TURNS_COMPARED = 2
_MPU_6050 = {"g/16384": "deg/s/131"}


def _turn_ratio(gyro: SpooledStream, acc: SpooledStream | None) -> float | None:
    """How far the gyroscope says that the device tilted, over how far gravity says so. None at rest."""
    if acc is None or not acc.can_be_judged:
        return None
    acc_hz, gyro_hz = rate_hz(acc), rate_hz(gyro)
    if min(acc_hz, gyro_hz) < 2 / _TURN_S:
        return None
    size = round(_TURN_S * acc_hz)
    ours, theirs = acc.sample(), gyro.sample()
    if len(acc) != len(gyro) or acc.first_us != gyro.first_us:
        ours = acc.section(0, len(ours.time_us))
        theirs = gyro.between(ours.time_us[0], ours.time_us[-1] + 1)
    if len(ours.time_us) < 8 * size or 2 * len(theirs.time_us) * acc_hz < len(ours.time_us) * gyro_hz:
        return None
    nearest = np.minimum(theirs.time_us.searchsorted(ours.time_us), len(theirs.time_us) - 1)
    down, turning = (blocks(xyz, size).mean(axis=2) for xyz in (ours.xyz, theirs.xyz[:, nearest]))
    down /= lengths(down) + 1e-9
    turning -= turning.mean(axis=1, keepdims=True)  # Its bias.
    tilting = turning - down * (turning * down).sum(axis=0)  # Gravity does not show turns about itself.
    by_gyro, by_gravity = lengths(tilting).mean(), lengths(np.diff(down)).mean() * acc_hz / size
    if by_gravity < _MOVING_RAD_S / 50 or max(by_gyro / 5, by_gravity) < _MOVING_RAD_S:
        return None
    return float(by_gyro / by_gravity)


def _rotation_fault(gyro: SpooledStream, peak: float, ratio: float | None, factor: float = 1) -> str:
    """What would be wrong with the readings if they were multiplied by `factor`."""
    # A stated unit may be that of a sensor with twice the usual range.
    if peak * factor > FASTEST_RAD_S * (2 if gyro.unit else 1):
        return f"reaches {peak:.0f} rad/s, which is too fast"
    if ratio and gyro.unit_from != "file" and ratio * factor > _TURN_RATIO[1]:
        return f"turns {ratio:.0f} times as far as gravity does"
    degrees = math.degrees(1)
    if ratio and gyro.unit_from == "guess" and 0.2 / degrees < ratio * factor < _TURN_RATIO[0]:
        return f"turns only 1/{1 / ratio:.0f} as far as gravity does"
    return ""


def check_rotation(stored: Stored, job: Job, turns_compared: Counter[object]) -> None:
    """Comparing turns takes long, and a file has one unit. So it is done a few times for each file."""
    for key in [key for key in stored.streams if key[1] == "gyro"]:
        gyro, acc = stored.streams[key], stored.streams.get((key[0], "acc"))
        if not gyro.can_be_judged:
            continue
        speeds = np.sort(np.abs(gyro.sample().xyz).max(axis=0))
        peak = float(speeds[int(0.99 * (len(speeds) - 1))])
        settled = gyro.unit_from == "file" or turns_compared[stored.found_in, key] >= _TURNS_COMPARED
        ratio = None if settled else _turn_ratio(gyro, acc)
        turns_compared[stored.found_in, key] += ratio is not None
        in_counts = acc is not None and acc.unit.lstrip("-").startswith("g/") and not gyro.unit
        if not (
            fault := "seems to be in counts, as acc is" if in_counts else _rotation_fault(gyro, peak, ratio)
        ):
            continue
        option = job.units.gyro
        if option and not _rotation_fault(gyro, peak, ratio, abs(factor_to(gyro, "gyro", option))):
            job.note_once(f"{stored.source} says {gyro.unit}, which --gyro-unit overrules.", "overruled gyro")
            convert(stored, key, option)
            continue
        units = () if in_counts else ("deg/s", "rad/s")
        fitting = (u for u in units if not _rotation_fault(gyro, peak, ratio, factor_to(gyro, "gyro", u)))
        reason = f"{'/'.join(filter(None, key))} {fault}."
        if not (unit := next(fitting, "")):
            unit = _MPU_6050.get(acc.unit if acc else "", "deg/s/COUNTS")
            reason += " The sensor's data sheet gives the counts to the deg/s; an MPU-6050 starts at 131."
        job.needs.add(stored.source, reason, {"--gyro-unit": unit})
