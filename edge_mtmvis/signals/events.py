"""Events: activities that are over in moments, such as gestures and falls. docs/events.md has the rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge_mtmvis.signals.layout import Layout

SHORT_S = 4.5
"""An activity that typically ends within this is an event: it could never be an episode of 5 s."""
LONGEST_S = 8.0
"""Beside such events, so are activities up to this long. A set of exercises takes 10 s or more."""
FEWEST = 5
"""Fewer short intervals may be slips in labelling."""
HOPS_A_WINDOW = 8
_MOST_LAG_S = 0.75
"""Half of the 1.5 s within which an event should be reported. The filter and the hop take the rest."""


class Interval(NamedTuple):
    """A stretch of readings with one label. Times count from the start of the recording's first window."""

    start_s: float
    end_s: float
    label: str


@dataclass(frozen=True)
class Events:
    """What a dataset knows of its events. `lengths_s` has each one's typical length.

    `intervals` and `repeats_from_s` have an entry for each recording. One that was joined from clips repeats
    them after that time, with other pauses. Those repeats have no intervals, and are not scored.
    """

    lengths_s: Mapping[str, float]
    intervals: Sequence[Sequence[Interval]]
    repeats_from_s: Sequence[float]
    clips: int


def typical_s(lengths_s: Sequence[float]) -> float:
    """Half of the time is in stretches up to this long, so fragments of a long activity do not count."""
    ordered = np.sort(lengths_s)
    return round(float(ordered[ordered.cumsum().searchsorted(ordered.sum() / 2)]), 2)


def events_among(lengths_s: Mapping[str, Sequence[float]], beside_events: bool = False) -> set[str]:
    """The activities that are events, from the length of each time that they occur.

    `beside_events` says that the model has some already.
    """
    typical = {label: typical_s(lengths) for label, lengths in lengths_s.items()}
    clear_s = LONGEST_S if beside_events else SHORT_S
    if sum(len(lengths_s[label]) for label in typical if typical[label] <= clear_s) < FEWEST:
        return set()
    return {label for label in typical if typical[label] <= LONGEST_S}


def lag_s(layout: Layout) -> float:
    """With events, a window has the label of the moment this long before its end."""
    return min(layout.window_s / 2, _MOST_LAG_S)
