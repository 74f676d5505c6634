"""A picture of recordings: each stream's three axes, over a band for each label."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from edge_mtmvis.disk.atomic import replacing
from edge_mtmvis.disk.outputs import start_of
from edge_mtmvis.errors import InputError
from edge_mtmvis.recordings.stored import Stored
from edge_mtmvis.signals.layout import StreamKey
from edge_mtmvis.signals.units import unit_of

MAX_PANELS = 24
_COLUMNS = 1500
_CREATOR = "edge-mtmvis inspect"
_LARGEST_PLOT_BYTES = 32 << 20
"""A PDF names its creator near its end, so all of it is read."""
_INKS = ("#c0392b", "#1e8449", "#1f4e9c")


def _panels(recordings: Sequence[Stored]) -> Iterator[tuple[Stored, StreamKey]]:
    """As many recordings as fit, evenly chosen; if not all do, only the first two streams of each."""
    keys = [[key for key in stored.streams if key not in stored.spare] for stored in recordings]
    each = MAX_PANELS if len(keys) == 1 or sum(map(len, keys)) <= MAX_PANELS else 2
    for chosen in np.unique(
        np.linspace(0, len(keys) - 1, MAX_PANELS // 2 if each == 2 else MAX_PANELS).round()
    ):
        yield from ((recordings[int(chosen)], key) for key in keys[int(chosen)][:each])


def _draw_stream(panel: Axes, stored: Stored, key: StreamKey, colours: dict[str, int]) -> None:
    """Each column of pixels shows the least and the greatest reading in it, so any length will do."""
    first_us, span_us = stored.first_us, stored.last_us - stored.first_us + 1
    count = min(_COLUMNS, max(len(stored.streams[key]) // 2, 1))
    bounds, labels = np.full((3, count, 2), np.nan), np.full(count, "", object)
    for track in stored.streams[key].pieces():
        columns, starts = np.unique(
            ((track.time_us - first_us) / span_us * count).astype(int), return_index=True
        )
        for side, extreme in enumerate((np.fmin, np.fmax)):
            bounds[:, columns, side] = extreme(
                bounds[:, columns, side], extreme.reduceat(track.xyz, starts, 1)
            )
        piece = stored.coded({key: track.take(starts)})
        codes = piece.tracks[key].label
        assert codes is not None
        labels[columns] = piece.label_names(codes)
    width_s = span_us / 1e6 / count
    for axis, ink in zip(bounds, _INKS, strict=True):
        panel.plot(np.arange(2 * count) * width_s / 2, axis.ravel(), color=ink, linewidth=0.5)
    start = 0
    for label, run in groupby(labels):
        stop = start + len(list(run))
        if label:
            colour = matplotlib.colormaps["tab20"](_shade(colours.setdefault(label, len(colours))))
            panel.axvspan(start * width_s, stop * width_s, color=colour, alpha=0.3, linewidth=0)
        start = stop
    title = "  ".join(filter(None, (stored.subject, stored.name, "/".join(filter(None, key)))))
    panel.set_title(title, loc="left", fontsize=9)
    panel.set(xlim=(0, span_us / 1e6), ylabel=unit_of(key[1]).replace(unit_of(""), ""))


def _shade(number: int) -> int:
    """The palette's ten strong colours come first."""
    return 2 * number % 20 + number // 10 % 2


def check_destination(path: Path) -> None:
    """Only an earlier plot is replaced."""
    if path.exists() and not (path.is_file() and _CREATOR.encode() in start_of(path, _LARGEST_PLOT_BYTES)):
        raise InputError(f"{path} exists and is not a plot of `inspect`. Choose another --plot.")


def draw(recordings: Sequence[Stored], path: Path) -> None:
    panels = list(_panels(recordings))
    colours: dict[str, int] = {}
    with matplotlib.rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(figsize=(14, 1 + 1.5 * len(panels)), layout="constrained")
        for panel, (stored, key) in zip(
            figure.subplots(len(panels), squeeze=False)[:, 0], panels, strict=True
        ):
            _draw_stream(panel, stored, key, colours)
        palette = matplotlib.colormaps["tab20"]
        names = list(colours)[:40]
        keys = [Patch(color=palette(_shade(colours[name])), alpha=0.3) for name in names]
        figure.legend(
            [*(Line2D([], [], color=ink) for ink in _INKS), *keys],
            [*"xyz", *names],
            loc="outside right upper",
        )
        shown = len({id(stored) for stored, _ in panels})
        figure.supxlabel(f"Seconds. {shown} of {len(recordings)} recordings.", fontsize=10)
        path.parent.mkdir(parents=True, exist_ok=True)
        kind = path.suffix[1:].lower()
        with replacing(path.resolve()) as draft:
            figure.savefig(draft, format=kind, metadata={"Creator": _CREATOR})
