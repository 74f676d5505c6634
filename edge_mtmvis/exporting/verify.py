"""Running exported files against torch."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain

import numpy as np
import torch
from numpy.typing import NDArray

from edge_mtmvis.bundle.manifest import self_check_window
from edge_mtmvis.choices import Format, Precision
from edge_mtmvis.errors import ExportError
from edge_mtmvis.exporting.simulate import Simulation
from edge_mtmvis.networks.base import Base, DeviceGraph
from edge_mtmvis.profiling.timing import time_engine
from edge_mtmvis.runtime.engines import Engine, Ports, Run, joined
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.signals.windows import UNLABELLED
from edge_mtmvis.spec import PROBABILITIES, UNKNOWN_SCORE
from edge_mtmvis.training.augment import drop_streams, turn
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.rehearsal import recall_evenly

MAX_ERROR = 1e-4
_LOGITS_A_PROBABILITY = 4
"""An error in a logit moves a probability by at most a quarter as much."""
MIN_AGREEMENT = 99.0
MAX_F1_LOSS = 0.5
ENOUGH_WINDOWS = 2000
"""On fewer, one near tie would decide the limits. The memory makes up the number."""
_SYNTHETIC_WINDOWS = 35

Batch = tuple[NDArray[np.float32], NDArray[np.float32]]


@dataclass(frozen=True)
class FileReport:
    """`max_error` is against torch with the file's weights and rounding. `agreement` (percent of
    windows with the same top activity) and `f1_loss` (points) are against the model as trained."""

    format: Format
    size_bytes: int
    max_error: float
    agreement: float
    f1_loss: float | None
    latency_us: float


def _synthetic(layout: Layout) -> Batch:
    """The self-check window, turned, scaled and roughened, with some streams absent."""
    base = torch.from_numpy(self_check_window(layout)).repeat(_SYNTHETIC_WINDOWS, 1, 1, 1)
    mean = base.mean(-1, keepdim=True)
    motion = (base - mean + 0.3 * torch.randn_like(base)) * torch.logspace(-1.5, 0.7, len(base))[
        :, None, None, None
    ]
    present = drop_streams(torch.ones(base.shape[:2]), torch.tensor(layout.network_views), 0.2, 0.1)
    windows = turn(mean + motion, layout, 0, layout.views) * present[:, :, None, None]
    return windows.numpy(), present.numpy()


@torch.no_grad()
def run_torch(graph: DeviceGraph, inputs: Ports) -> Ports:
    outputs = graph(**{name: torch.from_numpy(values) for name, values in inputs.items()})
    return {name: values.numpy() for name, values in outputs.items()}


def _best(outputs: Ports, graph: DeviceGraph) -> NDArray[np.intp]:
    """The top answer of each window, with a row for each head. The activities' is the first."""
    ports = dict.fromkeys([PROBABILITIES, *graph.heads.values()])
    return np.stack([outputs[port].argmax(axis=1) for port in ports])


class Verifier:
    """Checks files on real windows if there are any, on synthetic ones, and on the memory.

    The memory holds descriptors, not windows, so it goes through the file's `Simulation`. That
    stands for the file, since the file must match it within `MAX_ERROR`.
    """

    def __init__(
        self, learner: Learner[Base], graph: DeviceGraph, narrowed: Simulation, data: Dataset | None
    ) -> None:
        self._graph, self._layout, self._data = graph, graph.network.layout, data
        self._ports = learner.spec.answers
        self._synthetic = _synthetic(self._layout)
        self._narrowed = narrowed
        self._trained_best = _best(self._over_windows(partial(run_torch, graph)), graph)
        self._real = slice(_SYNTHETIC_WINDOWS if data or learner.memory.entries else 0, None)
        self._recalled = np.empty(0, bool)
        missing = ENOUGH_WINDOWS - len(data or ())
        if missing > 0 and learner.memory.entries:
            recalled = recall_evenly(learner.memory, graph.network, learner.labels, missing)
            with torch.no_grad():
                old = graph.network.answer(*recalled[:2])[0].argmax(1)
            new = narrowed.probabilities(*recalled[:2]).argmax(1)
            self._recalled = (old == new).numpy()
        self._labels = learner.labels
        counts = {"windows of the data": len(data or ()), "samples from the memory": len(self._recalled)}
        found = [f"{count:,} {what}" for what, count in counts.items() if count]
        self.checked_on = " and ".join(found) or f"{_SYNTHETIC_WINDOWS} synthetic windows"

    def _with_state(self, windows: NDArray[np.float32], present: NDArray[np.float32]) -> Ports:
        """The inputs. If the graph has a state, it is the one that the three windows before would leave."""
        first = self._graph.first_inputs(torch.from_numpy(windows), torch.from_numpy(present))
        inputs = {name: values.numpy() for name, values in first.items()}
        for _ in range(3 if self._graph.state else 0):
            outputs = run_torch(self._graph, inputs)
            inputs |= {
                name: np.roll(outputs[port.source], 1, axis=0) for name, port in self._graph.state.items()
            }
        return inputs

    def _over_windows(self, run: Run) -> Ports:
        batches: Iterable[Batch] = [self._synthetic]
        if self._data:
            real = ((batch.windows(), batch.present.astype(np.float32)) for batch in self._data.batches(64))
            batches = chain(batches, real)
        each = (run(self._with_state(*batch)) for batch in batches)
        return joined([{port: outputs[port] for port in self._ports} for outputs in each])

    @cached_property
    def _simulated(self) -> Ports:
        return self._over_windows(self._narrowed.run)

    def _expected(self, kind: Format, tapped: bytes | None) -> Ports:
        if tapped is None:
            return self._simulated
        engine = Engine(kind, tapped, outputs=self._narrowed.taps)
        return self._over_windows(lambda inputs: self._narrowed.replay(inputs, engine.run(inputs)))

    def _error(self, port: str, found: NDArray[np.float32], expected: NDArray[np.float32]) -> float:
        """Absolute for small values, and relative for large ones."""
        is_logit = port == UNKNOWN_SCORE and self._graph.network.has_background
        unit = _LOGITS_A_PROBABILITY if is_logit else 1
        return float((np.abs(found - expected) / np.maximum(np.abs(expected), unit)).max())

    def _f1_loss(self, best: NDArray[np.intp]) -> float | None:
        data = self._data
        if data is None:
            return None
        codes = np.array(
            [*(self._labels.index(x) if x in self._labels else UNLABELLED for x in data.labels), UNLABELLED]
        )
        truth = codes[data.label]
        known = truth != UNLABELLED
        if known.sum() < ENOUGH_WINDOWS:
            return None
        from sklearn.metrics import f1_score  # Importing it takes ten times as long as an export.

        old, new = (
            f1_score(truth[known], guess[self._real][known], labels=np.unique(truth[known]), average="macro")
            for guess in (self._trained_best[0], best)
        )
        return round(100 * float(old - new), 2)

    def check(
        self, kind: Format, precision: Precision, content: bytes, tapped: bytes | None = None
    ) -> FileReport:
        """Raises `ExportError` if the file misses a limit. `tapped` is its twin with taps, if it has any."""
        engine = Engine(kind, content, outputs=self._ports)
        outputs = self._over_windows(engine.run)
        expected = self._expected(kind, tapped)
        error = float(np.max([self._error(port, outputs[port], expected[port]) for port in outputs]))
        best = _best(outputs, self._graph)
        same = (best == self._trained_best).all(axis=0)
        agreement = 100 * float(np.append(same[self._real], self._recalled).mean())
        f1_loss = self._f1_loss(best[0])
        problem, advice = None, "Export it in a wider precision."
        if not error <= MAX_ERROR:
            problem = f"is {error:.2g} away from torch, and the limit is {MAX_ERROR:g}"
            advice = "Check the engine's version."
        elif agreement < MIN_AGREEMENT:
            problem = f"agrees with the model on {agreement:.2f}% of {self.checked_on}"
            problem += f", and the limit is {MIN_AGREEMENT:g}%"
        elif f1_loss is not None and f1_loss > MAX_F1_LOSS:
            problem = f"loses {f1_loss} points of F1, and the limit is {MAX_F1_LOSS}"
        if problem:
            raise ExportError(f"The {precision} {kind} file {problem}. Nothing was written. {advice}")
        latency = time_engine(engine, self._layout, runs=100).p50_us
        return FileReport(kind, len(content), error, round(agreement, 2), f1_loss, latency)
