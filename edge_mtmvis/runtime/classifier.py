"""A bundle's model on one engine, checked."""

import threading
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.bundle.manifest import Manifest, self_check_window
from edge_mtmvis.bundle.storage import Bundle, file_name
from edge_mtmvis.choices import Format
from edge_mtmvis.errors import BundleError, InputError
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.prototypes.taught import Overlay
from edge_mtmvis.prototypes.unopposed import UnopposedOverlay
from edge_mtmvis.runtime.engines import Array, Engine, Ports, runnable
from edge_mtmvis.runtime.evidence import UnknownScale
from edge_mtmvis.spec import DESCRIPTORS, PRESENT, PROBABILITIES, ROUTINE_HEAD, UNKNOWN_SCORE, WINDOWS


def _overlay(manifest: Manifest, taught: Memory) -> Overlay | UnopposedOverlay:
    if manifest.summary:
        return Overlay(taught, manifest.labels, manifest.activity_summary)
    return UnopposedOverlay(taught, manifest.labels, manifest.unknown_threshold)


class Classifier:
    """Windows to the graph's outputs, by name. Threads may share one.

    `labels` are the manifest's, and then those that were taught on this device.
    """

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
        file_format = runnable([engine] if engine else bundle.files)[0]
        self.bundle, self.manifest = bundle, bundle.manifest
        settings = self.manifest.filter_settings
        self.unknown_scale = UnknownScale(self.manifest.unknown_threshold, settings.unknown_sharpness)
        self.overlay = _overlay(self.manifest, taught) if taught and taught.entries else None
        self.labels = self.overlay.labels if self.overlay else self.manifest.labels
        outputs = self.manifest.specification.answers + ([DESCRIPTORS] if self.overlay else [])
        self._lock = threading.Lock()
        name = file_name(file_format)
        try:
            self.engine = Engine(file_format, bundle.files[file_format], threads, outputs)
            error = self._self_check_error()
        except Exception as failure:  # The engines' errors share no other base class.
            raise BundleError(f"The installed engine cannot run {name}: {failure}") from failure
        if not error <= self.manifest.self_check.tolerance:
            raise BundleError(
                f"{name} fails its self-check on this engine: the outputs are off by "
                f"{error:.2g}. Try the other engine, or export the bundle again."
            )

    def _self_check_error(self) -> float:
        check, heads = self.manifest.self_check, self.manifest.specification.heads
        expected = {PROBABILITIES: check.probabilities, UNKNOWN_SCORE: [check.unknown]}
        if ROUTINE_HEAD in heads:
            expected[heads[ROUTINE_HEAD]] = check.routine
        window = self_check_window(self.manifest.layout)
        found = self.engine.run({WINDOWS: window, PRESENT: np.ones(window.shape[:2], np.float32)})
        return float(np.max([np.abs(found[port][0] - values).max() for port, values in expected.items()]))

    def _with_lessons(self, outputs: Ports, present: Array) -> Ports:
        if self.overlay is None:
            return outputs
        probabilities, unknown = outputs[PROBABILITIES], outputs[UNKNOWN_SCORE]
        windows = outputs[DESCRIPTORS].reshape(*present.shape, -1), present > 0
        if isinstance(self.overlay, UnopposedOverlay):
            revised = self.overlay.apply(probabilities, unknown, *windows)
        else:
            evidence = self.overlay.revise(self.unknown_scale.evidence(probabilities, unknown), *windows)
            revised = self.unknown_scale.outputs(evidence, unknown)
        outputs[PROBABILITIES], outputs[UNKNOWN_SCORE] = revised
        return outputs

    def run(self, signal: Array, present: NDArray[Any]) -> Ports:
        """Each of the windows by itself, with no state."""
        present = present.astype(np.float32)
        with self._lock:
            outputs = self.engine.run({WINDOWS: signal, PRESENT: present})
        return self._with_lessons(outputs, present)

    def run_one(self, signal: Array, present: Array, state: Ports) -> Ports:
        """A batch of one window. Any part of the state that is not given is zeros."""
        with self._lock:
            outputs = self.engine.run_one({WINDOWS: signal, PRESENT: present, **state})
        return self._with_lessons(outputs, present)

    @cached_property
    def _describer(self) -> Engine:
        return Engine(self.engine.format, self.bundle.files[self.engine.format], outputs=[DESCRIPTORS])

    def describe(self, signal: Array, present: NDArray[np.bool_]) -> Array:
        """The windows' descriptors, as [N, streams, width]."""
        with self._lock:
            outputs = self._describer.run({WINDOWS: signal, PRESENT: present.astype(np.float32)})
        return outputs[DESCRIPTORS].reshape(*present.shape, -1)
