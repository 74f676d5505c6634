"""The report's plots, as SVG in `data:` addresses.

No name from a user's data is drawn here: a point carries the number of its row in the table below it.
Names stay in the HTML, where the browser has a font for every script and `$` means nothing.
"""

from __future__ import annotations

import base64
import io
from collections.abc import Mapping, Sequence
from statistics import median
from typing import TYPE_CHECKING

from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

if TYPE_CHECKING:
    from edge_mtmvis.evaluation.timelines import Timeline

_COLOURS = {"fp32": "#0072b2", "fp16": "#e69f00", "int8": "#009e73"}
_MARKERS = {"tflite": "o", "onnx": "s"}
_NEAR = 0.04
_LEAST_SPAN = 1.0
"""Points of accuracy that an axis covers, so that one window's difference does not look like a cliff."""
_TYPICAL_BAR_PIXELS, _WIDEST_PIXELS = 6, 20_000

Point = tuple[str, str, float, float, float]
"""A file's precision and engine, its latency in µs, its size in bytes, and its accuracy."""


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    panels = list(figure.subplots(1, count, sharey=True, squeeze=False)[0])
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="#e4e7eb")
        panel.set_axisbelow(True)
    return figure, panels


def _address(figure: Figure) -> str:
    svg = io.BytesIO()
    with rc_context({"svg.hashsalt": "edge-mtmvis"}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def over_stages(curves: Mapping[str, Sequence[float]], first: int) -> str:
    """Percentages after each stage, of which the first has the number `first`."""
    figure, (panel,) = _panels(1)
    for name, values in curves.items():
        panel.plot(range(first, first + len(values)), values, ".-", label=name, clip_on=False)
    panel.set(xlabel="stages learned", ylabel="%", ylim=(0, 100))
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside right upper", frameon=False)
    return _address(figure)


def _scatter(panel: Axes, points: Sequence[Point], xs: Sequence[float], ys: Sequence[float]) -> None:
    """Files often differ by less than a marker's width, so neighbours share one list of numbers."""
    panel.set_xlim(0, 1.1 * max(xs))
    low, high = panel.get_ylim()
    groups: dict[tuple[float, float], list[str]] = {}
    for number, ((precision, engine, *_), x, y) in enumerate(zip(points, xs, ys, strict=True), 1):
        label = f"{precision}, {engine}"
        panel.plot(x, y, _MARKERS[engine], color=_COLOURS[precision], markersize=8, alpha=0.8, label=label)
        near = (g for g in groups if abs(g[0] - x) < _NEAR * max(xs) and abs(g[1] - y) < _NEAR * (high - low))
        groups.setdefault(next(near, (x, y)), []).append(str(number))
    for place, numbers in groups.items():
        panel.annotate("\n".join(numbers), place, (0, 8), textcoords="offset points", ha="center", fontsize=9)


def _legend(figure: Figure, panel: Axes) -> None:
    handles, labels = panel.get_legend_handles_labels()
    once = dict(zip(labels, handles, strict=True))
    figure.legend(once.values(), once.keys(), loc="outside right upper", frameon=False)


def accuracy_against_cost(points: Sequence[Point]) -> str:
    figure, (by_latency, by_size) = _panels(2)
    accuracy = [point[4] for point in points]
    margin = max(_LEAST_SPAN / 2, 0.2 * (max(accuracy) - min(accuracy)))
    limits = min(accuracy) - margin, max(accuracy) + margin
    by_latency.set(xlabel="engine p50, µs", ylabel="accuracy, %", ylim=limits)
    by_latency.set_yticks(
        [tick for tick in by_latency.get_yticks() if limits[0] <= tick <= min(limits[1], 100)]
    )
    by_size.set(xlabel="file, kB")
    _scatter(by_latency, points, [point[2] for point in points], accuracy)
    _scatter(by_size, points, [point[3] / 1e3 for point in points], accuracy)
    _legend(figure, by_size)
    return _address(figure)


def latency_against_size(points: Sequence[Point]) -> str:
    """For files whose accuracy is not known."""
    figure, (panel,) = _panels(1)
    latency = [point[2] for point in points]
    panel.set(xlabel="file, kB", ylabel="engine p50, µs", ylim=(0, 1.2 * max(latency)))
    _scatter(panel, points, [point[3] / 1e3 for point in points], latency)
    _legend(figure, panel)
    return _address(figure)


def activity_colours(timelines: Sequence[Timeline]) -> dict[str, str]:
    """The palette's ten strong colours come first, then their pale partners, then two more sets of twenty."""
    first, *more = (list(map(colormaps[name], range(20))) for name in ("tab20", "tab20b", "tab20c"))
    palette = [*first[::2], *first[1::2], *more[0], *more[1]]
    names = sorted({span.label for line in timelines for span in (*line.truths, *line.episodes)})
    return {name: to_hex(palette[place % len(palette)]) for place, name in enumerate(names)}


def timeline_pixels(line: Timeline) -> int:
    """The least width at which a typical true interval can be seen. Past the page's width, it scrolls."""
    length_s = line.end_s - line.start_s
    typical_s = median([span.end_s - span.start_s for span in line.truths] or [length_s])
    return min(round(_TYPICAL_BAR_PIXELS * length_s / typical_s), _WIDEST_PIXELS)
