"""What a fit found out about its data."""

from dataclasses import dataclass
from typing import Literal

from edge_mtmvis.choices import Unlabelled

SetAsideBy = Literal["people", "sessions", "recordings", "time"]


@dataclass(frozen=True)
class Mixup:
    """`share` is in percent of the activity's windows."""

    activity: str
    answered: str
    share: float


@dataclass(frozen=True)
class Estimate:
    """How a first fit did on `windows` taught windows that it had not seen. Shares are in percent.

    `accuracy` is that of `label`. What was set aside `by` time is from the same recordings, which flatters.
    """

    by: SetAsideBy
    windows: int
    accuracy: float
    unknown: float
    confusions: list[Mixup]
    not_tested: list[str]


@dataclass(frozen=True)
class UnlabelledTime:
    """What became of the `windows` that lie clear of any label.

    `told_apart` is the percentage that a first fit answered `unknown` where it had not seen them, if known.
    """

    windows: int
    used_as: Unlabelled
    told_apart: float | None


@dataclass(frozen=True)
class Findings:
    estimate: Estimate | None = None
    unlabelled: UnlabelledTime | None = None
