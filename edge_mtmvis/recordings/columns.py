"""What the columns of the project's table mean, in its long and its wide form."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from edge_mtmvis.errors import InputError

TEXT_COLUMNS = ("subject", "recording", "view", "sensor", "label", "routine", "unit")
_MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1.0, "µs": 1.0, "ns": 1e-3}
_TIME = re.compile(r"(?:time|timestamp|datetime|date_time)(?:_(s|ms|us|ns))?")
_CHANNEL = re.compile(r"(?:(.+)_)?([xyz])(?:_(g|mg|dps))?")
_UNIT = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]")
_SENSOR_SPELLINGS = {
    "accel": "acc",
    "accelerometer": "acc",
    "acceleration": "acc",
    "linear_acceleration": "linear_acc",
    "gyr": "gyro",
    "gyroscope": "gyro",
    "magnetometer": "mag",
}


class Channels(NamedTuple):
    """Three columns that hold one stream. In the long form, each row names its view and sensor."""

    view: str
    sensor: str
    unit: str
    columns: tuple[int, ...]


@dataclass(frozen=True)
class Columns:
    """Column positions. `time_scale` turns the time into microseconds; it is None for dates."""

    time: int
    time_scale: float | None
    text: dict[str, int]
    channels: list[Channels]


def folded(name: str) -> str:
    """Equal for names that differ only in letter case or in Unicode form."""
    return unicodedata.normalize("NFKC", name).casefold()


def plain_name(name: str) -> str:
    """`Left Wrist` and `left-wrist` are both `left_wrist`."""
    return re.sub(r"[\s_.-]+", "_", folded(name)).strip("_")


def sensor_name(name: str) -> str:
    name = plain_name(name)
    return _SENSOR_SPELLINGS.get(name, name)


def _name_and_unit(header: str) -> tuple[str, str]:
    match = _UNIT.fullmatch(header.strip())
    return (plain_name(match[1]), match[2].strip()) if match else (plain_name(header), "")


def is_header(cells: Sequence[str]) -> bool:
    names = [_name_and_unit(cell)[0] for cell in cells]
    return sum(bool(_CHANNEL.fullmatch(name)) for name in names) >= 2


def _view_and_sensor(stem: str) -> tuple[str, str]:
    """Split `left_wrist_linear_acc`: the sensor is the last word, or two if it is linear."""
    words = stem.split("_")
    size = 2 if words[-2:-1] == ["linear"] else 1
    return "_".join(words[:-size]), sensor_name("_".join(words[-size:]))


def _time_column(named: list[tuple[str, str]], found: str) -> tuple[int, float | None]:
    clocks = [
        (position, _MICROSECONDS.get(match[1] or unit.lower()))
        for position, (name, unit) in enumerate(named)
        if (match := _TIME.fullmatch(name))
    ]
    if not clocks:
        raise InputError(f"there is no time column: expected time_s or time_ms, found {found}.")
    return min(clocks, key=lambda clock: clock[1] is None)


def _channels(named: list[tuple[str, str]]) -> list[Channels]:
    axes: dict[str, dict[str, tuple[int, str]]] = {}
    for position, (name, unit) in enumerate(named):
        if match := _CHANNEL.fullmatch(name):
            axes.setdefault(match[1] or "", {})[match[2]] = position, unit or match[3] or ""
    channels = []
    for stem, found in axes.items():
        view, sensor = _view_and_sensor(stem)
        if missing := [axis for axis in "xyz" if axis not in found]:
            if not stem or sensor in ("acc", "gyro", "mag", "linear_acc", "gravity"):
                raise InputError(f"the column {f'{stem}_{missing[0]}'.lstrip('_')} is missing.")
            continue
        units = {unit for _, unit in found.values() if unit}
        if len(units) > 1:
            raise InputError(f"the axes of {stem or 'x, y, z'} are in different units.")
        columns = tuple(found[axis][0] for axis in "xyz")
        channels.append(Channels(view, sensor, "".join(units), columns))
    return channels


def read_header(header: Sequence[str]) -> Columns:
    """Find the time, the streams and the optional columns. All others are ignored."""
    named = [_name_and_unit(cell) for cell in header]
    names = [name for name, _ in named]
    found = ", ".join(header[:12]) + (", ..." if len(header) > 12 else "")
    for name in names:
        used = name in TEXT_COLUMNS or _TIME.fullmatch(name) or _CHANNEL.fullmatch(name)
        if used and names.count(name) > 1:
            raise InputError(f"the column {name} appears twice. Remove or rename one.")
    text = {name: names.index(name) for name in TEXT_COLUMNS if name in names}
    channels = _channels(named)
    long = [group for group in channels if not group.sensor]
    channels = long if long and "sensor" in text else [g for g in channels if g.sensor]
    if not channels:
        raise InputError(
            "there are no readings: expected the columns sensor, x, y, z, or one for each channel "
            f"such as acc_x, acc_y, acc_z; found {found}."
        )
    return Columns(*_time_column(named, found), text, channels)
