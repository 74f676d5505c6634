"""Predicting whole recordings from files."""

from collections.abc import Iterator

from edge_mtmvis.errors import InputError
from edge_mtmvis.recordings.sources import Data
from edge_mtmvis.runtime.classifier import Classifier
from edge_mtmvis.runtime.labels import Prediction
from edge_mtmvis.signals.track import Repairs
from edge_mtmvis.signals.units import Units
from edge_mtmvis.signals.windows import too_short


class Skipped:
    """What `iter_predict` left out: readings, and whole recordings with the reason."""

    def __init__(self) -> None:
        self.repairs = Repairs()
        self.recordings: list[str] = []


def predict_recordings(
    classifier: Classifier, data: Data, units: Units | None, skipped: Skipped
) -> Iterator[Prediction]:
    from edge_mtmvis.recordings.reader import open_recordings  # A live device needs no DuckDB.

    layout = classifier.manifest.layout
    answered, refusal = False, ""
    with open_recordings(data, units) as recordings:
        for recording in recordings:
            skipped.repairs.add(recording.repairs)
            try:
                clock_s = recording.origin_us(layout) / 1e6
            except InputError as error:
                reason = str(error)
            else:
                reason, smoother = too_short(recording.source, layout.window_s), classifier.smoother()
                names = recording.subject, recording.name
                for windows, truth in recording.windows(layout):
                    yield from classifier.predictions(windows, smoother, 0.0, *names, truth, clock_s)
                    answered, reason = True, ""
            if reason:
                refusal = refusal or reason
                skipped.recordings.append(f"Recording {recording.name!r} of {reason}")
    if not answered:
        raise InputError(refusal)
