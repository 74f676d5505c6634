"""The facts that `inspect` reports, gathered one recording at a time."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.names import folded
from edge_mtmvis.recordings.copies import Copy
from edge_mtmvis.recordings.layouts import max_gap_s, rate_of
from edge_mtmvis.recordings.recording import Recording
from edge_mtmvis.recordings.stored import Stored
from edge_mtmvis.signals.layout import UNNAMED_SUBJECT, UNNAMED_VIEW, StreamKey
from edge_mtmvis.signals.track import Repairs, Track
from edge_mtmvis.signals.units import GRAVITY, unit_of

_HEAD_READINGS = 20_000
_CLIPPED_SHARE = 0.01
_ZEROS_SHARE = 0.05


@dataclass
class StreamFacts:
    """`units` are as the files state them, or as assumed. A new model leaves a `spare` stream out."""

    view: str
    sensor: str
    units: list[str] = field(default_factory=list)
    rate_hz: float | None = None
    readings: int = 0
    recordings: int = 0
    minutes: float = 0
    gaps: int = 0
    gap_minutes: float = 0
    spare: bool = True


@dataclass
class LabelFacts:
    minutes: float = 0
    windows: int = 0
    people: list[str] = field(default_factory=list)


@dataclass
class Inspection:
    """`notes` say how the files were read, and `warnings` what would hurt training.

    `columns` lists the files' columns under what became of them, such as "time" or "not used".
    """

    ROWS = "streams"
    people: list[str]
    recordings: int
    apps: list[str]
    views: list[str] = field(default_factory=list)
    sensors: list[str] = field(default_factory=list)
    streams: list[StreamFacts] = field(default_factory=list)
    minutes: float = 0
    unlabelled_minutes: float = 0
    labels: dict[str, LabelFacts] = field(default_factory=dict)
    routine_minutes: dict[str, float] = field(default_factory=dict)
    repairs: Repairs = field(default_factory=Repairs)
    columns: dict[str, list[str]] = field(default_factory=dict)
    copies: list[Copy] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def _faults(sensor: str, sample: Track) -> Iterator[str]:
    xyz = sample.xyz
    if xyz.shape[1] < 100:
        return
    if not np.ptp(xyz, axis=1).any():
        yield "repeats one value, as a dead sensor does"
        return
    peak = np.abs(xyz).max()
    if (
        peak > {"acc": 15, "gyro": 2}.get(sensor, np.inf)
        and (np.abs(xyz) == peak).any(0).mean() > _CLIPPED_SHARE
    ):
        yield "often reaches the end of the sensor's range"
    if sensor == "linear_acc" and np.linalg.norm(xyz.mean(axis=1)) > 0.7 * GRAVITY:
        yield "has gravity in it, so it may be acc"
    if sensor == "acc" and (~xyz.any(axis=0)).mean() > _ZEROS_SHARE:
        yield "has many short runs of 0, 0, 0, which may be filler"


class Survey:
    def __init__(self, report: Inspection) -> None:
        self.report = report
        self.streams: dict[StreamKey, StreamFacts] = {}
        self.rates: dict[StreamKey, list[float]] = defaultdict(list)
        self.faults: dict[str, list[str]] = defaultdict(list)
        self.heads: list[Recording] = []
        self._spellings: dict[str, str] = {}

    def label(self, name: str) -> LabelFacts:
        return self.report.labels.setdefault(self._spellings.setdefault(folded(name), name), LabelFacts())

    def _count_labels(self, piece: Recording, minutes: NDArray[np.float64]) -> None:
        (track,), report = piece.tracks.values(), self.report
        assert track.label is not None and track.routine is not None
        unlabelled, *labelled = np.bincount(track.label + 1, minutes).tolist()
        report.minutes += unlabelled + sum(labelled)
        report.unlabelled_minutes += unlabelled
        for name, spent in zip(piece.labels, labelled, strict=False):
            facts = self.label(name)
            facts.minutes += spent
            facts.people = sorted({*facts.people, piece.subject or UNNAMED_SUBJECT})
        for name, spent in zip(
            piece.routines, np.bincount(track.routine + 1, minutes)[1:].tolist(), strict=False
        ):
            report.routine_minutes[name] = report.routine_minutes.get(name, 0) + spent

    def add(self, stored: Stored) -> None:
        self.report.repairs.add(stored.repairs)
        longest = max(stored.streams.values(), key=lambda stream: stream.last_us - stream.first_us)
        head = Recording(stored.subject, stored.name, stored.source, spare=stored.spare)
        self.heads.append(head)
        for key, stream in stored.streams.items():
            facts = self.streams.setdefault(key, StreamFacts(key[0] or UNNAMED_VIEW, key[1]))
            assumed = "not stated" if unit_of(key[1]) == unit_of("") else f"{unit_of(key[1])} (assumed)"
            facts.units = sorted({*facts.units, stream.unit or assumed})
            facts.readings += len(stream)
            facts.recordings += 1
            facts.spare &= key in stored.spare
            if len(stream) < 2:
                continue
            rate_hz = rate_of(stream.section(0, _HEAD_READINGS).time_us)
            self.rates[key].append(rate_hz)
            # Two readings at the stream's rate are all that choosing a layout needs.
            head.tracks[key] = Track(np.array([0, 1e6 / rate_hz]), np.zeros((3, 2), np.float32))
            for fault in _faults(key[1], stream.sample()):
                self.faults[f"{facts.view}/{facts.sensor} {fault}"].append(stored.name)
            stream.forget_sample()
            before_us = stream.first_us - 1e6 / rate_hz
            for track in stream.pieces():
                minutes, before_us = np.diff(track.time_us, prepend=before_us) / 6e7, track.time_us[-1]
                gap = minutes * 60 > max_gap_s(rate_hz)
                facts.gaps += int(gap.sum())
                facts.gap_minutes += float(minutes[gap].sum())
                minutes[gap] = 0
                facts.minutes += float(minutes.sum())
                if stream is longest:
                    self._count_labels(stored.coded({key: track}), minutes)
        for (view, one), (other_view, other) in combinations(stored.streams.items(), 2):
            if view[0] != other_view[0] and (one.last_us < other.first_us or other.last_us < one.first_us):
                self.faults["Views share no time, so their clocks may differ"].append(stored.name)
                break
