"""Choosing the layout that suits some recordings."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.choices import ViewBy
from edge_mtmvis.errors import InputError
from edge_mtmvis.recordings.recording import Recording
from edge_mtmvis.signals.layout import (
    MIN_WINDOW_SAMPLES,
    UNNAMED_VIEW,
    Layout,
    StreamKey,
    StreamSpec,
)
from edge_mtmvis.signals.windows import too_short

MAX_RATE_HZ = 50
_FEWEST_READINGS = 2
_PAUSE_US = 2e6


def rate_of(time_us: NDArray[np.float64]) -> float:
    """The rate of two or more readings. Counting them, not timing them, allows for bursts."""
    steps = np.diff(time_us[:100_000])
    return float(1e6 / steps[steps <= max(_PAUSE_US, 4 * np.median(steps))].mean())


def max_gap_s(rate_hz: float) -> float:
    return round(max(0.5, 5 / rate_hz), 1)


def _rates(recordings: Sequence[Recording]) -> dict[StreamKey, float]:
    rates = defaultdict(list)
    for recording in recordings:
        for key, track in recording.tracks.items():
            if len(track.time_us) > 1 and key not in recording.spare:
                rates[key].append(rate_of(track.time_us))
    return {key: float(np.median(found)) for key, found in rates.items()}


def _hop_samples(hop_s: float | None, rate_hz: float, window_samples: int, hops: int) -> int:
    if hop_s is None:
        return max(window_samples // hops, 1)
    if not (0 < hop_s < math.inf and round(hop_s * rate_hz) <= window_samples):
        raise InputError(
            f"--hop must be over 0 and at most the window's {window_samples / rate_hz:g} s, not {hop_s}."
        )
    return max(round(hop_s * rate_hz), 1)


def choose_layout(
    recordings: Sequence[Recording],
    window_s: float,
    view_by: ViewBy,
    hop_s: float | None = None,
    hops: int = 2,
) -> Layout:
    """Take the data's streams, at the fastest one's rate up to 50 Hz. A window is `hops` long unless told."""
    if not 0 < window_s < math.inf:
        raise InputError(f"--window must be a positive number of seconds, not {window_s}.")
    found = _rates(recordings)
    if not found:
        raise InputError(too_short(recordings[0].source, window_s))
    if (fastest := max(found.values())) * window_s < _FEWEST_READINGS:
        raise InputError(
            f"{recordings[0].source} has a reading every {1 / fastest:.3g} s, too few for windows of "
            f"{window_s:g} s. Check that the time column is in the unit that its name gives, "
            "or raise --window."
        )
    named = sorted({view for view, _ in found if view})
    if len(named) > 1 and any(not view for view, _ in found):
        source = next(r.source for r in recordings if any(not view for view, _ in r.tracks))
        raise InputError(
            f"{source} has readings with no view, and other readings come from {', '.join(named)}. "
            "Say which device it is, in a `view` column or with --view."
        )
    only_view = named[0] if named else UNNAMED_VIEW
    rates = {(view or only_view, sensor): rate for (view, sensor), rate in found.items()}
    streams = tuple(StreamSpec(*key, max_gap_s(rates[key])) for key in sorted(rates))
    rate_hz = max(min(round(max(rates.values())), MAX_RATE_HZ), 1)
    rate_hz = max(rate_hz, min(math.ceil(MIN_WINDOW_SAMPLES / window_s), MAX_RATE_HZ))
    samples = round(window_s * rate_hz)
    return Layout(streams, float(rate_hz), samples, _hop_samples(hop_s, rate_hz, samples, hops), view_by)
