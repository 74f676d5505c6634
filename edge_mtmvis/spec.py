"""The specification: what a model says about itself, so that no caller has to know its kind.

Learners and bundles hold a whole `Spec`. Stages and taught files hold only descriptors, and say which.
"""

import json
import math

from pydantic import BaseModel, ConfigDict, Field

from edge_mtmvis.disk.checksum import sha256
from edge_mtmvis.registry import Ability
from edge_mtmvis.signals.layout import Layout

SPEC_VERSION = 2
"""Version 1 was never stored: it is what a file with no specification means."""

WINDOWS, PRESENT = "windows", "present"
"""The inputs of every graph."""
PROBABILITIES, UNKNOWN_SCORE = "probabilities", "unknown"
"""The outputs of every graph."""
DESCRIPTORS = "descriptors"
"""The output of a graph that has descriptors."""
ACTIVITY_HEAD, ROUTINE_HEAD = "activity", "routine"


class Extensible(BaseModel):
    """Fields from a later release are ignored, but kept, so a file that is written again is the same."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="allow")


class DescriptorSpec(Extensible):
    """Which descriptors a model computes. `shape` is that of one stream's."""

    definition: int = Field(gt=0)
    shape: tuple[int, ...] = Field(min_length=1)

    @property
    def width(self) -> int:
        """How many values a stream has in a window."""
        return math.prod(self.shape)

    def id_for(self, layout: Layout) -> str:
        """Equal ids mean that descriptors can be compared: same definition, streams, rate and window."""
        streams = [[stream.view, stream.sensor] for stream in layout.streams]
        facts = [self.definition, streams, float(layout.rate_hz), layout.window_samples]
        return sha256(json.dumps(facts).encode())[:16]


FIRST_DESCRIPTORS = DescriptorSpec(definition=1, shape=(4, 16))
"""Those of every file that does not say."""


class Spec(Extensible):
    """Shapes leave out the first axis, which is the batch."""

    version: int = Field(gt=0)
    descriptors: DescriptorSpec | None
    inputs: dict[str, tuple[int, ...]]
    outputs: dict[str, tuple[int, ...]]
    state: dict[str, str] = Field(description="Each input that takes an output of the window before.")
    heads: dict[str, str] = Field(description="The output that holds each head's probabilities.")
    abilities: tuple[str, ...] = Field(description="Of learn_stages, serve and teach.")

    def can(self, ability: Ability) -> bool:
        return ability in self.abilities

    @property
    def answers(self) -> list[str]:
        """The outputs that a host reads for each window."""
        routine = [self.heads[ROUTINE_HEAD]] if ROUTINE_HEAD in self.heads else []
        return [self.heads[ACTIVITY_HEAD], UNKNOWN_SCORE, *routine, *self.state.values()]
