"""What DATA holds, and what about it would hurt training."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.choices import DEFAULT_WINDOW_S
from edge_mtmvis.errors import InputError, needing_extra
from edge_mtmvis.keywords import worded
from edge_mtmvis.names import folded
from edge_mtmvis.recordings.columns import UNUSED
from edge_mtmvis.recordings.copies import find_copies
from edge_mtmvis.recordings.layouts import choose_layout
from edge_mtmvis.recordings.reader import open_recordings
from edge_mtmvis.recordings.sources import Data
from edge_mtmvis.recordings.stored import Stored
from edge_mtmvis.recordings.survey import Inspection, Survey
from edge_mtmvis.signals.layout import UNNAMED_SUBJECT, Layout
from edge_mtmvis.signals.units import Units
from edge_mtmvis.signals.windows import too_short

_FEW_WINDOWS = 20
_IMBALANCE = 10
_SLOW_HZ = 10
_LOST_SHARE = 0.05
_NAMES_SHOWN = 5
_MAX_LABELS_COMPARED = 300


def _some(names: list[str]) -> str:
    return ", ".join(names[:_NAMES_SHOWN]) + (
        f" and {len(names) - _NAMES_SHOWN} more" * (len(names) > _NAMES_SHOWN)
    )


def _columns(recordings: list[Stored]) -> dict[str, list[str]]:
    by_fate: dict[str, dict[str, None]] = defaultdict(dict)
    for fates in (fates for stored in recordings for fates in stored.fates):
        for column, fate in fates.items():
            by_fate[fate][column] = None
    return {fate: list(by_fate[fate]) for fate in sorted(by_fate, key=lambda fate: fate.startswith(UNUSED))}


def _window_warnings(survey: Survey, recordings: list[Stored], layout: Layout) -> Iterator[str]:
    """Also counts each label's windows."""
    present: dict[str, NDArray[np.bool_]] = {}
    short = []
    for stored in recordings:
        counts: Counter[str] = Counter()
        for windows, labels in stored.windows(layout) if stored.streams.keys() - stored.spare else ():
            counts.update(labels)
            for label in set(labels) - {""}:
                seen = windows.present[np.array(labels) == label].any(axis=0)
                present[folded(label)] = present.get(folded(label), seen) | seen
        short += [] if counts else [stored.source]
        for label in counts.keys() - {""}:
            survey.label(label).windows += counts[label]
    if short:
        yield too_short(_some(list(dict.fromkeys(short))), layout.window_s)
    for place, stream in enumerate(layout.streams):
        without = [label for label, seen in present.items() if not seen[place]]
        if 0 < len(without) < len(present):
            yield f"{stream} is never there in {_some(without)}: a model may learn its absence."


def _label_warnings(report: Inspection) -> Iterator[str]:
    windows = {name: facts.windows for name, facts in report.labels.items()}
    if not windows:
        yield "Nothing is labelled. Use a `label` column, --label, --labels, --folders or --column."
        return
    if len(windows) == 1:
        yield "There is one activity. That can update a model, but training needs two or more."
    if few := [name for name, count in windows.items() if count < _FEW_WINDOWS]:
        yield f"Under {_FEW_WINDOWS} windows of {_some(few)}. Record a minute of each, without a break."
    least, *_, most = sorted([*windows, *windows], key=windows.__getitem__)
    if windows[most] > _IMBALANCE * windows[least] > 0:
        yield f"{most} has {windows[most] // windows[least]} times the windows of {least}."
    names = list(windows)[:_MAX_LABELS_COMPARED]
    for place, name in enumerate(names):
        alike = get_close_matches(name, names[place + 1 :], cutoff=0.92)
        alike += [n for n in names[place + 1 :] if n.startswith(name) and n[len(name) :][-3:] == "ing"][:1]
        if alike:
            yield f"{name} and {alike[0]} may be one activity, spelled in two ways."
    if len(report.people) == 1:
        yield "All the data is one person's, so a model may not suit others, and nothing can measure that."
    elif alone := [name for name, facts in report.labels.items() if len(facts.people) == 1]:
        yield f"Only one person did {_some(alone)}: a model may learn the person, not the activity."


def _stream_warnings(survey: Survey) -> Iterator[str]:
    for key, facts in survey.streams.items():
        name, rates = f"{facts.view}/{facts.sensor}", survey.rates[key]
        if facts.spare or not rates:
            continue
        if facts.rate_hz and facts.rate_hz < _SLOW_HZ:
            yield f"{name} comes at {facts.rate_hz:.3g} Hz, too slow to show the rhythm of steps or gestures."
        if min(max(rates), 50) > 2 * min(rates):
            yield f"{name} comes at {min(rates):.3g} Hz in one recording and {max(rates):.3g} Hz in another."
        if facts.gap_minutes > _LOST_SHARE * facts.minutes:
            share = facts.gap_minutes / (facts.gap_minutes + facts.minutes)
            yield f"{name} is silent for {share:.0%} of the time. Phones may stop loggers to save power."
    if "mag" in survey.report.sensors:
        yield "mag depends on the place and the heading, which a model may learn. --sensors can leave it out."
    for fault, names in survey.faults.items():
        yield f"{fault}, in {_some(names)}."


def inspect(
    data: Data,
    *,
    window_s: float = DEFAULT_WINDOW_S,
    units: Units | None = None,
    plot: str | os.PathLike[str] | None = None,
) -> Inspection:
    """Describe DATA as `train` would read it. `plot` is a .png, .svg or .pdf file to draw it in."""
    if not 0 < window_s < np.inf:
        raise InputError(f"--window must be a positive number of seconds, not {window_s}.")
    if plot is not None:
        if Path(plot).suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"--plot must name a .png, .svg or .pdf file, not {plot}.")
        with needing_extra():
            from edge_mtmvis.recordings.plot import check_destination, draw
        check_destination(Path(plot))
    notes: list[str] = []
    with open_recordings(data, units, notes.append) as recordings:
        people = sorted({stored.subject or UNNAMED_SUBJECT for stored in recordings})
        report = Inspection(
            people, len(recordings), sorted({s.app.name for s in recordings if s.app}), notes=notes
        )
        survey = Survey(report)
        for stored in recordings:
            survey.add(stored)
        for key, facts in sorted(survey.streams.items()):
            facts.rate_hz = round(float(np.median(survey.rates[key])), 2) if survey.rates[key] else None
            report.streams.append(facts)
        report.views = sorted({facts.view for facts in report.streams})
        report.sensors = sorted({facts.sensor for facts in report.streams})
        try:
            layout = choose_layout(survey.heads, window_s, "position")
            report.warnings += _window_warnings(survey, recordings, layout)
        except InputError as error:
            report.warnings.append(str(error))
        report.labels = dict(sorted(report.labels.items()))
        report.warnings += [*_label_warnings(report), *_stream_warnings(survey)]
        report.columns = _columns(recordings)
        report.copies = find_copies(recordings)
        report.warnings += [f"{copy}, which flatters any score." for copy in report.copies[:_NAMES_SHOWN]]
        if len(report.copies) > _NAMES_SHOWN:
            report.warnings.append(f"{len(report.copies) - _NAMES_SHOWN} more pairs share readings.")
        report.notes = [worded(line) for line in report.notes]
        report.warnings = [worded(line) for line in report.warnings]
        if plot is not None:
            draw(recordings, Path(plot))
    return report
