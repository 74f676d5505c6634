"""`ActivityClassifier`. docs/scikit-learn.md is its manual."""

import tempfile
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from edge_mtmvis.choices import ViewBy
from edge_mtmvis.disk.atomic import Folder
from edge_mtmvis.errors import InputError
from edge_mtmvis.estimator.channels import Channels, Signal
from edge_mtmvis.estimator.windows import dataset_of, label_names, probabilities_of
from edge_mtmvis.exporting.export import ExportReport, export
from edge_mtmvis.registry import DEFAULT_NETWORK, unable
from edge_mtmvis.signals.layout import UNNAMED_SUBJECT
from edge_mtmvis.signals.units import Units
from edge_mtmvis.training.checks import refusal
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.model import Destination, Model
from edge_mtmvis.training.stage import learn_personal, personal_copy
from edge_mtmvis.training.train import Settings

_AS_WINDOWS = {"allow_nd": True, "dtype": np.float32, "ensure_all_finite": "allow-nan"}


def _with_channels(x: Signal) -> Signal:
    if x.ndim > 3:
        raise InputError(f"X has the shape {x.shape}; it must be [windows, channels, samples].")
    return x if x.ndim == 3 else x[:, None]


class ActivityClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn classifier of windows [N, channels, samples], or of [N, samples] for one channel.

    `streams` names the sensor of each three channels in turn, as in `["wrist/acc", "wrist/gyro"]`.
    Only `save` and `export` require it and `rate_hz`. The other parameters are those of `train`.
    """

    def __init__(
        self,
        *,
        rate_hz: float | None = None,
        streams: Sequence[str] | None = None,
        units: Units | None = None,
        network: str = DEFAULT_NETWORK,
        steps: int | None = None,
        view_by: ViewBy = "position",
        free_orientation: Collection[str] = (),
        magnetometer: bool | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.rate_hz = rate_hz
        self.streams = streams
        self.units = units
        self.network = network
        self.steps = steps
        self.view_by = view_by
        self.free_orientation = free_orientation
        self.magnetometer = magnetometer
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def _settings(self) -> Settings:
        seed = self.random_state
        return Settings(
            network=self.network,
            seed=int(seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)),
            view_by=self.view_by,
            free_orientation=self.free_orientation,
            steps=self.steps,
            magnetometer=self.magnetometer,
        )

    def _labelled(self, x: ArrayLike, y: ArrayLike, reset: bool) -> tuple[Signal, NDArray[Any]]:
        windows, targets = validate_data(self, x, y, reset=reset, **_AS_WINDOWS)
        check_classification_targets(targets)
        return _with_channels(windows), targets

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:  # noqa: N803
        """Train afresh. `groups` names each window's person."""
        windows, targets = self._labelled(X, y, reset=True)
        check_consistent_length(windows, groups)
        settings = self._settings()
        channels = Channels.of(windows, self.streams, self.rate_hz, self.view_by, self.units or Units())
        dataset = dataset_of(channels, windows, targets, None if groups is None else column_or_1d(groups))
        heard = list(compress(dataset.layout.streams, np.ravel(dataset.present.any(axis=0))))
        self._shared = settings.fit(dataset.with_streams(heard))
        self._own: Learner[Any] | None = None
        self._channels, self._seed = channels, settings.seed
        self._free_views = settings.free_views(channels.layout)
        stretched = channels.samples != channels.layout.window_samples
        self._suits_a_device = self.rate_hz is not None and self.streams is not None and not stretched
        self.classes_ = unique_labels(targets)
        return self

    def partial_fit(
        self,
        X: ArrayLike,  # noqa: N803
        y: ArrayLike,
        classes: ArrayLike | None = None,
        *,
        force: bool = False,
    ) -> Self:
        """Learn one wearer's stage, of old or new activities, and keep the rest. The first call is a `fit`.

        `classes` adds columns for activities that are yet to come. Raises `StageRefusedError` where `update`
        would, unless `force` is set.
        """
        if not self.__sklearn_is_fitted__():
            self.fit(X, y)
            self.classes_ = self._with_classes(classes)
            return self
        windows, targets = self._labelled(X, y, reset=False)
        grown, shared = self._with_classes(targets, classes), self._shared
        if not shared.spec.can("learn_stages"):
            raise unable("The classifier", shared.kind, "learn_stages")
        dataset = dataset_of(self._channels, windows, targets).with_streams(shared.network.layout.streams)
        if not len(dataset):
            raise InputError("No window of X has a sensor that the model uses.")
        own = self._own or personal_copy(shared, UNNAMED_SUBJECT)
        features = shared.network.features
        if not force and (refused := refusal(own, shared, Stage.of(dataset, features))):
            raise refused.error("The stage")
        stage = Stage.of(dataset, features, hold_back=False, free_views=self._free_views)
        self._own, self.classes_ = learn_personal(own, shared, stage, self._seed), grown
        return self

    def _with_classes(self, *more: ArrayLike | None) -> NDArray[Any]:
        classes: NDArray[Any] = unique_labels(self.classes_, *(each for each in more if each is not None))
        label_names(classes)  # It refuses two spellings of one name.
        return classes

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float32]:  # noqa: N803
        """Probabilities [N, classes_]. Each window is answered alone."""
        check_is_fitted(self)
        windows = _with_channels(validate_data(self, X, reset=False, **_AS_WINDOWS))
        return probabilities_of(
            self._own or self._shared, self._channels, windows, label_names(self.classes_)
        )

    def predict(self, X: ArrayLike) -> NDArray[Any]:  # noqa: N803
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def save(self, out: Folder, *, force: bool = False) -> None:
        """Write a model's folder, as `train` does. What `partial_fit` taught is the subject `wearer`."""
        check_is_fitted(self)
        if not self._suits_a_device:
            raise InputError(
                "A device must know which sensors to read and how fast, in windows of 8 samples or more. Fit "
                'with both, as in ActivityClassifier(rate_hz=50, streams=["wrist/acc", "wrist/gyro"]).'
            )
        Destination(Path(out), force).save(self._shared, self._free_views)
        if self._own:
            with Model.locked(out) as model:
                model.commit(None, {UNNAMED_SUBJECT: replace(self._own, lineage=model.shared.lineage)})

    def export(self, out: Folder, **options: Any) -> ExportReport:
        """Write a bundle, with what `partial_fit` taught. `options` are those of `edge_mtmvis.export`."""
        with tempfile.TemporaryDirectory() as model:
            self.save(model)
            return export(model, out, subject=UNNAMED_SUBJECT if self._own else None, **options)
