"""A bundle's model on one engine, checked, and the step from windows to predictions."""

import threading
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.bundle.manifest import Format, self_check_window
from edge_mtmvis.bundle.storage import Bundle, file_name
from edge_mtmvis.errors import BundleError, InputError
from edge_mtmvis.runtime.engines import Array, Engine, Outputs, runnable
from edge_mtmvis.runtime.labels import Prediction, Smoother
from edge_mtmvis.signals.windows import Windows


class Classifier:
    def __init__(self, bundle: Bundle, engine: Format | None, threads: int) -> None:
        if engine is not None and engine not in bundle.files:
            raise InputError(
                f"The bundle has no {file_name(engine)}; it has {', '.join(bundle.files)}. "
                "Choose another engine, or export that format."
            )
        if threads < 1:
            raise InputError(f"threads must be at least 1, not {threads}.")
        kind = runnable([engine] if engine else bundle.files)[0]
        self.bundle, self.manifest = bundle, bundle.manifest
        self._lock = threading.Lock()
        try:
            self.engine = Engine(kind, bundle.files[kind], threads)
            error = self._self_check_error()
        except Exception as failure:  # The engines' errors share no other base class.
            raise BundleError(f"The installed engine cannot run {file_name(kind)}: {failure}") from failure
        if not error <= self.manifest.self_check.tolerance:
            raise BundleError(
                f"{file_name(kind)} fails its self-check on this engine: the outputs are off by "
                f"{error:.2g}. Try the other engine, or export the bundle again."
            )

    def _self_check_error(self) -> float:
        window, expected = self_check_window(self.manifest.layout), self.manifest.self_check
        probabilities, unknown = self.run(window, np.ones(window.shape[:2], bool))
        found = np.append(probabilities, unknown)
        return float(np.abs(found - [*expected.probabilities, expected.unknown]).max())

    def run(self, signal: Array, present: NDArray[np.bool_]) -> Outputs:
        with self._lock:
            return self.engine.run(signal, present)

    @cached_property
    def _describer(self) -> Engine:
        return Engine(self.engine.kind, self.bundle.files[self.engine.kind], outputs=["descriptors"])

    def describe(self, signal: Array, present: NDArray[np.bool_]) -> Array:
        """The windows' descriptors, as [N, streams, 64]."""
        with self._lock:
            return self._describer.run(signal, present)[0].reshape(*present.shape, -1)

    def smoother(self) -> Smoother:
        manifest = self.manifest
        return Smoother(manifest.labels, manifest.smoothing, manifest.unknown_threshold)

    def predictions(self, windows: Windows, smoother: Smoother, origin_s: float) -> Iterator[Prediction]:
        layout, labels = self.manifest.layout, self.manifest.labels
        probabilities, unknown = self.run(windows.signal, windows.present)
        best = probabilities.argmax(axis=1).tolist()
        for index, top, row, score in zip(
            windows.number.tolist(), best, probabilities, unknown[:, 0].tolist(), strict=True
        ):
            label, confidence = smoother.step(index, row, score)
            start_s = origin_s + index * layout.hop_samples / layout.rate_hz
            yield Prediction(start_s, start_s + layout.window_s, label, labels[top], confidence, row, score)
