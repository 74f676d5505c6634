"""What a table's columns mean, in the long and the wide form."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from edge_mtmvis.errors import InputError
from edge_mtmvis.names import plain_name
from edge_mtmvis.recordings import vocabulary as v
from edge_mtmvis.recordings.apps import SIDE_FILES, App, app_of
from edge_mtmvis.signals.units import microseconds_in, sensor_measured_in

TEXT_COLUMNS = ("subject", "session", "recording", "view", "sensor", "unit", "label", "routine")
UNUSED = "not used"
_ANGLE_UNITS = ("°", "deg", "degree", "degrees", "rad")


class NoReadingsError(InputError):
    """A file that is empty, or is not a table of readings."""


class Channels(NamedTuple):
    """Three columns that hold one stream. In the long form, each row names its view and sensor.

    `assumed` says that nothing named the sensor, so it is `acc` only if it has gravity.
    """

    view: str
    sensor: str
    unit: str
    columns: tuple[int, ...]
    assumed: bool = False


class Clock(NamedTuple):
    """A column that may hold the time. It is `doubtful` if its name only hints at that."""

    column: int
    unit: str
    doubtful: bool


@dataclass
class Columns:
    """Column positions. `clocks` come best first, and `left_out` says why some columns are not read.

    `take` is set for a file that holds one part of a recording: it is the rest of the file's name.
    `names_devices` says that the column of views has another name, and counts only if it has several.
    """

    header: Sequence[str]
    app: App | None
    clocks: list[Clock] = field(default_factory=list)
    date: int | None = None
    text: dict[str, int] = field(default_factory=dict)
    channels: list[Channels] = field(default_factory=list)
    take: str | None = None
    names_devices: bool = False
    left_out: dict[int, str] = field(default_factory=dict)

    def leave_out(self, group: Channels, reason: str) -> None:
        self.left_out |= dict.fromkeys(group.columns, reason)

    def fates(self, clock: int | None) -> dict[str, str]:
        """What became of each column."""
        fates = {i: f"{UNUSED}: {reason}" for i, reason in self.left_out.items()}
        fates |= {i: name for name, i in self.text.items()}
        if clock is not None:
            fates |= dict.fromkeys({clock, clock if self.date is None else self.date}, "time")
        for group in self.channels:
            fates |= dict.fromkeys(group.columns, f"{group.view}/{group.sensor}".strip("/") or "readings")
        return {name.strip(): fates.get(i, UNUSED) for i, name in enumerate(self.header) if name.strip()}


def renames(columns: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """`--column`, as the project's name and unit for each of the file's names."""
    found: dict[str, tuple[str, str]] = {}
    for given, theirs in columns.items():
        ours, unit = v.name_and_unit(given)
        cells = [v.name_and_unit(cell)[0] for cell in theirs.split(",")]
        if ours == "ignore":
            found |= dict.fromkeys(cells, ("", ""))
        elif len(cells) == 3:
            found |= {cell: (f"{ours}_{axis}", unit) for axis, cell in zip("xyz", cells, strict=True)}
        elif ours in TEXT_COLUMNS or v.TIME.fullmatch(ours) or v.channel_named(ours):
            found[v.name_and_unit(theirs)[0]] = ours, unit
        else:
            raise InputError(
                f"--column names nothing that is read in '{given}={theirs}'. "
                "Examples: time_ms=t, label=activity, acc=ax,ay,az, ignore=index."
            )
    return found


class _Name(NamedTuple):
    """The project's name for a column. It is `given` if that comes from `--column`."""

    name: str
    unit: str
    given: bool


def _named(
    header: Sequence[str], stem: str, title: str, columns: Mapping[str, str]
) -> tuple[list[_Name], App | None]:
    """The project's name for each column, and the app that writes such a file."""
    theirs, given = [v.name_and_unit(cell) for cell in header], renames(columns)
    app = app_of([name for name, _ in theirs if name not in given], plain_name(stem), title)
    spellings = [(f"^(?:{old})$", new) for old, new in app.columns.items()] if app else []
    taken = {given[name][0] for name, _ in theirs if name in given}
    named = []
    for name, unit in theirs:
        if name in given:
            named.append(_Name(given[name][0], given[name][1] or unit, True))
        else:
            name = v.respelled(v.respelled(name, spellings))
            named.append(_Name("" if name in taken else name, unit, False))
    return named, app


def is_header(cells: Sequence[str], columns: Mapping[str, str]) -> bool:
    if sum(bool(re.search("[xyzXYZ]|alue", cell)) for cell in cells) < 2 and not columns:
        return False
    return sum(bool(v.channel_named(column.name)) for column in _named(cells, "", "", columns)[0]) >= 2


def _why_not(stem: str, sensor: str, unit: str, given: bool) -> str:
    """Why three columns are no stream, if they are not."""
    if v.PLACE.fullmatch(stem):
        return "a position"
    known = given or sensor in v.MOTION_SENSORS or sensor_measured_in(unit) in ("acc", "gyro")
    return "not motion" if not known and (v.NOT_MOTION.fullmatch(stem) or unit in _ANGLE_UNITS) else ""


def _triples(named: list[_Name], found: Columns) -> list[Channels]:
    """Each x, y and z that belong together. Those of `--column` come first, and then the plainest names."""
    axes: dict[str, dict[str, tuple[int, v.Channel]]] = {}
    for position, column in enumerate(named):
        if channel := v.channel_named(column.name):
            channel = channel._replace(unit=column.unit or channel.unit)
            axes.setdefault(channel.stem, {}).setdefault(channel.axis, (position, channel))
    triples, incomplete = [], {}
    for stem, group in axes.items():
        position, first = next(iter(group.values()))
        if missing := [axis for axis in "xyz" if axis not in group]:
            if (first.sensor in v.MOTION_SENSORS and len(stem) > 1) or len(axes) == 1:
                incomplete[first.view, first.sensor] = f"{stem}_{missing[0]}".lstrip("_")
            continue
        units = {channel.unit for _, channel in group.values()} - {""}
        triple = Channels(first.view, first.sensor, min(units, default=""), tuple(group[a][0] for a in "xyz"))
        if reason := _why_not(stem, first.sensor, triple.unit, named[position].given):
            found.leave_out(triple, reason)
        elif len(units) > 1:
            raise InputError(f"the axes of {stem or 'x, y, z'} are in different units.")
        else:
            triples.append(((not named[position].given, stem.count("_")), triple))
    for key in incomplete.keys() - {triple[:2] for _, triple in triples}:
        raise InputError(f"the column {incomplete[key]} is missing.")
    return [triple for _, triple in sorted(triples, key=lambda ranked: ranked[0])]


def _with_sensors(triples: list[Channels], in_name: str) -> list[Channels]:
    """Give a sensor to those that name none: by their unit, by the file's name, or else `acc`."""
    has_acc = any(group.sensor in ("acc", "linear_acc") for group in triples)
    result = []
    for group in triples:
        measured = sensor_measured_in(group.unit)
        if not group.sensor and in_name and len(triples) == 1:
            group = group._replace(sensor=in_name)
        elif not group.sensor and (measured or not has_acc):
            group = group._replace(sensor=measured or "acc", assumed=measured in ("", "acc"))
        elif group.sensor not in v.MOTION_SENSORS and measured in ("acc", "gyro") and not has_acc:
            # A sensor's name in another language, or one for each of several devices.
            alike = [other for other in triples if sensor_measured_in(other.unit) == measured]
            view = f"{group.view}_{group.sensor}".strip("_") if len(alike) > 1 else ""
            group = group._replace(view=view, sensor=measured, assumed=measured == "acc")
        result.append(group)
    if {group.view for group in result} <= {"", "imu", "sensor"}:
        result = [group._replace(view="") for group in result]
    return result


def _wide(triples: list[Channels], stem: str, found: Columns, given: bool) -> None:
    app, name = found.app, plain_name(stem)
    in_name, rest = v.sensor_in_name(app.own_name(name) if app else name)
    if app and not in_name and not triples[0].sensor and SIDE_FILES.fullmatch(name):
        raise NoReadingsError("it holds no motion.")
    groups = _with_sensors(triples, in_name)
    if (app and app.view) or (len(groups) == 1 and in_name and (app or groups[0].sensor == in_name)):
        found.take = rest
    if app and len(groups) == 1 and not given:
        groups = [groups[0]._replace(sensor=app.sensor_in(name) or groups[0].sensor)]
    for group in groups:
        if not group.sensor:
            found.leave_out(group, "nothing names their sensor")
        elif group[:2] in [kept[:2] for kept in found.channels]:
            found.leave_out(group, f"a second {group.sensor}")
        else:
            found.channels.append(group)


def _text(names: list[str]) -> dict[str, int]:
    text = {name: names.index(name) for name in TEXT_COLUMNS if name in names}
    for ours, patterns in v.ALIASES.items():
        for i in (i for pattern in patterns for i, name in enumerate(names) if re.fullmatch(pattern, name)):
            text.setdefault(ours, i)
    return text


def _clocks(named: list[_Name]) -> list[Clock]:
    clocks: dict[int, Clock] = {}
    for pattern in (v.TIME, v.OTHER_TIME, v.MAYBE_TIME):
        matches = ((i, pattern.fullmatch(column.name)) for i, column in enumerate(named) if column.name)
        found = [Clock(i, m[1] or named[i].unit, pattern is v.MAYBE_TIME) for i, m in matches if m]
        for clock in sorted(found, key=lambda clock: not microseconds_in(clock.unit)):
            clocks.setdefault(clock.column, clock)
    return [clock for i, clock in clocks.items() if named[i].given] or list(clocks.values())


def read_header(header: Sequence[str], stem: str, columns: Mapping[str, str], title: str = "") -> Columns:
    """Find the time, the streams and the optional columns. `stem` is the file's name."""
    named, app = _named(header, stem, title, columns)
    names = [column.name for column in named]
    for name, count in Counter(names).items():
        if count > 1 and (name in TEXT_COLUMNS or v.TIME.fullmatch(name) or v.channel_named(name)):
            raise InputError(f"the column {name} appears twice. Remove or rename one.")
    found = Columns(
        header, app, _clocks(named), names.index("date") if "date" in names else None, _text(names)
    )
    found.names_devices = "view" in found.text and "view" not in names
    triples = _triples(named, found)
    bare = [group for group in triples if not group.sensor and not group.view]
    if bare and "sensor" in found.text:
        found.channels = bare[:1]
    elif triples:
        found.text = {name: i for name, i in found.text.items() if name not in ("sensor", "unit")}
        _wide(triples, stem, found, named[triples[0].columns[0]].given)
    if not found.channels:
        shown = ", ".join(header[:12]) + (", ..." if len(header) > 12 else "")
        raise NoReadingsError(
            "there are no readings: expected the columns sensor, x, y, z, or one for each channel such "
            f"as acc_x, acc_y, acc_z; found {shown}. Name them, as in --column acc=ax,ay,az."
        )
    return found
