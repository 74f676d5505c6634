"""The readings of one stream, and how raw ones are put in order."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_READING = 1e6
"""No motion sensor reports more. Larger values are loggers' markers for a missing one."""


class Track(NamedTuple):
    """Readings as `time_us` [N] and `xyz` [3, N], with codes for each one's label and routine if known.

    Times are whole microseconds held in float64, which is exact for Unix time, so moving a
    recording's clock changes no window.
    """

    time_us: NDArray[np.float64]
    xyz: NDArray[np.float32]
    label: NDArray[np.int32] | None = None
    routine: NDArray[np.int32] | None = None

    def take(self, index: slice | NDArray[np.intp] | NDArray[np.bool_]) -> "Track":
        label = None if self.label is None else self.label[index]
        routine = None if self.routine is None else self.routine[index]
        return Track(self.time_us[index], self.xyz[:, index], label, routine)


@dataclass
class Repairs:
    """How many readings were dropped or moved."""

    invalid: int = 0
    repeated: int = 0
    conflicting: int = 0
    out_of_order: int = 0
    late: int = 0
    stray: int = 0

    def add(self, other: "Repairs") -> None:
        for name, count in vars(other).items():
            setattr(self, name, getattr(self, name) + count)

    def __str__(self) -> str:
        meaning = {
            "invalid": "dropped as empty or not finite",
            "repeated": "dropped as repeats",
            "conflicting": "dropped for sharing another's timestamp",
            "out_of_order": "sorted into place",
            "late": "dropped as late",
            "stray": "dropped for a time far from the others",
        }
        return ", ".join(f"{n} {meaning[name]}" for name, n in vars(self).items() if n)


def join(tracks: list[Track]) -> Track:
    if len(tracks) == 1:
        return tracks[0]
    labels = [track.label for track in tracks if track.label is not None]
    routines = [track.routine for track in tracks if track.routine is not None]
    return Track(
        np.concatenate([track.time_us for track in tracks]),
        np.concatenate([track.xyz for track in tracks], axis=1),
        np.concatenate(labels) if labels else None,
        np.concatenate(routines) if routines else None,
    )


def all_valid(values: NDArray[np.float32]) -> bool:
    """Whether values [N] are all finite and under `MAX_READING`. A dot product usually tells, and sooner."""
    return bool(np.vdot(values, values) < MAX_READING**2 or np.abs(values).max() < MAX_READING)


def drop_invalid(track: Track, repairs: Repairs) -> Track:
    if np.abs(track.xyz).max(initial=0) < MAX_READING and np.isfinite(track.time_us).all():
        return track
    valid = np.isfinite(track.time_us) & (np.abs(track.xyz) < MAX_READING).all(axis=0)
    repairs.invalid += int((~valid).sum())
    return track.take(valid)


def put_in_order(track: Track, repairs: Repairs) -> Track:
    """Sort by time and keep one reading for each timestamp.

    Of readings that share a timestamp the one with the least x, then y, then z is kept, so the
    result does not depend on the order in which they came.
    """
    time_us = track.time_us
    if (time_us[1:] > time_us[:-1]).all():
        return track
    repairs.out_of_order += int((time_us[1:] < time_us[:-1]).sum())
    order = np.argsort(time_us, kind="stable")
    same_time = np.diff(time_us[order]) == 0
    tied = np.append(same_time, False) | np.append(False, same_time)
    rows = order[tied]
    order[tied] = rows[np.lexsort((*track.xyz[::-1, rows], time_us[rows]))]
    track = track.take(order)
    same_value = (track.xyz[:, 1:] == track.xyz[:, :-1]).all(axis=0)
    repairs.repeated += int((same_time & same_value).sum())
    repairs.conflicting += int((same_time & ~same_value).sum())
    return track.take(np.concatenate([[True], ~same_time]))
