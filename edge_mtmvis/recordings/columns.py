"""What a table's columns mean, in the long and the wide form."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from edge_mtmvis.errors import InputError
from edge_mtmvis.names import SENSOR_SPELLINGS, folded, plain_name, sensor_name
from edge_mtmvis.recordings.apps import App, app_of
from edge_mtmvis.signals.units import TIME_UNITS

TEXT_COLUMNS = ("subject", "session", "recording", "view", "sensor", "unit", "label", "routine")
MOTION_SENSORS = ("acc", "gyro", "mag", "linear_acc", "gravity")
UNIT_SUFFIX = f"(?:_(?:in_)?({'|'.join(TIME_UNITS)}))?"
_TIME = re.compile(f"(?:time|timestamp|datetime|date_time){UNIT_SUFFIX}")
_OTHER_TIME = re.compile(
    f"(?:t|ts|date|time_stamp|epoch|unix_time(?:stamp)?|(?:time_)?elapsed(?:_time)?){UNIT_SUFFIX}"
)
_CHANNEL = re.compile(r"(?:(.+)_)?([xyz])(?:_(g|mg|dps))?")
_UNIT = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]")
_SENSOR = "|".join((*SENSOR_SPELLINGS, *MOTION_SENSORS))
_SYNONYMS = (
    (r"linear_?accel(erometer|eration)?", "linear_acc"),
    (r"total_?acceleration", "acc"),
    (r"magnetic_?field", "mag"),
    (r"angular_?velocity|rotation_?rate", "gyro"),
)
_AXIS_SPELLINGS = (
    (r"\b(\w*_)?([xyz])_axis\b", r"\1\2"),
    (rf"\b(\w*_)?({_SENSOR})([xyz])\b", r"\1\2_\3"),
    (rf"\b([xyz])_({_SENSOR})\b", r"\2_\1"),
    (r"\bseconds(_elapsed)?\b", "elapsed_s"),
    (r"\bmillis(econds)?\b", "elapsed_ms"),
)
PLACE = re.compile(r"(.*_)?(gps|gnss|ecef|utm|location|pos|position|coords?|coordinates?)")
"""Three numbers that say where somebody is. They never reach a model."""


class NoReadingsError(InputError):
    """A file that is empty, or is not a table of readings."""


class Channels(NamedTuple):
    """Three columns that hold one stream. In the long form, each row names its view and sensor."""

    view: str
    sensor: str
    unit: str
    columns: tuple[int, ...]


@dataclass(frozen=True)
class Columns:
    """Column positions. `clocks` has each column that may hold the time, best first, with its unit.

    `take` is set for a file that holds one sensor of several: it is the rest of the file's name.
    """

    clocks: list[tuple[int, str]]
    date: int | None
    text: dict[str, int]
    channels: list[Channels]
    app: App | None
    take: str | None


def name_and_unit(header: str) -> tuple[str, str]:
    match = _UNIT.fullmatch(header.strip())
    return (plain_name(match[1]), match[2].strip()) if match else (plain_name(header), "")


def _respelled(name: str, spellings: Sequence[tuple[str, str]]) -> str:
    for pattern, replacement in spellings:
        name = re.sub(pattern, replacement, name)
    return name


def _renames(columns: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """`--column`, as the project's name and unit for each of the file's names."""
    renames: dict[str, tuple[str, str]] = {}
    for given, theirs in columns.items():
        ours, unit = name_and_unit(given)
        if ours == "ignore":
            renames |= {name_and_unit(cell)[0]: ("", "") for cell in theirs.split(",")}
        elif ours in TEXT_COLUMNS or _TIME.fullmatch(ours) or _CHANNEL.fullmatch(ours):
            renames[name_and_unit(theirs)[0]] = ours, unit
        elif len(axes := theirs.split(",")) == 3:
            renames |= {name_and_unit(c)[0]: (f"{ours}_{a}", unit) for a, c in zip("xyz", axes, strict=True)}
        else:
            raise InputError(
                f"--column {given}={theirs} names nothing that is read. "
                "Examples: time_ms=t, label=activity, acc=ax,ay,az, ignore=index."
            )
    return renames


def _named(header: Sequence[str], columns: Mapping[str, str]) -> tuple[list[tuple[str, str]], App | None]:
    """The project's name for each column, with its unit, and the app that writes such a header."""
    theirs, renames = [name_and_unit(cell) for cell in header], _renames(columns)
    app = app_of([name for name, _ in theirs if name not in renames])
    spellings = [(f"^(?:{old})$", new) for old, new in app.columns.items()] if app else []
    spellings += [*_SYNONYMS, *_AXIS_SPELLINGS]
    taken = {renames[name][0] for name, _ in theirs if name in renames}
    clock_taken = any(map(_TIME.fullmatch, taken))
    named = []
    for name, unit in theirs:
        if name in renames:
            named.append((renames[name][0], renames[name][1] or unit))
        else:
            name = name if _TIME.fullmatch(name) else _respelled(name, spellings)
            named.append(("" if name in taken or (clock_taken and _TIME.fullmatch(name)) else name, unit))
    return named, app


def is_header(cells: Sequence[str], columns: Mapping[str, str]) -> bool:
    if sum(bool(re.search("[xyzXYZ]", cell)) for cell in cells) < 2 and not columns:
        return False
    return sum(bool(_CHANNEL.fullmatch(name)) for name, _ in _named(cells, columns)[0]) >= 2


def _view_and_sensor(stem: str) -> tuple[str, str]:
    """Split `left_wrist_linear_acc`: the sensor is the last word, or two if it is linear."""
    words = stem.split("_")
    size = 2 if words[-2:-1] == ["linear"] else 1
    return "_".join(words[:-size]), sensor_name("_".join(words[-size:]))


def sensor_in_name(stem: str) -> tuple[str, str]:
    """The one sensor that a file's name gives, if any, and the rest of the name."""
    name = re.sub(r"_\d+_\d+hz.*", "", _respelled(plain_name(stem), _SYNONYMS))
    parts = re.split(rf"(?:^|_)({_SENSOR})(?=_|$)", name)
    return (sensor_name(parts[1]), (parts[0] + parts[2]).strip("_")) if len(parts) == 3 else ("", name)


def _channels(named: list[tuple[str, str]]) -> list[Channels]:
    axes: dict[str, dict[str, tuple[int, str]]] = {}
    for position, (name, unit) in enumerate(named):
        if (match := _CHANNEL.fullmatch(name)) and not PLACE.fullmatch(match[1] or ""):
            axes.setdefault(match[1] or "", {})[match[2]] = position, unit or match[3] or ""
    channels = []
    for stem, found in axes.items():
        view, sensor = _view_and_sensor(stem)
        if missing := [axis for axis in "xyz" if axis not in found]:
            if sensor in MOTION_SENSORS or (not stem and len(axes) == 1):
                raise InputError(f"the column {f'{stem}_{missing[0]}'.lstrip('_')} is missing.")
            continue
        units = {unit for _, unit in found.values() if unit}
        if len(units) > 1:
            raise InputError(f"the axes of {stem or 'x, y, z'} are in different units.")
        columns = tuple(found[axis][0] for axis in "xyz")
        channels.append(Channels(view, sensor, "".join(units), columns))
    return channels


def read_header(header: Sequence[str], stem: str, columns: Mapping[str, str]) -> Columns:
    """Find the time, the streams and the optional columns. `stem` is the file's name."""
    named, app = _named(header, columns)
    names = [name for name, _ in named]
    for name in names:
        used = name in TEXT_COLUMNS or _TIME.fullmatch(name) or _CHANNEL.fullmatch(name)
        if used and names.count(name) > 1:
            raise InputError(f"the column {name} appears twice. Remove or rename one.")
    text = {name: names.index(name) for name in TEXT_COLUMNS if name in names}
    found, take = _channels(named), None
    bare = [group for group in found if not group.sensor]
    channels = bare if bare and "sensor" in text else [group for group in found if group.sensor]
    in_name, rest = sensor_in_name(stem)
    if len(found) == 1 and "sensor" not in text and in_name and (app or bare):
        sensor = app.files.get(plain_name(stem).rstrip("_()0123456789")) if app else None
        channels, take = [found[0]._replace(sensor=sensor or found[0].sensor or in_name)], rest
    elif bare and not channels and bare[0].unit in ("rad/s", "deg/s"):
        channels = [bare[0]._replace(sensor="gyro")]
    if not channels:
        shown = ", ".join(header[:12]) + (", ..." if len(header) > 12 else "")
        raise NoReadingsError(
            "nothing says which sensor x, y and z are. Add a `sensor` column, or pass --column acc=x,y,z "
            "(or linear_acc, if gravity was removed, or gyro)."
            if bare
            else "there are no readings: expected the columns sensor, x, y, z, or one for each channel such "
            f"as acc_x, acc_y, acc_z; found {shown}. Name them with --column, as in acc=ax,ay,az."
        )
    clocks: list[tuple[int, str]] = []
    for pattern in (_TIME, _OTHER_TIME):
        matches = [
            (i, m[1] or unit) for i, (name, unit) in enumerate(named) if (m := pattern.fullmatch(name))
        ]
        clocks += sorted(matches, key=lambda clock: folded(clock[1]) not in TIME_UNITS)
    return Columns(clocks, names.index("date") if "date" in names else None, text, channels, app, take)
