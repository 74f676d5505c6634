"""One lesson on the device: reading it, checking it, and measuring what it did."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from edge_mtmvis.bundle.manifest import NEVER, Manifest
from edge_mtmvis.errors import InputError
from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.prototypes.effect import Effect, effect_between
from edge_mtmvis.prototypes.made_up import MadeUpWindows
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.prototypes.refusals import Refusal, Seen, dead_sensor, takeover
from edge_mtmvis.prototypes.summary import Summary
from edge_mtmvis.prototypes.taught import Overlay
from edge_mtmvis.recordings.sources import Data, Files
from edge_mtmvis.runtime.classifier import Classifier
from edge_mtmvis.runtime.engines import Array
from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.signals.track import Repairs
from edge_mtmvis.signals.units import Units
from edge_mtmvis.spec import PROBABILITIES, UNKNOWN_SCORE

if TYPE_CHECKING:
    from edge_mtmvis.signals.dataset import Dataset

MIN_WINDOWS = 3


@dataclass(frozen=True)
class TeachReport(Effect):
    """`windows` counts each activity's. The accuracies are on those same windows, in percent."""

    windows: dict[str, int]
    new_activities: list[str]
    accuracy_before: float
    accuracy_after: float
    repairs: Repairs


def read_lesson(
    data: Data, layout: Layout, known: list[str], label: str | None, subject: str | None, units: Units | None
) -> "Dataset":
    """One person's labelled windows."""
    from edge_mtmvis.recordings.cutting import cut_recordings  # A live device needs no DuckDB.
    from edge_mtmvis.recordings.loading import of_one_person, read_all

    if label is not None:
        data = replace(data, label=label) if isinstance(data, Files) else Files(data, label=label)
    return cut_recordings(of_one_person(read_all(data, units), subject), layout, known)


def _check_background(manifest: Manifest) -> None:
    if not manifest.summary:
        raise InputError(
            f"`{UNKNOWN}` is no activity's name: it means none of them, which a bundle of 0.2.1 "
            "cannot learn. Use another label, or export the model again."
        )
    if manifest.unknown_threshold >= NEVER:
        raise InputError(f"This bundle never answers `{UNKNOWN}`. Export it without --unknown-rate 0.")


def _answers(classifier: Classifier, dataset: "Dataset") -> tuple[Array, Array]:
    """The probabilities [N, labels], and the share of the evidence [N] that is for none of them."""
    outputs = [classifier.run(batch.windows(), batch.present) for batch in dataset.batches()]
    probabilities = np.concatenate([batch[PROBABILITIES] for batch in outputs])
    unknown = np.concatenate([batch[UNKNOWN_SCORE] for batch in outputs])
    return probabilities, classifier.unknown_scale.evidence(probabilities, unknown)[:, -1]


def _right(label: str, activities: list[str], probabilities: Array, unknown: Array) -> int:
    """How many windows get that label as `best`, or count as none of the activities if it is `UNKNOWN`."""
    if label == UNKNOWN:
        return int((unknown > (1 - unknown) * probabilities.max(axis=1)).sum())
    return int((np.array(activities)[probabilities.argmax(axis=1)] == label).sum())


class Lesson:
    """Labelled windows, as the classifier `before` sees them. `earlier` are the lessons that it has."""

    def __init__(self, dataset: "Dataset", before: Classifier, earlier: Memory) -> None:
        self._dataset, self._before, self._earlier = dataset, before, earlier
        self._parts = {label: dataset.select(dataset.label == i) for i, label in enumerate(dataset.labels)}
        if UNKNOWN in self._parts:
            _check_background(before.manifest)
        self.seen = {}
        for label, part in self._parts.items():
            if len(part) < MIN_WINDOWS:
                raise InputError(
                    f"{label!r} has {len(part)} windows, and needs {MIN_WINDOWS}. Record about 30 s."
                )
            described = np.concatenate([before.describe(b.windows(), b.present) for b in part.batches()])
            self.seen[label] = Seen(described, part.present, *_answers(before, part))

    def refusal(self) -> Refusal | None:
        """Why it should not be learned, if there is a reason."""
        summary = self._before.manifest.activity_summary
        if summary.moments:  # Lessons alone do not show how much an activity varies.
            summary = summary.joined(Summary.of(self._earlier))
        for label, part in self._parts.items():
            spreads = np.concatenate([batch.windows().std(axis=-1) for batch in part.batches()])
            if found := dead_sensor(part.layout.streams, spreads, part.present):
                return found
            if found := takeover(label, self.seen[label], self._before.labels, summary, self._parts):
                return found
        return None

    def _effect(self, after: Classifier, lessons: Memory, takes_over: str | None) -> Effect:
        manifest, old, new = after.manifest, self._before.overlay, after.overlay
        if not isinstance(new, Overlay) or not isinstance(old, Overlay | None):
            return Effect(takes_over=takes_over)
        recalls = {entry.label: entry.recall for entry in manifest.summary}
        # Another process may have taught meanwhile, and that is no effect of this lesson.
        ours = {*self._parts, *(key.label for key in self._earlier.entries)}
        taught = Summary.of(lessons.keeping(key for key in lessons.entries if key.label in ours))
        windows = MadeUpWindows(manifest.labels, manifest.activity_summary, recalls, taught, self._parts)
        return effect_between(windows.recalls(old), windows.recalls(new), takes_over)

    def report(self, after: Classifier, lessons: Memory, takes_over: str | None) -> TeachReport:
        """`after` has learned it, and has `lessons`."""
        right_before = right_after = 0
        for label, part in self._parts.items():
            seen = self.seen[label]
            right_before += _right(label, self._before.labels, seen.probabilities, seen.unknown)
            right_after += _right(label, after.labels, *_answers(after, part))
        return TeachReport(
            windows={label: len(part) for label, part in self._parts.items()},
            new_activities=[label for label in self._parts if label not in (*self._before.labels, UNKNOWN)],
            accuracy_before=round(100 * right_before / len(self._dataset), 1),
            accuracy_after=round(100 * right_after / len(self._dataset), 1),
            repairs=self._dataset.repairs,
            **vars(self._effect(after, lessons, takes_over)),
        )
