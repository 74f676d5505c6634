"""What the server and its devices say to each other, besides stages and bundles."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from edge_mtmvis.choices import Format
from edge_mtmvis.prototypes.effect import Effect

ChangeKind = Literal["stage", "forget", "rollback", "move"]
ChangeState = Literal["waiting", "queued", "applied", "repeated", "refused", "failed"]
TOKEN = re.compile(r"(?P<person>[0-9a-f]{16})\.[\w-]{43}", re.ASCII)
"""The first part is the same for all of a person's devices."""


@dataclass(frozen=True)
class Change(Effect):
    """A stage, or another change to a person's model.

    It is `waiting` on the device and `queued` on the server. It is then `applied` as `version`;
    `repeated`, if the model has already learned the same stage; `refused`, which can be forced; or
    `failed`. Accuracies are percentages of the `tested` windows at the stage's end, which were not fitted.
    """

    id: str
    kind: ChangeKind
    state: ChangeState
    reason: str | None = None
    version: int | None = None
    windows: int = 0
    new_activities: list[str] = field(default_factory=list)
    tested: int = 0
    accuracy_before: float | None = None
    accuracy_after: float | None = None


@dataclass(frozen=True)
class Version:
    """One of a person's models. `stages` counts those that it has learned.

    It grew from an `earlier_model` if newcomers now get another. It `expires` if it has a forgotten activity.
    """

    version: int
    cause: str
    created: str
    stages: int
    activities: list[str]
    earlier_model: bool = False
    expires: str | None = None


@dataclass(frozen=True)
class Problem:
    """Why a request was not carried out."""

    detail: str


def entity_tag(manifest_checksum: str, formats: Iterable[Format]) -> str:
    """A device can work out the tag of the bundle that it has, so it need not store one."""
    return '"' + "-".join([manifest_checksum, *sorted(set(formats))]) + '"'
