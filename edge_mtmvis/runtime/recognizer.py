"""The device's entry point."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_mtmvis.bundle.handover import erase
from edge_mtmvis.bundle.manifest import Manifest
from edge_mtmvis.bundle.storage import MANIFEST, Bundle, manifest_if_whole
from edge_mtmvis.bundle.taught import Owner
from edge_mtmvis.choices import Format
from edge_mtmvis.disk.commit import read_between_commits
from edge_mtmvis.disk.lock import lock
from edge_mtmvis.errors import BundleError, InputError
from edge_mtmvis.recordings.sources import Data
from edge_mtmvis.registry import unable
from edge_mtmvis.runtime.batch import Skipped, predict_recordings, predict_windows
from edge_mtmvis.runtime.classifier import Classifier
from edge_mtmvis.runtime.labels import Prediction
from edge_mtmvis.runtime.lessons import Lessons
from edge_mtmvis.runtime.stream import Stream
from edge_mtmvis.runtime.teaching import Lesson, TeachReport, read_lesson
from edge_mtmvis.signals.live.pace import DEFAULT_WAIT_S
from edge_mtmvis.signals.units import Units


class Recognizer:
    """A bundle, checked and ready to run. Threads may share one; each needs its own stream."""

    def __init__(
        self, bundle: Bundle, engine: Format | None = None, threads: int = 1, folder: Path | None = None
    ) -> None:
        """`folder` is where teaching is kept. With none, it lasts as long as this object."""
        self._settings = engine, threads
        self._folder, self._changing = folder, threading.Lock()
        self._owner = Owner.of(folder, bundle.manifest)
        self._lessons = Lessons.read(folder, bundle.manifest)
        self.classifier = Classifier(bundle, engine, threads, self._lessons.current)

    @classmethod
    def load(cls, bundle: str | os.PathLike[str], engine: Format | None = None, threads: int = 1) -> Self:
        """Load a bundle's folder on `engine`, or on the fastest one installed."""
        folder = Path(bundle).resolve()
        return read_between_commits(
            folder / MANIFEST, lambda: cls(Bundle.read(bundle), engine, threads, folder)
        )

    def switch(self, bundle: str | os.PathLike[str]) -> None:
        """Go on with another bundle of the same streams, such as one that `pull` has fetched.

        It is checked first. Running streams keep their readings, and use it from their next window.
        """
        with self._changing:
            other = Recognizer.load(bundle, *self._settings)
            if other.manifest.layout.feed != self.manifest.layout.feed:
                raise BundleError(
                    f"{bundle} has other streams, another rate or another window. Load it afresh."
                )
            self._folder, self._owner = other._folder, other._owner
            self._lessons, self.classifier = other._lessons, other.classifier

    def teach(
        self,
        data: Data,
        label: str | None = None,
        *,
        subject: str | None = None,
        force: bool = False,
        units: Units | None = None,
    ) -> TeachReport:
        """Learn new activities, or this wearer's way of old ones, here and with no torch.

        All of DATA is `label` if that is given. `subject` picks a person from data that has several.
        Raises `StageRefusedError` for a wrong label or a dead sensor, unless `force` is set.
        """
        if not self.manifest.specification.can("teach"):
            raise unable("The bundle", self.manifest.network, "teach")
        with self._changing:
            before, earlier = self.classifier, self._lessons.current
        dataset = read_lesson(data, self.manifest.layout, before.labels, label, subject, units)
        lesson = Lesson(dataset, before, earlier)
        refusal = lesson.refusal()
        if refusal and not force:
            raise refusal.error("The lesson")
        after, lessons = self._revise(lambda lessons: lessons.taught(before.manifest, lesson.seen))
        return lesson.report(after, lessons.current, refusal.takes_over if refusal else None)

    def undo(self) -> None:
        """Take back the last `teach`."""
        self._revise(Lessons.undone)

    def forget(self, activity: str) -> None:
        """Drop what `teach` learned of an activity, for good. What the model itself knows of it stays."""

        def without(lessons: Lessons) -> Lessons:
            erased = self._folder is not None and erase(self._folder, activity, self._owner)
            if not (erased or lessons.has(activity)):
                raise InputError(f"{activity!r} was not taught on this device.")
            return lessons.without(activity)

        self._revise(without)

    def _revise(self, change: Callable[[Lessons], Lessons]) -> tuple[Classifier, Lessons]:
        """In a folder, the change applies to what is there now: another process may have taught too."""
        folder = self._folder
        with self._changing, lock(folder) if folder else nullcontext():
            manifest = self._manifest_in(folder) if folder else self.manifest
            lessons = change(Lessons.read(folder, manifest) if folder else self._lessons)
            classifier = Classifier(self.classifier.bundle, *self._settings, lessons.current)
            if folder:
                lessons.write(folder, manifest)
            self._lessons, self.classifier = lessons, classifier
        return classifier, lessons

    def _manifest_in(self, folder: Path) -> Manifest:
        """The folder's, which may be a later version of the one that was loaded."""
        now = manifest_if_whole(folder) or self.manifest
        same_wearer = self._owner.continues_as(Owner.of(folder, now))
        if not same_wearer or now.descriptor_id != self.manifest.descriptor_id:
            raise BundleError(f"{folder} now holds another wearer's bundle or another model. Load it afresh.")
        return now

    @property
    def manifest(self) -> Manifest:
        return self.classifier.manifest

    @property
    def labels(self) -> list[str]:
        return self.classifier.labels

    @property
    def engine(self) -> Format:
        return self.classifier.engine.format

    def stream(
        self,
        views: Iterable[str] | None = None,
        wait_s: float = DEFAULT_WAIT_S,
        units: Units | None = None,
    ) -> Stream:
        """A stream for live readings. Naming the `views` at hand spares the wait for the others."""
        return Stream(lambda: self.classifier, views, wait_s, units or Units())

    def predict(self, data: Data, units: Units | None = None) -> list[Prediction]:
        """Predict every window in DATA. Times count from each recording's first reading."""
        return list(self.iter_predict(data, units))

    def iter_predict(
        self, data: Data, units: Units | None = None, skipped: Skipped | None = None
    ) -> Iterator[Prediction]:
        """`predict`, one recording at a time. What could not be used is noted in `skipped`."""
        return predict_recordings(self.classifier, data, units, skipped or Skipped())

    def predict_windows(
        self, windows: Mapping[str, ArrayLike], units: Units | None = None
    ) -> NDArray[np.float32]:
        """Probabilities [N, labels] for windows that are already at the model's rate.

        Each key is `view/sensor`, or just the sensor if the model has one view, and each value is
        [N, samples, 3]. A stream is absent if it is left out, and from any window where it has a NaN.
        """
        return predict_windows(self.classifier, windows, units or Units())
