"""What turns a network's outputs into labels that can be trusted: the unknown threshold and the confidence.

Both are measured on windows that the fit did not see. A threshold from the training people is far too tight
for anybody else.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from edge_mtmvis.bundle.manifest import FilterSettings
from edge_mtmvis.choices import DEFAULT_UNKNOWN_RATE
from edge_mtmvis.signals.layout import Layout

LEAST_WITH_BACKGROUND = 0.0
"""Below this, a window would be unknown although the network finds an activity likelier."""
LEAST_WITHOUT_BACKGROUND = 2.0
"""With no background to learn from, a tight threshold finds few untaught activities, and rejects
much from devices that are worn another way. Junk is trained to a score of over 3."""
_LEAST_WITH_SCARCE_BACKGROUND = 2.5
"""A network that has learned some background also takes much that is unfamiliar for it."""
USUAL_CONFIDENCE = (0.5, -0.4)
"""The slope and the offset that set-aside people of seven public sets gave, on average."""

# These two did best on wisdm, classyglass and ucihar, with each person's bouts cut up and shuffled.
_SWITCH_CHANCE, _IN_SECONDS = 0.04, 1.25
_SHARPNESS = 1.5
_SWITCH_CHANCE_WITH_EVENTS = 0.2
"""In a hop. A steadier filter reported events later, and no better, in benchmarks/events.py."""


def least_threshold(background_windows: float, activity_windows: int) -> float:
    """The less of the recorded time is background, the more a wrong `unknown` costs beside a missed one.

    The ends were set so that ucihar's transitions count as scarce, and the rest in a gym as plentiful.
    """
    if not background_windows:
        return LEAST_WITHOUT_BACKGROUND
    ratio = background_windows / activity_windows
    return round(
        float(np.interp(ratio, [2 / 3, 2], [_LEAST_WITH_SCARCE_BACKGROUND, LEAST_WITH_BACKGROUND])), 3
    )


def filter_for(layout: Layout, confidence: tuple[float, float], with_events: bool = False) -> FilterSettings:
    """The filter for an unknown score that is a difference of logits, so needs no scaling."""
    hop_s = layout.hop_us / 1e6
    switch_chance = round(1 - (1 - _SWITCH_CHANCE) ** (hop_s / _IN_SECONDS), 6)
    return FilterSettings(
        switch_chance=_SWITCH_CHANCE_WITH_EVENTS if with_events else switch_chance,
        sharpness=_SHARPNESS,
        unknown_sharpness=1,
        confidence_slope=confidence[0],
        confidence_offset=confidence[1],
    )


@dataclass(frozen=True)
class Calibration:
    """At `thresholds[i]`, `label` was unknown for the share `rates[i]` of taught windows. Rates rise.

    `anchor` is a high unknown score of examples recalled from the memory. After a stage no unseen windows are
    at hand, so the thresholds rise as far as that has.
    """

    thresholds: tuple[float, ...]
    rates: tuple[float, ...]
    least: float
    confidence: tuple[float, float]
    anchor: float = 0.0

    def threshold(self, rate: float) -> float:
        """One that rejects at most that share. Only a rate above the default may take it below `least`."""
        measured = float(np.interp(rate, self.rates, self.thresholds))
        return measured if rate > DEFAULT_UNKNOWN_RATE else max(measured, self.least)

    def moved_to(self, anchor: float) -> Self:
        """It only loosens. A network fits what it has just rehearsed, which says nothing of another day."""
        anchor = max(anchor, self.anchor)
        thresholds = tuple(threshold + anchor - self.anchor for threshold in self.thresholds)
        return replace(self, thresholds=thresholds, anchor=anchor)
