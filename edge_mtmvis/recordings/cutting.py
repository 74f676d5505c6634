"""Recordings to a dataset of windows."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.errors import InputError
from edge_mtmvis.names import UNKNOWN, folded
from edge_mtmvis.recordings.recording import Recording
from edge_mtmvis.signals.dataset import Dataset, SessionKind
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


def cut_recordings(
    recordings: list[Recording],
    layout: Layout,
    known_labels: Sequence[str] = (),
    keep_unlabelled: bool = False,
) -> Dataset:
    """Cut every recording. This empties the list, to free the readings as the windows grow."""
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
        for block in cut_windows(layout, tracks, origin_us):
            cut_any = True
            codes = label_windows(layout, tracks, origin_us, block.number)
            keep = (codes != UNLABELLED) | keep_unlabelled
            signal += block.signal[keep].tobytes()
            present.append(block.present[keep])
            index.append(block.number[keep])
            recording_of.append(np.full(keep.sum(), number))
            label_of += recording.label_names(codes[keep])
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
    )
