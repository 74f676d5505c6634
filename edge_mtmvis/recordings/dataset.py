"""Recordings to one array of labelled windows, and the layout that suits them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.errors import InputError
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.recordings.columns import folded
from edge_mtmvis.recordings.reader import read_recordings
from edge_mtmvis.recordings.recording import Recording
from edge_mtmvis.recordings.sources import Data
from edge_mtmvis.signals.layout import (
    DEFAULT_WINDOW_S,
    MIN_WINDOW_SAMPLES,
    UNNAMED_SUBJECT,
    UNNAMED_VIEW,
    Layout,
    StreamKey,
    StreamSpec,
    ViewBy,
)
from edge_mtmvis.signals.track import Repairs
from edge_mtmvis.signals.units import Units
from edge_mtmvis.signals.windows import UNLABELLED, cut_windows, label_windows, too_short

MAX_RATE_HZ = 50
_FEWEST_READINGS = 2
_PAUSE_US = 2e6


def part_of(
    bouts: Iterable[NDArray[np.intp]], index: NDArray[np.int64], layout: Layout, start: float, stop: float
) -> NDArray[np.bool_]:
    """`Dataset.part`, for any windows. `index` is each one's start, in hops."""
    chosen = np.zeros(len(index), bool)
    for bout in bouts:
        low, high = round(start * len(bout)), round(stop * len(bout))
        rows = bout[low:high]
        if low:
            rows = rows[index[rows] >= index[bout[low - 1]] + layout.hops_apart]
        chosen[rows] = True
    return chosen


@dataclass(frozen=True)
class Dataset:
    """A selection of windows. Selections share one `signal` array, so they cost no memory.

    Each array but `signal` has an entry for each selected window. `row` is its place in `signal`,
    `index` its start in hops within its recording, and `label` and `routine` may each be `UNLABELLED`.
    """

    layout: Layout
    labels: tuple[str, ...]
    subjects: tuple[str, ...]
    signal: NDArray[np.float32]
    row: NDArray[np.int64]
    present: NDArray[np.bool_]
    label: NDArray[np.int64]
    subject: NDArray[np.int64]
    recording: NDArray[np.int64]
    index: NDArray[np.int64]
    repairs: Repairs = field(default_factory=Repairs)
    routines: tuple[str, ...] = ()
    routine: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))

    def __post_init__(self) -> None:
        if not self.routines:
            object.__setattr__(self, "routine", np.full(len(self.row), UNLABELLED))

    def __len__(self) -> int:
        return len(self.row)

    def select(self, which: slice | NDArray[np.bool_] | NDArray[np.int64]) -> "Dataset":
        names = ("row", "present", "label", "subject", "recording", "index", "routine")
        return replace(self, **{name: getattr(self, name)[which] for name in names})

    def compacted(self) -> "Dataset":
        """The labelled windows, with only the labels and subjects that they have."""
        kept = self.select(self.label != UNLABELLED)
        labels, label = np.unique(kept.label, return_inverse=True)
        subjects, subject = np.unique(kept.subject, return_inverse=True)
        names = tuple(self.labels[i] for i in labels), tuple(self.subjects[i] for i in subjects)
        return replace(kept, labels=names[0], subjects=names[1], label=label, subject=subject)

    def bouts(self) -> list[NDArray[np.intp]]:
        """The positions of each recording's windows of each activity, in order of time."""
        order = np.lexsort((self.index, self.label, self.recording))
        changes = np.diff(self.recording[order]).astype(bool) | np.diff(self.label[order]).astype(bool)
        return np.split(order, changes.nonzero()[0] + 1) if len(self) else []

    def part(self, start: float, stop: float) -> NDArray[np.bool_]:
        """That fraction of each bout, in time. It shares no sample with what comes before `start`."""
        return part_of(self.bouts(), self.index, self.layout, start, stop)

    def windows(self) -> NDArray[np.float32]:
        """The selected windows, as a new array [N, streams, 3, samples]."""
        windows = self.signal[self.row]
        windows[~self.present] = 0
        return windows

    def batches(self, size: int = 512) -> Iterable["Dataset"]:
        return (self.select(slice(low, low + size)) for low in range(0, len(self), size))


def rate_of(time_us: NDArray[np.float64]) -> float:
    """The rate of two or more readings. Counting them, not timing them, allows for bursts."""
    steps = np.diff(time_us[:100_000])
    return float(1e6 / steps[steps <= max(_PAUSE_US, 4 * np.median(steps))].mean())


def max_gap_s(rate_hz: float) -> float:
    return round(max(0.5, 5 / rate_hz), 1)


def _rates(recordings: Sequence[Recording]) -> dict[StreamKey, float]:
    rates = defaultdict(list)
    for recording in recordings:
        for key, track in recording.tracks.items():
            if len(track.time_us) > 1 and key not in recording.spare:
                rates[key].append(rate_of(track.time_us))
    return {key: float(np.median(found)) for key, found in rates.items()}


def choose_layout(recordings: Sequence[Recording], window_s: float, view_by: ViewBy) -> Layout:
    """Take every stream in the data, at the fastest one's rate up to 50 Hz."""
    if not 0 < window_s < math.inf:
        raise InputError(f"--window must be a positive number of seconds, not {window_s}.")
    found = _rates(recordings)
    if not found:
        raise InputError(too_short(recordings[0].source, window_s))
    if (fastest := max(found.values())) * window_s < _FEWEST_READINGS:
        raise InputError(
            f"{recordings[0].source} has a reading every {1 / fastest:.3g} s, too few for windows of "
            f"{window_s:g} s. Check that the time column is in the unit that its name gives, "
            "or raise --window."
        )
    named = sorted({view for view, _ in found if view})
    if len(named) > 1 and any(not view for view, _ in found):
        source = next(r.source for r in recordings if any(not view for view, _ in r.tracks))
        raise InputError(
            f"{source} has readings with no view, and other readings come from {', '.join(named)}. "
            "Say which device it is, in a `view` column or with --view."
        )
    only_view = named[0] if named else UNNAMED_VIEW
    rates = {(view or only_view, sensor): rate for (view, sensor), rate in found.items()}
    streams = tuple(StreamSpec(*key, max_gap_s(rates[key])) for key in sorted(rates))
    rate_hz = max(min(round(max(rates.values())), MAX_RATE_HZ), 1)
    rate_hz = max(rate_hz, min(math.ceil(MIN_WINDOW_SAMPLES / window_s), MAX_RATE_HZ))
    samples = round(window_s * rate_hz)
    return Layout(streams, float(rate_hz), samples, samples // 2, view_by)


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


def cut_recordings(
    recordings: list[Recording],
    layout: Layout,
    known_labels: Sequence[str] = (),
    keep_unlabelled: bool = False,
) -> Dataset:
    """Cut every recording. This empties the list, to free the readings as the windows grow."""
    source = recordings[0].source if len({r.source for r in recordings}) == 1 else "The data"
    recordings.sort(key=lambda r: (r.subject, r.name, r.source), reverse=True)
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
        raise InputError(
            f"{source} has no label that lasts a whole window of {layout.window_s:g} s. "
            "Name the activity in a `label` column, or with --label NAME, --labels FILE.csv, "
            "--folders subject/label or --column label=NAME."
        )
    labels, label = _coded(label_of, known_labels)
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
    )


def read_all(data: Data, units: Units | None = None, progress: Progress = silent) -> list[Recording]:
    recordings = []
    with progress("Reading recordings", None) as advance:
        for recording in read_recordings(data, units):
            recordings.append(recording)
            advance()
    return recordings


def of_one_person(recordings: list[Recording], subject: str | None) -> list[Recording]:
    """If the recordings name several people, those of `subject`; otherwise all."""
    named = sorted({recording.subject for recording in recordings} - {""})
    if len(named) > 1 and subject not in named:
        problem = "--subject must pick one" if subject is None else f"{subject!r} is not one"
        raise InputError(f"The data has several people, and {problem}: {', '.join(named[:20])}.")
    return [recording for recording in recordings if len(named) < 2 or recording.subject == subject]


def load_dataset(
    data: Data,
    window_s: float = DEFAULT_WINDOW_S,
    view_by: ViewBy = "position",
    units: Units | None = None,
    progress: Progress = silent,
    keep_unlabelled: bool = False,
) -> Dataset:
    """Read DATA and cut its labelled windows, or all of them, in a layout chosen for it."""
    recordings = read_all(data, units, progress)
    dataset = cut_recordings(recordings, choose_layout(recordings, window_s, view_by), (), keep_unlabelled)
    # A stream that no labelled window has would feed the model through weights that never learned.
    seen = dataset.present.any(axis=0)
    if seen.all():
        return dataset
    layout = replace(dataset.layout, streams=tuple(compress(dataset.layout.streams, np.ravel(seen))))
    return replace(dataset, layout=layout, signal=dataset.signal[:, seen], present=dataset.present[:, seen])
