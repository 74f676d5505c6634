"""Edge Impulse's exports: its JSON, its list of labels, and the part that it keeps for testing."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.errors import InputError
from edge_mtmvis.recordings.apps import EDGE_IMPULSE
from edge_mtmvis.recordings.columns import NoReadingsError
from edge_mtmvis.recordings.conversions import load_json
from edge_mtmvis.recordings.stored import Interval, Stored


class _Entry(NamedTuple):
    """A sample has one label, or several with the first and the last row of each."""

    label: str
    spans: list[tuple[int, int, str]]
    testing: bool


def read_payload(path: Path) -> tuple[list[str], NDArray[np.float32], float]:
    """The header, the values [N, columns] and the rate of a file in the data acquisition format."""
    with path.open("rb") as file:
        head = file.read(1 << 16)
    if not head.strip():
        raise NoReadingsError("the file is empty.")
    if b'"payload"' not in head:
        raise NoReadingsError(
            "of JSON, only Edge Impulse's, Sensor Logger's and a list of rows are read. Export CSV."
        )
    content = load_json(path)
    try:
        payload = content["payload"]
        header = [f"{s['name']} ({s.get('units', '')})".replace("(N/A)", "") for s in payload["sensors"]]
        rate_hz = 1000 / float(payload["interval_ms"])
        with np.errstate(over="ignore"):
            values = np.array(payload["values"], np.float32).reshape(len(payload["values"]), len(header))
    except (ValueError, KeyError, TypeError, AttributeError, ArithmeticError):
        rate_hz = 0
    if not 0 < rate_hz < np.inf:
        raise InputError(
            "`payload` needs `interval_ms`, `sensors`, and `values` with a number for each sensor."
        )
    return header, values, rate_hz


@lru_cache(maxsize=2)
def _listed(listing: Path, changed_ns: int) -> dict[str, _Entry]:
    entries = {}
    try:
        for entry in json.loads(listing.read_bytes())["files"]:
            label = entry.get("label") or {}
            spans = [
                (int(s["startIndex"]), int(s["endIndex"]), str(s["label"])) for s in label.get("labels", [])
            ]
            testing = entry.get("category") == "testing"
            entries[Path(entry["path"]).name] = _Entry(str(label.get("label", "")), spans, testing)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        raise InputError(f"{listing.name} is not Edge Impulse's list of files.") from None
    return entries


def _entry(stored: Stored) -> _Entry:
    """From the export's `info.labels`, or else from a name such as `testing/walking.3f2a.json`."""
    source = stored.found_in
    in_testing = "testing" in source.folders
    for listing in (source.path.with_name("info.labels"), source.path.parent.parent / "info.labels"):
        if listing.is_file():
            entry = _listed(listing, listing.stat().st_mtime_ns).get(source.path.name, _Entry("", [], False))
            return entry._replace(testing=entry.testing or in_testing)
    match = re.match(r"(?!(?:testing|sample|data|recording|session)\.)([^\W\d][^.\d]*)\..*\d", source.stem)
    return _Entry(match[1] if match else "", [], in_testing)


def _intervals(stored: Stored, spans: list[tuple[int, int, str]]) -> list[Interval]:
    stream = max(stored.streams.values(), key=len)
    time_us = np.append(stream.section(0, len(stream)).time_us, np.inf)
    bounds = time_us[np.clip([(first, last + 1) for first, last, _ in spans], 0, len(stream))].tolist()
    return [Interval(start, end, label, "") for (start, end), (*_, label) in zip(bounds, spans, strict=True)]


def apply_listing(recordings: list[Stored], labelled: bool, note: Callable[[str], None]) -> list[Stored]:
    """Label the samples, and leave out those for testing where a folder also has others."""
    entries = {id(stored): _entry(stored) for stored in recordings if stored.app is EDGE_IMPULSE}
    samples = [(stored, entries[id(stored)]) for stored in recordings if id(stored) in entries]
    for stored, entry in samples:
        if entry.spans and not stored.labels():
            stored.intervals = _intervals(stored, entry.spans)
        elif entry.label and not stored.labels():
            stored.label_all(entry.label)
    if not labelled and (named := next((stored for stored, _ in samples if stored.intervals), None)):
        note(f"Labels are as Edge Impulse gives them: {named.source} is {named.intervals[0].label!r}.")
    for_training = {stored.found_in.root for stored, entry in samples if not entry.testing}
    held_back = {
        id(stored) for stored, entry in samples if entry.testing and stored.found_in.root in for_training
    }
    if held_back:
        note(
            f"Left out Edge Impulse's {len(held_back)} samples for testing. To read them, pass their folder."
        )
    return [stored for stored in recordings if id(stored) not in held_back]
