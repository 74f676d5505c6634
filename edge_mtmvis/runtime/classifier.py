"""A bundle's model on one engine, checked, and the step from windows to predictions."""

import threading
from collections.abc import Iterable
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.bundle.manifest import Format, self_check_window
from edge_mtmvis.bundle.storage import Bundle, file_name
from edge_mtmvis.errors import BundleError, InputError
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.prototypes.taught import Overlay
from edge_mtmvis.runtime.engines import OUTPUTS, ROUTINE_OUTPUTS, Array, Engine, Outputs, runnable
from edge_mtmvis.runtime.labels import Prediction, Smoother
from edge_mtmvis.signals.windows import Windows


class Classifier:
    """`labels` are the manifest's, and then those that were taught on this device."""

    def __init__(
        self, bundle: Bundle, engine: Format | None, threads: int, taught: Memory | None = None
    ) -> None:
        if engine is not None and engine not in bundle.files:
            raise InputError(
                f"The bundle has no {file_name(engine)}; it has {', '.join(bundle.files)}. "
                "Choose another engine, or export that format."
            )
        if threads < 1:
            raise InputError(f"threads must be at least 1, not {threads}.")
        kind = runnable([engine] if engine else bundle.files)[0]
        self.bundle, self.manifest = bundle, bundle.manifest
        self.labels, self._routines = self.manifest.labels, self.manifest.routines
        self._overlay, layout = None, self.manifest.layout
        outputs: tuple[str, ...] = ROUTINE_OUTPUTS if self._routines else OUTPUTS
        if taught and taught.entries:
            self._overlay = Overlay(taught, self.labels, self.manifest.unknown_threshold)
            self.labels, outputs = self._overlay.labels, (*outputs, "descriptors")
        self._hop_s, self._window_s = layout.hop_samples / layout.rate_hz, layout.window_s
        self._lock = threading.Lock()
        try:
            self.engine = Engine(kind, bundle.files[kind], threads, outputs)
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
        outputs = self.engine.run(window, np.ones(window.shape[:2], bool))
        found = np.hstack(outputs[: 3 if self._routines else 2])[0]
        return float(np.abs(found - [*expected.probabilities, expected.unknown, *expected.routine]).max())

    def run(self, signal: Array, present: NDArray[Any]) -> Outputs:
        """Each window by itself: its probabilities, its unknown score, and what else the graph gives."""
        with self._lock:
            outputs = self.engine.run(signal, present)
        return self._overlay.apply(outputs, present.astype(np.float32)) if self._overlay else outputs

    @cached_property
    def _describer(self) -> Engine:
        return Engine(self.engine.kind, self.bundle.files[self.engine.kind], outputs=["descriptors"])

    def describe(self, signal: Array, present: NDArray[np.bool_]) -> Array:
        """The windows' descriptors, as [N, streams, 64]."""
        with self._lock:
            return self._describer.run(signal, present)[0].reshape(*present.shape, -1)

    def smoother(self) -> Smoother:
        return Smoother(self.labels, self.manifest.smoothing, self.manifest.unknown_threshold)

    def _answer(
        self, number: int, row: Array, unknown: float, smoother: Smoother, origin_s: float, *rest: Any
    ) -> Prediction:
        values = row.tolist()
        label, confidence = smoother.step(number, values, unknown)
        start_s, best = origin_s + number * self._hop_s, self.labels[values.index(max(values))]
        return Prediction(start_s, start_s + self._window_s, label, best, confidence, row, unknown, *rest)

    def step(
        self, number: int, signal: Array, present: Array, smoother: Smoother, origin_s: float
    ) -> Prediction:
        """The next window of a recording, as a batch of one."""
        with self._lock:
            outputs = self.engine.run_one(
                signal, present, smoother.state if number == smoother.follows else None
            )
        if self._overlay:
            outputs = self._overlay.apply(outputs, present)
        answer = self._answer(number, outputs[0][0], outputs[1].item(), smoother, origin_s)
        if not self._routines:
            return answer
        smoother.state = outputs[3]
        top = outputs[2].argmax()
        return answer._replace(routine=self._routines[top], routine_confidence=outputs[2].item(top))

    def predictions(
        self,
        windows: Windows,
        smoother: Smoother,
        origin_s: float,
        subject: str = "",
        recording: str = "",
        true_labels: Iterable[str] | None = None,
        clock_s: float = 0.0,
    ) -> list[Prediction]:
        numbers, truths = windows.number.tolist(), repeat("") if true_labels is None else true_labels
        if self._routines:
            present = windows.present[:, None].astype(np.float32)
            return [
                self.step(number, signal, flags, smoother, origin_s)._replace(
                    subject=subject, recording=recording, true_label=t, clock_s=clock_s
                )
                for number, signal, flags, t in zip(
                    numbers, windows.signal[:, None], present, truths, strict=False
                )
            ]
        probabilities, unknown = self.run(windows.signal, windows.present)[:2]
        return [
            self._answer(number, row, score, smoother, origin_s, subject, recording, truth, "", 0.0, clock_s)
            for number, row, score, truth in zip(
                numbers, probabilities, unknown[:, 0].tolist(), truths, strict=False
            )
        ]
