"""Predicting whole recordings from files."""

from collections.abc import Iterator

from edge_mtmvis.errors import InputError
from edge_mtmvis.recordings.sources import Data
from edge_mtmvis.runtime.classifier import Classifier
from edge_mtmvis.runtime.labels import Prediction
from edge_mtmvis.signals.track import Repairs
from edge_mtmvis.signals.units import Units
from edge_mtmvis.signals.windows import cut_windows, label_windows, too_short


class Skipped:
    """What `iter_predict` left out: readings, and whole recordings with the reason."""

    def __init__(self) -> None:
        self.repairs = Repairs()
        self.recordings: list[str] = []


def predict_recordings(
    classifier: Classifier, data: Data, units: Units | None, skipped: Skipped
) -> Iterator[Prediction]:
    from edge_mtmvis.recordings.reader import read_recordings  # A live device needs no DuckDB.

    layout = classifier.manifest.layout
    answered, refusal = False, ""
    for recording in read_recordings(data, units):
        skipped.repairs.add(recording.repairs)
        try:
            tracks, origin_us = recording.bind(layout)
        except InputError as error:
            tracks, origin_us, reason = {}, 0.0, str(error)
        else:
            reason = too_short(recording.source, layout.window_s)
        smoother, count = classifier.smoother(), 0
        names = recording.subject, recording.name
        for windows in cut_windows(layout, tracks, origin_us):
            truth = recording.label_names(label_windows(layout, tracks, origin_us, windows.number))
            predictions = classifier.predictions(windows, smoother, 0.0)
            for prediction, true_label in zip(predictions, truth, strict=True):
                yield Prediction(*prediction[:7], *names, true_label)
            count += len(truth)
        if count:
            answered = True
        else:
            refusal = refusal or reason
            skipped.recordings.append(f"Recording {recording.name!r} of {reason}")
    if not answered:
        raise InputError(refusal)
