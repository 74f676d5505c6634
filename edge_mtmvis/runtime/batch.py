"""Predicting many windows at once: whole recordings from files, or arrays."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_mtmvis.errors import InputError
from edge_mtmvis.recordings.sources import Data
from edge_mtmvis.runtime.classifier import Classifier
from edge_mtmvis.runtime.labeller import Labeller
from edge_mtmvis.runtime.labels import Prediction
from edge_mtmvis.signals.live.checks import check_windows
from edge_mtmvis.signals.track import MAX_READING, Repairs, all_valid
from edge_mtmvis.signals.units import Units, scale_of
from edge_mtmvis.signals.windows import too_short
from edge_mtmvis.spec import PROBABILITIES

_BLOCK = 64
"""Windows that are copied and run together. They stay in the processor's cache."""


class Skipped:
    """What `iter_predict` left out: readings, and whole recordings with the reason."""

    def __init__(self) -> None:
        self.repairs = Repairs()
        self.recordings: list[str] = []


def predict_recordings(
    classifier: Classifier, data: Data, units: Units | None, skipped: Skipped
) -> Iterator[Prediction]:
    from edge_mtmvis.recordings.reader import note_absent_streams, open_recordings  # Not for a live device.

    layout = classifier.manifest.layout
    answered, refusal = False, ""
    with open_recordings(data, units) as recordings:
        note_absent_streams(recordings, layout)
        for recording in recordings:
            try:
                clock_s = recording.origin_us(layout) / 1e6
            except InputError as error:
                reason = str(error)
            else:
                skipped.repairs.add(recording.repairs_of(layout.bind(recording.streams, recording.source)))
                reason, labeller = too_short(recording.source, layout.window_s), Labeller(classifier)
                for windows, truths in recording.windows(layout):
                    for answer, truth in zip(labeller.label(windows, 0.0), truths, strict=True):
                        yield answer._replace(
                            subject=recording.subject,
                            recording=recording.name,
                            true_label=truth,
                            clock_s=clock_s,
                        )
                    answered, reason = True, ""
            if reason:
                refusal = refusal or reason
                skipped.recordings.append(f"Recording {recording.name!r} of {reason}")
    if not answered:
        raise InputError(refusal)


def predict_windows(
    classifier: Classifier, windows: Mapping[str, ArrayLike], units: Units
) -> NDArray[np.float32]:
    layout = classifier.manifest.layout
    arrays = {name: np.asarray(values, np.float32) for name, values in windows.items()}
    count = max((len(array) for array in arrays.values() if array.ndim), default=0)
    streams, expected = {}, (count, layout.window_samples, 3)
    for name, array in arrays.items():
        view, _, sensor = name.rpartition("/")
        index = layout.find((view, sensor))
        if index is None:
            raise InputError(f"Got {name!r}; the model takes {', '.join(map(str, layout.streams))}.")
        if array.shape != expected:
            raise InputError(f"{name} has the shape {array.shape}; expected {expected}.")
        streams[index] = array
    if not count:
        raise InputError("There must be a window.")
    for index, array in streams.items():
        stream = layout.streams[index]
        unit = units.of(stream.sensor)
        if unit:
            streams[index] = array * np.float32(scale_of(stream.sensor, unit))
        check_windows(stream, streams[index], stated=bool(unit))
    given, parts = [index in streams for index in range(len(layout.streams))], []
    for low in range(0, count, _BLOCK):
        signal = np.zeros((min(_BLOCK, count - low), len(given), 3, layout.window_samples), np.float32)
        present = np.array([given]).repeat(len(signal), 0)
        for index, array in streams.items():
            signal[:, index] = array[low : low + _BLOCK].swapaxes(1, 2)
        if not all_valid(signal.ravel()):
            present &= (np.abs(signal) < MAX_READING).all(axis=(2, 3))
            signal[~present] = 0
            if not present.any(axis=1).all():
                raise InputError("Each window needs one stream with no NaN.")
        parts.append(classifier.run(signal, present)[PROBABILITIES])
    return np.concatenate(parts)
