"""What a learner with events gives its bundle, and how a stage adds events."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby

from edge_mtmvis.bundle.manifest import EventEntry, EventSettings
from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.signals.events import events_among, lag_s, typical_s
from edge_mtmvis.signals.layout import Layout

# These were chosen on the development parts of benchmarks/events.py.
EVENT_THRESHOLD = 0.2
"""Of the unknown score, by default. It leans to the event: a missed fall costs more than a false one."""
_LEAST_SHARE = 0.4
"""Of its typical length, an event's label must hold."""
_GAP_SHARE, _MOST_GAP_S = 0.5, 1.0
"""A break of under that share of its length, or under that time, does not make two events of one."""


def event_settings(layout: Layout, lengths_s: Mapping[str, float]) -> EventSettings | None:
    hop_s = layout.hop_us / 1e6
    activities = [
        EventEntry(
            label=label,
            least_s=round(_LEAST_SHARE * max(length_s, hop_s), 3),
            least_gap_s=round(min(max(_GAP_SHARE * length_s, 2 * hop_s), _MOST_GAP_S), 3),
        )
        for label, length_s in lengths_s.items()
    ]
    return EventSettings(lag_s=lag_s(layout), activities=activities) if activities else None


def events_in(names: Sequence[str], layout: Layout, beside_events: bool = False) -> dict[str, float]:
    """The typical length of each event among consecutive windows' labels.

    A device's stage says no more than this. An event comes in short runs, mostly beside `UNKNOWN`.
    """
    runs = [(name, len(list(windows)) * layout.hop_us / 1e6) for name, windows in groupby(names)]
    lengths_s, paused = defaultdict(list), defaultdict(list)
    for place, (name, length_s) in enumerate(runs):
        if name != UNKNOWN:
            lengths_s[name].append(length_s)
            paused[name].append(any(other == UNKNOWN for other, _ in runs[max(place - 1, 0) : place + 2]))
    apart = {name: lengths_s[name] for name in paused if 2 * sum(paused[name]) > len(paused[name])}
    found = events_among(apart, beside_events)
    return {name: typical_s(lengths_s[name]) for name in sorted(found)}
