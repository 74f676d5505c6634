"""What learning keeps: weights, Fisher values and memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Generic

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from typing_extensions import TypeVar

from edge_mtmvis.bundle.manifest import NEVER, EventSettings, FilterSettings
from edge_mtmvis.choices import DEFAULT_UNKNOWN_RATE
from edge_mtmvis.errors import InputError
from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.networks.base import GENERAL, Base
from edge_mtmvis.networks.network import Network
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.registry import DEFAULT_NETWORK, find_kind
from edge_mtmvis.runtime.filter import LabelFilter
from edge_mtmvis.spec import SPEC_VERSION, Spec
from edge_mtmvis.training.calibration import Calibration, filter_for
from edge_mtmvis.training.distances import harmless_threshold
from edge_mtmvis.training.events import EVENT_THRESHOLD, event_settings
from edge_mtmvis.training.examples import Examples
from edge_mtmvis.training.findings import Findings

if TYPE_CHECKING:
    from edge_mtmvis.training.contract import Trainer

Net = TypeVar("Net", bound=Base, default=Network, covariant=True)


@dataclass(frozen=True)
class Learner(Generic[Net]):
    """A network with all that it needs to learn a stage. A stage makes a new one.

    `kind` is a name in the registry, and `subjects[i]` is task i + 1. In the memory, the general task
    owns what the training people have in common, and a person's task owns what they taught in stages.
    `scaled_for` is the number of activities that the network's standardisation was measured on.
    `lineage`, `forgotten` and `renamed` go into its bundles' manifests, which define them.
    """

    kind: str
    network: Net
    labels: tuple[str, ...]
    subjects: tuple[str, ...]
    fisher: Mapping[str, Tensor]
    memory: Memory
    scaled_for: int
    stages: int = 0
    routines: tuple[str, ...] = ()
    lineage: str | None = None
    forgotten: tuple[str, ...] = ()
    renamed: tuple[tuple[str, str | None], ...] = ()
    calibration: Calibration | None = None
    findings: Findings | None = None
    """What the fit learned of the data, for its report. It is not saved."""
    events: Mapping[str, float] = field(default_factory=dict)
    """The typical seconds of each activity that is an event."""

    @property
    def trainer(self) -> "Trainer":
        return find_kind(self.kind).trainer

    @cached_property
    @torch.no_grad()
    def spec(self) -> Spec:
        """The ports are those that the device's graph really has."""
        graph, layout = self.network.device_graph(), self.network.layout
        windows = torch.zeros(1, len(layout.streams), 3, layout.window_samples)
        inputs = graph.first_inputs(windows, torch.ones(windows.shape[:2]))
        return Spec(
            version=SPEC_VERSION,
            descriptors=self.network.descriptors.spec if self.network.descriptors else None,
            inputs={name: tensor.shape[1:] for name, tensor in inputs.items()},
            outputs={name: tensor.shape[1:] for name, tensor in graph(**inputs).items()},
            state={name: port.source for name, port in graph.state.items()},
            heads=dict(graph.heads),
            abilities=find_kind(self.kind).abilities,
        )

    @property
    def classes(self) -> tuple[str, ...]:
        """What examples' codes index: the activities, and then the background if the network has one."""
        return (*self.labels, UNKNOWN) if self.network.has_background else self.labels

    def unknown_threshold(self, rate: float = DEFAULT_UNKNOWN_RATE) -> float:
        """One that answers `unknown` for at most that share of taught windows."""
        if rate == 0:
            return NEVER
        if self.calibration and self.events:
            # Windows at an event's edges are half background, so a share of them says little.
            usual = self.calibration.threshold(DEFAULT_UNKNOWN_RATE)
            return EVENT_THRESHOLD + (self.calibration.threshold(rate) - usual)
        if self.calibration:
            return self.calibration.threshold(rate)
        if rate != DEFAULT_UNKNOWN_RATE:
            raise InputError(
                "This model's threshold was not measured on unseen people, so --unknown-rate can only be 0. "
                f"Train it again as `{DEFAULT_NETWORK}` to choose another."
            )
        return harmless_threshold(self.network, self.memory, self.labels)

    @property
    def filter_settings(self) -> FilterSettings:
        if self.calibration:
            return filter_for(self.network.layout, self.calibration.confidence, bool(self.events))
        return FilterSettings.for_distances(self.unknown_threshold())

    @property
    def event_settings(self) -> EventSettings | None:
        return event_settings(self.network.layout, self.events)

    def label_filter(self) -> LabelFilter:
        """The filter that a bundle of this learner gets by default."""
        return LabelFilter(self.labels, self.filter_settings, self.unknown_threshold(), self.event_settings)

    def task_of(self, subject: str | None) -> int:
        return self.subjects.index(subject) + 1 if subject in self.subjects else GENERAL

    def probabilities_of(self, examples: Examples, labels: Sequence[str]) -> NDArray[np.float32]:
        """Probabilities with a column for each of `labels`, which is zero if it was never taught."""
        probabilities = np.pad(self.answer(examples)[0], ((0, 0), (0, 1)))
        return probabilities[:, [self.labels.index(x) if x in self.labels else -1 for x in labels]]

    @torch.no_grad()
    def answer(self, examples: Examples) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Probabilities [N, labels] and unknown scores [N], each from the example's own task."""
        parts = [
            self.network.answer(batch.features, batch.present, batch.task) for batch in examples.batches(256)
        ]
        probabilities, unknown = (torch.cat(column).numpy() for column in zip(*parts, strict=True))
        return probabilities, unknown[:, 0]
