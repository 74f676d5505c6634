"""DATA to recordings in memory, or straight to a dataset."""

from itertools import compress

import numpy as np

from edge_mtmvis.choices import DEFAULT_WINDOW_S, ViewBy
from edge_mtmvis.errors import InputError
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.recordings.cutting import cut_recordings
from edge_mtmvis.recordings.layouts import choose_layout
from edge_mtmvis.recordings.reader import read_recordings
from edge_mtmvis.recordings.recording import Recording
from edge_mtmvis.recordings.sources import Data
from edge_mtmvis.signals.dataset import Dataset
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


def dataset_of(
    recordings: list[Recording],
    window_s: float,
    view_by: ViewBy,
    keep_unlabelled: bool = False,
    hop_s: float | None = None,
) -> Dataset:
    """`load_dataset`, for recordings that have been read. This empties the list."""
    layout = choose_layout(recordings, window_s, view_by, hop_s)
    dataset = cut_recordings(recordings, layout, (), keep_unlabelled)
    # A stream that no labelled window has would feed the model through weights that never learned.
    labelled = (dataset.label != UNLABELLED) | (dataset.routine != UNLABELLED)
    seen = dataset.present[labelled].any(axis=0)
    return dataset.with_streams(list(compress(layout.streams, np.ravel(seen)))) if labelled.any() else dataset
