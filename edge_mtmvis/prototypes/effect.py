"""What a stage or a lesson did to the activities that it did not have."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import mean

_NAMED_POINTS = 3.0
"""Smaller changes come and go with the seed."""


@dataclass(frozen=True, kw_only=True)
class Effect:
    """Their mean recall in percent, on windows made up from the memory. None if it has none of them.

    `gained` and `lost` give the points for each that moved. `takes_over` is the activity that a refused or
    forced stage's windows look like.
    """

    others_before: float | None = None
    others_after: float | None = None
    gained: dict[str, float] = field(default_factory=dict)
    lost: dict[str, float] = field(default_factory=dict)
    takes_over: str | None = None


def effect_between(before: Mapping[str, float], after: Mapping[str, float], takes_over: str | None) -> Effect:
    """From the recall of each other activity, in percent. The greatest changes come first."""
    if not before:
        return Effect(takes_over=takes_over)
    changes = {label: round(after[label] - before[label], 1) for label in before}
    moved = sorted(changes.items(), key=lambda change: -abs(change[1]))
    return Effect(
        others_before=round(mean(before.values()), 1),
        others_after=round(mean(after.values()), 1),
        gained={label: points for label, points in moved if points >= _NAMED_POINTS},
        lost={label: -points for label, points in moved if -points >= _NAMED_POINTS},
        takes_over=takes_over,
    )
