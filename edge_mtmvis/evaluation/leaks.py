"""Recordings that hold the same readings. Training on one would give away the test on the other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from edge_mtmvis.evaluation.answers import Mask
from edge_mtmvis.names import folded
from edge_mtmvis.recordings.copies import Copy, find_copies
from edge_mtmvis.recordings.recording import Identity, Recording
from edge_mtmvis.signals.dataset import Dataset

_MOSTLY = 0.5
_MOST_NOTES = 10


@dataclass(frozen=True)
class Leak:
    """`left_out` is the recording that was dropped because it adds little. If None, both are kept."""

    copy: Copy
    left_out: Identity | None


def _length_s(recording: Recording) -> float:
    return max(float(track.time_us[-1] - track.time_us[0]) for track in recording.tracks.values()) / 1e6


def _adds_little(recording: Recording, other: Recording, shared_s: float) -> bool:
    """Whether the other has most of its readings, and all of its streams and labels."""
    labels, others_labels = ({*map(folded, (*r.labels, *r.routines))} for r in (recording, other))
    is_covered = recording.tracks.keys() <= other.tracks.keys() and labels <= others_labels
    return is_covered and shared_s >= _MOSTLY * _length_s(recording)


def drop_repeats(recordings: list[Recording]) -> list[Leak]:
    """Find the copies, and take from the list each recording that only repeats another."""
    by_identity = {recording.identity: recording for recording in recordings}
    leaks, dropped = [], set[Identity]()
    for copy in find_copies(recordings):
        if dropped & {copy.first, copy.second}:
            continue
        shorter, longer = sorted((by_identity[copy.second], by_identity[copy.first]), key=_length_s)
        if _adds_little(shorter, longer, copy.seconds):
            dropped.add(shorter.identity)
        leaks.append(Leak(copy, shorter.identity if shorter.identity in dropped else None))
    recordings[:] = [recording for recording in recordings if recording.identity not in dropped]
    return leaks


def _windows_of(dataset: Dataset, recordings: set[Identity]) -> Mask:
    codes = [code for code, identity in enumerate(dataset.recordings) if identity in recordings]
    return np.isin(dataset.recording, codes)


def copies_of(others: Dataset, dataset: Dataset, leaks: Sequence[Leak]) -> Mask:
    """The dataset's windows whose recording shares readings with another one, which `others` has."""
    held = {others.recordings[code] for code in np.unique(others.recording)} if leaks else set()
    partners = {leak.copy.first for leak in leaks if leak.copy.second in held}
    partners |= {leak.copy.second for leak in leaks if leak.copy.first in held}
    return _windows_of(dataset, partners)


def without_overlaps(dataset: Dataset, leaks: Sequence[Leak]) -> Dataset:
    """Only the first of each two recordings that share readings."""
    return dataset.select(~_windows_of(dataset, {leak.copy.second for leak in leaks if not leak.left_out}))


def leak_notes(leaks: Sequence[Leak]) -> Iterator[str]:
    for leak in leaks[:_MOST_NOTES]:
        if leak.left_out:
            which = "first" if leak.left_out == leak.copy.first else "second"
            yield f"{leak.copy}, so the {which} is left out."
        else:
            yield f"{leak.copy}, so neither is learned from while the other is tested."
    if len(leaks) > _MOST_NOTES:
        yield f"There are {len(leaks) - _MOST_NOTES} more pairs of copies. The JSON has all under `copies`."
