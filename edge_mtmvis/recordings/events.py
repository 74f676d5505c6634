"""Finding the events in recordings, and labelling windows by one moment."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.choices import DEFAULT_WINDOW_S
from edge_mtmvis.names import UNKNOWN, folded
from edge_mtmvis.recordings.recording import Recording
from edge_mtmvis.signals.events import LONGEST_S, Interval, events_among, lag_s, typical_s
from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.signals.track import Track
from edge_mtmvis.signals.windows import UNLABELLED

_GAP_US = 5e5
_STILL = 0.15
"""A spread, in m/s², that a device at rest stays under."""
_WINDOW_LENGTHS = 1.25
"""A window holds a typical event with a little to spare."""
_LEAST_WINDOW_S, _LEAST_MIXED_WINDOW_S = 1.0, 2.0
"""The second is for a model that must also tell long activities apart."""
_EARLY_SHARE, _MOST_EARLY_S = 0.2, 0.6
"""Without this, episodes ended about 0.7 s late on the development parts of benchmarks/events.py."""


def fullest_track(recording: Recording) -> Track:
    """The one that covers the most time. Its labels stand for the recording's."""
    return max(recording.tracks.values(), key=lambda t: np.minimum(np.diff(t.time_us), _GAP_US).sum())


def intervals_of(recording: Recording, origin_us: float = 0) -> list[Interval]:
    """In order of time. Each lasts until the next reading would be due."""
    time_us, _, codes, _ = fullest_track(recording)
    if codes is None or len(codes) < 2:
        return []
    period_us = float(np.median(np.diff(time_us[:1000])))
    return [
        Interval(
            float(time_us[low] - origin_us) / 1e6,
            float(time_us[high - 1] + period_us - origin_us) / 1e6,
            recording.labels[codes[low]],
        )
        for low, high in pairwise([0, *(np.flatnonzero(np.diff(codes)) + 1).tolist(), len(codes)])
        if codes[low] != UNLABELLED
    ]


def sole_interval(recording: Recording) -> Interval | None:
    """If one label covers all of the recording."""
    codes = fullest_track(recording).label
    if codes is None or len(codes) < 2 or codes[0] == UNLABELLED or (codes != codes[0]).any():
        return None
    return intervals_of(recording)[0]


def _is_still(recording: Recording) -> bool:
    felt = [track for (_, sensor), track in recording.tracks.items() if sensor.endswith("acc")]
    return bool(felt) and all(track.xyz.std(axis=1).max() < _STILL for track in felt)


def find_events(recordings: Iterable[Recording], beside_events: bool = False) -> set[str]:
    """The folded names of the activities that are events.

    Clips and intervals are judged apart: short falls do not make events of 6 s takes of clapping.
    Clips of a device at rest are no event, however short.
    """
    clips, within = defaultdict[str, list[float]](list), defaultdict[str, list[float]](list)
    stillness = defaultdict(list)
    for recording in recordings:
        sole = sole_interval(recording)
        for start_s, end_s, label in [sole] if sole else intervals_of(recording):
            (clips if sole else within)[folded(label)].append(end_s - start_s)
        if sole and sole.end_s - sole.start_s <= LONGEST_S:
            stillness[folded(sole.label)].append(_is_still(recording))
    no_events = {UNKNOWN, *(label for label, still in stillness.items() if np.mean(still) > 0.5)}
    every = {
        label: [*clips.get(label, []), *within.get(label, [])] for label in {*clips, *within} - no_events
    }
    by_style = ({label: every[label] for label in style if label in every} for style in (clips, within))
    return {label for lengths_s in by_style for label in events_among(lengths_s, beside_events)}


def event_lengths_s(intervals: Iterable[Interval], events: Collection[str]) -> dict[str, float]:
    """The typical length of each of the `events` that occurs, by its folded name."""
    lengths_s = defaultdict(list)
    for start_s, end_s, label in intervals:
        if folded(label) in events:
            lengths_s[folded(label)].append(end_s - start_s)
    return {label: typical_s(lengths) for label, lengths in lengths_s.items()}


def window_for(lengths_s: Collection[float], with_long_activities: bool) -> float:
    """A window's seconds for events of those lengths, in quarters of a second."""
    least_s = _LEAST_MIXED_WINDOW_S if with_long_activities else _LEAST_WINDOW_S
    wanted_s = _WINDOW_LENGTHS * float(np.median(list(lengths_s)))
    return round(4 * min(max(wanted_s, least_s), DEFAULT_WINDOW_S)) / 4


def _as_taught(event: Interval, least_s: float) -> Interval:
    """It ends a little early, since answers run late. One that could fall between windows is drawn out."""
    length_s = event.end_s - event.start_s
    early_s = min(_EARLY_SHARE * length_s, _MOST_EARLY_S)
    return event._replace(end_s=event.start_s + max(length_s - early_s, least_s))


def label_moments(
    layout: Layout, intervals: Sequence[Interval], events: Collection[str], index: NDArray[np.int64]
) -> list[str]:
    """Each window's label, which is that of one moment in it, or is empty.

    Unlabelled time within a window's length of an event is `UNKNOWN`: it shows where the event begins and
    ends.
    """
    hop_s, window_s = layout.hop_us / 1e6, layout.window_s
    moments_s = index * hop_s + window_s - lag_s(layout)
    least_s = min(2 * hop_s, window_s - lag_s(layout))
    nearby = [
        i for i in intervals if moments_s[0] - window_s < i.end_s and i.start_s < moments_s[-1] + window_s
    ]
    short = [interval for interval in nearby if folded(interval.label) in events]
    layers = [
        *(Interval(start_s - window_s, end_s + window_s, UNKNOWN) for start_s, end_s, _ in short),
        *(interval for interval in nearby if folded(interval.label) not in events),
        *(_as_taught(interval, least_s) for interval in short),
    ]
    labels = np.full(len(index), "", object)
    for start_s, end_s, label in layers:
        labels[slice(*moments_s.searchsorted([start_s, end_s]))] = label
    return list(labels)
