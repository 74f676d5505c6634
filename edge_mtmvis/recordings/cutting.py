"""Recordings to a dataset of windows."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.errors import InputError
from edge_mtmvis.names import UNKNOWN, folded
from edge_mtmvis.recordings.clips import Joined
from edge_mtmvis.recordings.events import event_lengths_s, intervals_of, label_moments
from edge_mtmvis.recordings.recording import Recording
from edge_mtmvis.signals.dataset import Dataset, SessionKind
from edge_mtmvis.signals.events import Events, Interval
from edge_mtmvis.signals.layout import UNNAMED_SUBJECT, Layout
from edge_mtmvis.signals.track import Repairs
from edge_mtmvis.signals.windows import UNLABELLED, cut_windows, label_windows, too_short


def _spellings(counts: Counter[str], known: Sequence[str]) -> dict[str, str]:
    """One spelling for labels that differ only in case: the model's, or else the commonest."""
    chosen = {folded(label): label for label in known}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        chosen.setdefault(folded(label), label)
    return {label: chosen[folded(label)] for label in counts}


def _coded(names: list[str], known: Sequence[str] = ()) -> tuple[tuple[str, ...], NDArray[np.int64]]:
    """The distinct names in order, and each one's place among them. An empty name is `UNLABELLED`."""
    spelling = _spellings(Counter(filter(None, names)), known)
    places = {name: place for place, name in enumerate(sorted(set(spelling.values())))}
    return tuple(places), np.array([places[spelling[name]] if name else UNLABELLED for name in names])


def _sessions(recordings: Sequence[Recording]) -> tuple[list[tuple[str, SessionKind]], NDArray[np.int64]]:
    """Each session's name and kind, and each recording's place among them."""

    def start(recording: Recording) -> tuple[str, float, str]:
        return recording.subject, recording.unix_start_us or 0, recording.session.zfill(20)

    def identity(recording: Recording) -> tuple[str, str, SessionKind, str]:
        own_file = recording.source if recording.session_kind == "recording" else ""
        return recording.subject, recording.session, recording.session_kind, own_file

    in_order = dict.fromkeys(map(identity, sorted(recordings, key=start)))
    places = {session: place for place, session in enumerate(in_order)}
    names = [(name, kind) for _, name, kind, _ in in_order]
    return names, np.array([places[identity(recording)] for recording in recordings])


def no_label(source: str, window_s: float) -> InputError:
    return InputError(
        f"{source} has no label that lasts a whole window of {window_s:g} s. "
        "Name the activity in a `label` column, or with --label NAME, --labels FILE.csv, "
        "--folders subject/label or --column label=NAME."
    )


class _Truths:
    """Collects each recording's intervals, for a dataset with events."""

    def __init__(self, events: Collection[str]) -> None:
        self._events, self._clips = events, 0
        self._intervals: list[list[Interval]] = []
        self._repeats_from_s: list[float] = []

    def add(self, recording: Recording, origin_us: float) -> list[Interval]:
        self._intervals.append(intervals_of(recording, origin_us))
        self._repeats_from_s.append(math.inf)
        if isinstance(recording, Joined):
            self._repeats_from_s[-1] = (recording.repeats_from_us - origin_us) / 1e6
            self._clips += recording.clips
        return self._intervals[-1]

    def spelled_as(self, labels: Sequence[str]) -> Events:
        spelling = {folded(label): label for label in labels if label != UNKNOWN}
        scored = [
            [
                interval._replace(label=spelling[folded(interval.label)])
                for interval in intervals
                if interval.start_s < until_s and folded(interval.label) in spelling
            ]
            for intervals, until_s in zip(self._intervals, self._repeats_from_s, strict=True)
        ]
        lengths_s = event_lengths_s(chain.from_iterable(self._intervals), self._events)
        spelled = {spelling[name]: lengths_s[name] for name in spelling if name in lengths_s}
        return Events(spelled, scored, self._repeats_from_s, self._clips)


def cut_recordings(
    recordings: list[Recording],
    layout: Layout,
    known_labels: Sequence[str] = (),
    keep_unlabelled: bool = False,
    events: Collection[str] = (),
) -> Dataset:
    """Cut every recording. This empties the list, to free the readings as the windows grow.

    `events` are folded names. Their clips must have been joined.
    """
    truths = _Truths(events)
    source = recordings[0].source if len({r.source for r in recordings}) == 1 else "The data"
    recordings.sort(key=lambda r: (r.subject, r.name, r.source), reverse=True)
    sessions, session_of = _sessions(recordings[::-1])
    identities = tuple(recording.identity for recording in reversed(recordings))
    # A bytearray grows in place, where joining blocks would hold every window twice.
    signal, repairs, cut_any = bytearray(), Repairs(), False
    present, index, recording_of = [], [], []
    label_of: list[str] = []
    routine_of: list[str] = []
    subject_of: list[str] = []
    for number in range(len(recordings)):
        recording = recordings.pop()
        repairs.add(recording.repairs)
        tracks, origin_us = recording.bind(layout)
        by_routine = {stream: track._replace(label=track.routine) for stream, track in tracks.items()}
        routine_names = [*recording.routines, ""]
        intervals = truths.add(recording, origin_us) if events else []
        for block in cut_windows(layout, tracks, origin_us):
            cut_any = True
            if events:
                names = label_moments(layout, intervals, events, block.number)
            else:
                names = recording.label_names(label_windows(layout, tracks, origin_us, block.number))
            keep = np.array(names, object).astype(bool) | keep_unlabelled
            signal += block.signal[keep].tobytes()
            present.append(block.present[keep])
            index.append(block.number[keep])
            recording_of.append(np.full(keep.sum(), number))
            label_of += compress(names, keep)
            codes = label_windows(layout, by_routine, origin_us, block.number)
            routine_of += [routine_names[code] for code in codes[keep].tolist()]
            subject_of += [recording.subject or UNNAMED_SUBJECT] * int(keep.sum())
    if not cut_any:
        raise InputError(too_short(source, layout.window_s))
    if not label_of:
        raise no_label(source, layout.window_s)
    labels, label = _coded(label_of, [UNKNOWN, *known_labels])
    subjects = sorted(set(subject_of))
    subject_code = {subject: code for code, subject in enumerate(subjects)}
    return Dataset(
        layout,
        labels,
        tuple(subjects),
        np.frombuffer(signal, np.float32).reshape(-1, len(layout.streams), 3, layout.window_samples),
        np.arange(len(label_of)),
        np.concatenate(present),
        label,
        np.array([subject_code[subject] for subject in subject_of]),
        np.concatenate(recording_of),
        np.concatenate(index),
        repairs,
        *_coded(routine_of),
        sessions=tuple(name for name, _ in sessions),
        session=session_of[np.concatenate(recording_of)],
        session_kinds=tuple(kind for _, kind in sessions),
        recordings=identities,
        events=truths.spelled_as(labels) if events else None,
    )
