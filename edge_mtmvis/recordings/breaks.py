"""Where the readings break off although the clock runs on: at filler rows, pauses and blank lines."""

import math
from itertools import pairwise

import numpy as np

from edge_mtmvis.recordings.job import Job
from edge_mtmvis.recordings.spooled import SpooledStream
from edge_mtmvis.recordings.stored import Stored

_SHORTEST_FILLER_US = 1e6
"""No accelerometer reads exactly 0, 0, 0 for longer than this."""


def _filler(stream: SpooledStream) -> list[tuple[float, float]]:
    """The first and the last time of each long run of zeros."""
    runs: list[tuple[float, float]] = []
    open_run = False
    for piece in stream.pieces():
        zero = np.count_nonzero(piece.xyz, axis=0) == 0
        edges = np.flatnonzero(np.diff(zero, prepend=False, append=False))
        for low, high in edges.reshape(-1, 2).tolist():
            first_us = runs.pop()[0] if open_run and low == 0 else piece.time_us[low]
            runs.append((first_us, piece.time_us[high - 1]))
        open_run = bool(zero[-1])
    return [(first_us, last_us) for first_us, last_us in runs if last_us - first_us > _SHORTEST_FILLER_US]


def drop_filler(stored: Stored, job: Job) -> None:
    """Leave a gap where `acc` is filled with zeros, also in the device's other streams if they are."""
    for (view, sensor), acc in list(stored.streams.items()):
        if sensor != "acc" or not acc.has_zeros or not (runs := _filler(acc)):
            continue
        firsts_us, lasts_us = np.array(runs).T
        for key in [key for key in stored.streams if key[0] == view]:
            stream = stored.streams[key]
            kept = stream.emptied(with_repairs=True)
            for piece in stream.pieces():
                within = firsts_us.searchsorted(piece.time_us, "right") > lasts_us.searchsorted(piece.time_us)
                kept.add(piece.take(~within | piece.xyz.any(axis=0)))
            kept.repairs.invalid += len(stream) - len(kept)
            stored.replace_stream(key, kept)
        seconds = (lasts_us - firsts_us).sum() / 1e6
        job.note_few(
            f"{stored.where}: {seconds:,.0f} s of rows with 0, 0, 0 were left out as filler.", "filler"
        )


def split_at_breaks(stored: Stored, job: Job) -> list[Stored]:
    """A recording for each take between `breaks_us`. They stay on one clock."""
    if not stored.breaks_us:
        return [stored]
    bounds = list(pairwise([-math.inf, *sorted(stored.breaks_us), math.inf]))
    takes = {}
    for key, stream in stored.streams.items():
        takes[key] = [stream.emptied(with_repairs=place == 0) for place in range(len(bounds))]
        for take, (low_us, high_us) in zip(takes[key], bounds, strict=True):
            take.add(stream.between(low_us, high_us))
    parts = stored.split(takes)
    if len(parts) > 1:
        job.note_few(
            f"{stored.where} was split into {len(parts)} recordings, at pauses or blank lines.", "takes"
        )
    return parts
