"""Each publisher's files, as readings in the project's units."""

import csv
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.errors import InputError
from edge_mtmvis.names import plain_name, sensor_name
from edge_mtmvis.recordings.cells import is_number
from edge_mtmvis.signals.units import GRAVITY, scale_of


class File(NamedTuple):
    """One of a set's files, and the groups that the set's pattern found in its path."""

    path: Path
    shown: PurePath
    parts: Mapping[str, str]


class Series(NamedTuple):
    """One stream of one recording. `xyz` is [N, 3], and a name may be given for each reading."""

    recording: str
    view: str
    sensor: str
    time_ms: NDArray[Any]
    xyz: NDArray[Any]
    label: str | NDArray[np.str_]
    routine: str | NDArray[np.str_] = ""


Companions = Mapping[str, File]
"""The files that belong to no one person, by name."""


def _numbers(file: File, columns: Sequence[int], **layout: Any) -> NDArray[Any]:
    try:
        with warnings.catch_warnings(action="ignore"):  # Of empty files.
            found: NDArray[Any] = np.loadtxt(file.path, usecols=columns, ndmin=2, encoding="utf-8", **layout)
    except ValueError as error:
        raise InputError(f"{file.shown} is not laid out as its publisher's files are: {error}") from None
    return found


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def _companion(companions: Companions, name: str) -> File:
    if name not in companions:
        raise InputError(f"The source has no {name}, which holds the labels.")
    return companions[name]


DSADS_LABELS = _words(
    "sitting standing lying_back lying_right stairs_up stairs_down elevator_still elevator_moving walking "
    "treadmill_flat treadmill_incline running stepper cross_trainer bike_horizontal bike_vertical rowing "
    "jumping basketball"
)


def dsads(files: list[File], _: Companions) -> Iterator[Series]:
    views = ("torso", "right_arm", "left_arm", "right_leg", "left_leg")
    streams = [(view, sensor) for view in views for sensor in ("acc", "gyro", "mag")]
    for activity, group in groupby(files, lambda file: file.parts["activity"]):
        segments = {int(file.parts["segment"]): _numbers(file, range(45), delimiter=",") for file in group}
        time_ms = np.concatenate([5000 * (n - 1) + 40 * np.arange(len(rows)) for n, rows in segments.items()])
        values, label = np.concatenate(list(segments.values())), DSADS_LABELS[int(activity) - 1]
        for stream, xyz in zip(streams, np.hsplit(values, len(streams)), strict=True):
            yield Series(f"s{activity}", *stream, time_ms, xyz, label)


WISDM_LABELS = _words(
    "walking jogging stairs sitting standing typing teeth soup chips pasta drinking sandwich kicking "
    "catch dribbling writing clapping folding"
)
_WISDM_LETTERS = "ABCDEFGHIJKLMOPQRS"
"""One for each label. There is no N."""


def _wisdm_code(letter: str) -> int:
    """Its place in the alphabet, from 1."""
    if len(letter) != 1 or letter not in _WISDM_LETTERS:
        raise ValueError(f"{letter!r} is not an activity's letter")
    return ord(letter) - ord("A") + 1


def wisdm(files: list[File], _: Companions) -> Iterator[Series]:
    """The phone's and the watch's clocks are unrelated, so each starts at 0 in each recording."""
    layout = {"delimiter": ",", "comments": ";", "converters": {1: _wisdm_code}}
    for view, group in groupby(files, lambda file: file.parts["view"]):
        sensors = {sensor_name(file.parts["sensor"]): _numbers(file, range(1, 6), **layout) for file in group}
        for code, label in zip(map(_wisdm_code, _WISDM_LETTERS), WISDM_LABELS, strict=True):
            found = {sensor: rows[rows[:, 0] == code] for sensor, rows in sensors.items()}
            start_ns = min(rows[:, 1].min(initial=np.inf) for rows in found.values())
            for sensor, rows in found.items():
                yield Series(f"s{code:02}", view, sensor, (rows[:, 1] - start_ns) / 1e6, rows[:, 2:], label)


def realworld(files: list[File], _: Companions) -> Iterator[Series]:
    for file in files:
        parts, rows = file.parts, _numbers(file, range(1, 5), delimiter=",", skiprows=1)
        recording, sensor = parts["activity"] + parts["part"], sensor_name(parts["sensor"][:3])
        yield Series(recording, parts["view"], sensor, rows[:, 0], rows[:, 1:], parts["activity"])


CLASSYGLASS_LABELS = _words(
    "reading writing typing browsing moving_head moving_chair sit_to_stand standing walking running stairs"
)


def classyglass(files: list[File], _: Companions) -> Iterator[Series]:
    """The 11 activities that sets 1A and 1B share. Some files are there twice."""
    scales = {"acc": GRAVITY, "gyro": scale_of("gyro", "deg/s"), "mag": 1e6}
    labels = CLASSYGLASS_LABELS
    unique = {(int(file.parts["number"]), sensor_name(file.parts["sensor"])): file for file in files}
    for (number, sensor), file in unique.items():
        activity = (number - 1) % 11 if file.parts["set"].upper() == "1A" else (number - 133) % 15
        if activity < len(labels):
            rows = _numbers(file, (0, 3, 4, 5), delimiter=",", skiprows=1)
            yield Series(
                f"s{number}", "glasses", sensor, rows[:, 0], rows[:, 1:] * scales[sensor], labels[activity]
            )


UCIHAR_LABELS = ("walking", "upstairs", "downstairs", "sitting", "standing", "lying")


def ucihar(files: list[File], companions: Companions) -> Iterator[Series]:
    """Activities 7 to 12 are transitions, which stay unlabelled."""
    names = np.array(["", *UCIHAR_LABELS])
    spans = _numbers(_companion(companions, "labels.txt"), range(5), dtype=int)
    for file in files:
        experiment, sensor, xyz = (
            int(file.parts["experiment"]),
            file.parts["sensor"],
            _numbers(file, range(3)),
        )
        code = np.zeros(len(xyz), int)
        for activity, first, last in spans[(spans[:, 0] == experiment) & (spans[:, 2] < len(names)), 2:]:
            code[first - 1 : last] = activity
        xyz *= GRAVITY if sensor == "acc" else 1
        yield Series(f"exp{experiment:02}", "waist", sensor, 20 * np.arange(len(xyz)), xyz, names[code])


_GLEAM_SENSORS = {
    "MPL Accelerometer": "acc",
    "MPL Gyroscope": "gyro",
    "MPL Magnetic Field": "mag",
    "MPL Rotation Vector": "rotation",
    "MPL Linear Acceleration": "linear_acc",
    "MPL Gravity": "gravity",
}


def _gleam_spans(file: File) -> list[tuple[float, float, str]]:
    spans = []
    started: dict[str, float] = {}
    with file.path.open(encoding="utf-8-sig", errors="replace") as text:
        for cells in csv.DictReader(text, restval=""):
            row = {plain_name(name): cell.strip() for name, cell in cells.items() if name}
            if not {"unix_time", "activity", "status"} <= row.keys():
                raise InputError(f"{file.shown} lacks one of the columns unix time, Activity and Status.")
            label = re.sub(r".*(work|computer|study).*", "work", plain_name(row["activity"]))
            label = re.sub(r"play.*", "play", label)
            if not is_number(row["unix_time"]):
                started.pop(label, None)
            elif row["status"].lower() == "start":
                started[label] = float(row["unix_time"])
            elif label in started:
                spans.append((started.pop(label), float(row["unix_time"]), label))
    return sorted(spans)


def gleam(files: list[File], _: Companions) -> Iterator[Series]:
    """Where activities overlap, the later one counts. Light has one axis, and is left out."""
    by_kind = {file.parts["kind"].lower(): file for file in files}
    if "sensordata" not in by_kind:
        return
    spans = _gleam_spans(by_kind["annotate"]) if "annotate" in by_kind else []
    names, file = np.array(["", *(label for *_, label in spans)]), by_kind["sensordata"]
    readings: dict[str, list[list[str]]] = {name: [] for name in _GLEAM_SENSORS}
    with file.path.open(encoding="utf-8-sig", errors="replace") as text:
        for row in csv.reader(text):
            if len(row) >= 5 and row[1].strip() in readings and all(row[2:5]):
                readings[row[1].strip()].append([row[0], *row[2:5]])
    for name, sensor in _GLEAM_SENSORS.items():
        try:
            rows = np.array(readings.pop(name), float).reshape(-1, 4)
        except ValueError as error:
            raise InputError(f"{file.shown} is not laid out as its publisher's files are: {error}") from None
        code = np.zeros(len(rows), int)
        for number, (start, stop, _label) in enumerate(spans, 1):
            code[(rows[:, 0] >= start) & (rows[:, 0] < stop)] = number
        yield Series("session", "glasses", sensor, rows[:, 0], rows[:, 1:], names[code])


def _named_rows(file: File | None, names: Sequence[str], count: int) -> NDArray[np.str_]:
    """The name of the number on each row. Zero, and rows past the file's end, are unlabelled."""
    code = np.zeros(count, int)
    if file:
        found = np.nan_to_num(_numbers(file, [0])[:count, 0]).astype(int)
        if not ((found >= 0) & (found < len(names))).all():
            raise InputError(f"{file.shown} has a number that is not from 0 to {len(names) - 1}.")
        code[: len(found)] = found
    return np.array(["", *names[1:]])[code]


HUYNH_ROUTINES = ("dinner", "commuting", "lunch", "office_work")


def huynh(files: list[File], companions: Companions) -> Iterator[Series]:
    """Means and variances, in the sensors' own unit. Rows that share a second are spread over it."""
    by_kind = {file.parts["kind"]: file for file in files}
    if "data" not in by_kind:
        return
    rows = _numbers(by_kind["data"], range(13))
    names = _companion(companions, "activities.txt").path.read_text("utf-8", "replace").splitlines()
    label = _named_rows(by_kind.get("activities"), [name.strip() for name in names], len(rows))
    routine = _named_rows(by_kind.get("routines"), ["", *HUYNH_ROUTINES], len(rows))
    starts = np.flatnonzero(np.diff(rows[:, 12], prepend=-np.inf))
    sizes = np.diff(starts, append=len(rows))
    time_ms = 1000 * (rows[:, 12] + (np.arange(len(rows)) - starts.repeat(sizes)) / sizes.repeat(sizes))
    streams = [(view, sensor) for view in ("pocket", "wrist") for sensor in ("acc_mean", "acc_variance")]
    for stream, xyz in zip(streams, np.hsplit(rows[:, :12], len(streams)), strict=True):
        yield Series("day", *stream, time_ms, xyz, label, routine)
