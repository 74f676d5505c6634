"""DATA to recordings in memory, or straight to a dataset."""

from collections.abc import Collection, Sequence
from itertools import compress

import numpy as np

from edge_mtmvis.choices import DEFAULT_WINDOW_S, ViewBy
from edge_mtmvis.errors import InputError
from edge_mtmvis.names import UNKNOWN, folded
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.recordings.clips import with_clips_joined
from edge_mtmvis.recordings.cutting import cut_recordings
from edge_mtmvis.recordings.events import event_lengths_s, find_events, intervals_of, window_for
from edge_mtmvis.recordings.layouts import choose_layout
from edge_mtmvis.recordings.reader import read_recordings
from edge_mtmvis.recordings.recording import Recording
from edge_mtmvis.recordings.sources import Data
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.events import HOPS_A_WINDOW
from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.signals.units import Units
from edge_mtmvis.signals.windows import UNLABELLED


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
    return dataset_of(read_all(data, units, progress), window_s, view_by, keep_unlabelled)


def _window_s(recordings: Sequence[Recording], events: Collection[str]) -> float:
    if not events:
        return DEFAULT_WINDOW_S
    intervals = [interval for recording in recordings for interval in intervals_of(recording)]
    long_activities = {folded(interval.label) for interval in intervals} - {*events, UNKNOWN}
    lengths_s = event_lengths_s(intervals, events).values()
    return window_for(lengths_s, bool(long_activities)) if lengths_s else DEFAULT_WINDOW_S


def dataset_of(
    recordings: list[Recording],
    window_s: float | None,
    view_by: ViewBy,
    keep_unlabelled: bool = False,
    hop_s: float | None = None,
    events: Collection[str] = (),
) -> Dataset:
    """`load_dataset`, for recordings that have been read. This empties the list.

    `events` are folded names. A window or a hop that is None is chosen to suit them.
    """
    if events:
        recordings[:] = with_clips_joined(recordings, events, apart=True)
    window_s = _window_s(recordings, events) if window_s is None else window_s
    layout = choose_layout(recordings, window_s, view_by, hop_s, HOPS_A_WINDOW if events else 2)
    dataset = cut_recordings(recordings, layout, (), keep_unlabelled, events)
    # A stream that no labelled window has would feed the model through weights that never learned.
    labelled = (dataset.label != UNLABELLED) | (dataset.routine != UNLABELLED)
    seen = dataset.present[labelled].any(axis=0)
    return dataset.with_streams(list(compress(layout.streams, np.ravel(seen)))) if labelled.any() else dataset


def cut_stage(
    recordings: list[Recording], layout: Layout, labels: Sequence[str], events: Collection[str] | None
) -> Dataset:
    """The labelled windows, for a model with those `labels` and `events`. None means that it can have none.

    A new activity is an event if its lengths say so. One that the model has stays what it is.
    """
    found = set[str]()
    if events is not None:
        present = {folded(label) for recording in recordings for label in recording.labels}
        new = find_events(recordings, beside_events=bool(events)) - set(map(folded, labels))
        found = new | (present & set(map(folded, events)))
    if found:
        recordings[:] = with_clips_joined(recordings, found, apart=False)
    return cut_recordings(recordings, layout, labels, events=found)
