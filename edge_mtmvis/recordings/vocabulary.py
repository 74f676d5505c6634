"""The names that people and devices give to columns and sensors, and what each one means.

Patterns are matched against plain names: lower case, with `_` between words and no unit.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from edge_mtmvis.names import SENSOR_SPELLINGS, plain_name, sensor_name
from edge_mtmvis.signals.units import TIME_UNITS

MOTION_SENSORS = ("acc", "gyro", "mag", "linear_acc", "gravity")
ALIASES = {
    "subject": ("(subject|user|participant|person|volunteer)(_?(id|name|no|number))?",),
    "session": ("session(_?(id|name|no|number))?",),
    "recording": ("(recording|trial|take)(_?(id|name|no|number))?", "(run|series|clip)_?id"),
    "view": (
        "(device|node)(_?(id|name))?|imu_?id|mac(_?address)?|placement|(body|sensor)_(position|location)",
    ),
    "sensor": ("sensor_?(type|name)", "type"),
    "label": (
        "(activity|gesture|exercise|class)(_?(name|label))?|labels|label_name|gt",
        "(activity|label)_?id",
    ),
}
"""Other names for the columns of text, best first. They count only if the project's own name is absent."""

UNIT_SUFFIX = f"(?:_(?:in_)?({'|'.join(TIME_UNITS)}))?"
TIME = re.compile(f"(?:time|timestamp|datetime|date_time){UNIT_SUFFIX}")
OTHER_TIME = re.compile(
    f"(?:t|ts|date|time_stamp|epoch|unix_time(?:stamp)?|(?:time_)?elapsed(?:_time)?){UNIT_SUFFIX}"
)
MAYBE_TIME = re.compile(
    r"(?!.*(?:delta|diff|zone|duration|interval|start|end(?:_|time)|gps|location))"
    rf"(?:.*(?:time(?:stamp)?|elapsed|epoch|clock|zeit|tiempo|temps?o).*?|(?=[mun]s$)|(?=nanos|micros))"
    rf"_?((?<![a-z])s|{'|'.join(unit for unit in TIME_UNITS if unit != 's')})?"
)
"""Such a column is the clock only if its cells look like one."""
_TIME_SPELLINGS = ((r"^sec(s|onds)?(_elapsed)?$", "elapsed_s"), (r"^millis(econds)?$", "elapsed_ms"))

BODY = (
    "phone|watch|glass(es)?|band|ring|earbuds?|imu|device|wrist|hand|arm|head|ear|neck|chest|torso|back|"
    "waist|belt|hip|pocket|bag|thigh|knee|shin|leg|ankle|foot|shoe"
)
_PLACEMENT = re.compile(rf"(left|right|smart|upper|lower|fore|i)?({BODY})?|[lr]|[a-z]*\d+")
_CHIP = r"(mpu|lsm|bm[aimgx]|icm|adxl|bno|lis|mma|[hq]mc|qmi|ism|itg|fxos|kx|l3gd?|k6ds|wt|ak)\d\w*"
_FILLER = re.compile(
    rf"{_CHIP}|mpu|mpl|raw|cal|calibrated|filt|filtered|ln|wr|axis|values?|data|field|motion|attr|type|android"
)
"""Words that say nothing about which stream this is."""
_DERIVED = re.compile(r"mean|avg|std|var|min|max|rms|bias|offset|uncal\w*|jerk|world|earth|global|cov\w*")
PLACE = re.compile(r"(.*_)?(gps|gnss|ecef|utm|location|pos|position|coords?|coordinates?)")
"""Three numbers that say where somebody is. They never reach a model."""
NOT_MOTION = re.compile(
    r"(.*_)?(\w*angles?|ang|euler|eul|\w*quat\w*|\w*orientation|ori|attitude|rot|\w*rotation(_?vector)?|tilt|d?q|"
    r"dv|\w*heading|light|lux|colou?r|vel|velocity|speed|displacement|touch|\w*uncalibrated|proximity|"
    r"pressure|temperature)(_.*)?"
)
_SYNONYMS = (
    (r"(lin(ear)?|free|user)_?acc(el(erometer|eration)?)?", "linearacc"),
    (r"total_?acc(el(eration)?)?|acceleration_?including_?gravity|g_?force", "acc"),
    (r"gravity_?acc(el(eration)?)?", "gravity"),
    (r"accelerometer_?acceleration", "acc"),
    (r"^ac([xyz])$", r"acc_\1"),
    (r"^gy([xyz])$", r"gyro_\1"),
    (r"magnetic(_?field)?", "mag"),
    (r"ang(ular)?_?(vel(ocity)?|rate|speed)|rot(ation)?_?rate|gyro_?rotation", "gyro"),
)
_SENSORS = {
    **{sensor: sensor for sensor in ("acc", "gyro", "mag", "gravity")},
    **SENSOR_SPELLINGS,
    "linearacc": "linear_acc",
    "accl": "acc",
    "acce": "acc",
    "magn": "mag",
    "magnet": "mag",
    "grav": "gravity",
    "gyros": "gyro",
}
_SENSOR = "|".join(sorted(_SENSORS, key=len, reverse=True))
_LETTERS = {"a": "acc", "g": "gyro", "w": "gyro", "m": "mag"}
_UNIT_WORDS = {
    "g": "g",
    "mg": "mg",
    "dps": "deg/s",
    "mdps": "mdps",
    "degs": "deg/s",
    "rads": "rad/s",
    "rps": "rad/s",
    "ms2": "m/s2",
    "mps2": "m/s2",
    "mss": "m/s2",
    "ut": "uT",
    "lsb": "",
    "counts": "",
}
_WORD_BREAKS = (
    (r"[^\w]+", "_"),
    (r"_(m_s_?2|m_s_s)(?=_|$)", "_ms2"),
    (r"_(deg|rad)_s(?=_|$)", r"_\1s"),
    (r"(?<![a-z])([xyz])axis|axis([xyz])(?![a-z])", r"\1\2"),
    (rf"({_SENSOR})(\d?)([xyz])(\d?)(?=_|$)", r"_\1_\2_\3_\4"),
    (rf"(?<![a-z])([xyz]?)({_SENSOR})(\d?)(?=_|$)", r"\1_\2_\3"),
    (r"(?<![a-z0-9])([agmw]?)([xyz])(\d?)(?=_|$)", r"\1_\2_\3"),
)
_UNIT = re.compile(r"(.*?)\s*[(\[]((?:[^()\[\]]|\([^()]*\))*)[)\]]")


class Channel(NamedTuple):
    """One axis. `stem` is what its name shares with the other two. `sensor` is empty if none is named."""

    stem: str
    view: str
    sensor: str
    axis: str
    unit: str


def name_and_unit(header: str) -> tuple[str, str]:
    match = _UNIT.fullmatch(header.strip()[:200])
    return (plain_name(match[1]), match[2].strip()) if match else (plain_name(header[:200]), "")


def respelled(name: str, spellings: Iterable[tuple[str, str]] = _TIME_SPELLINGS) -> str:
    for pattern, replacement in spellings:
        name = re.sub(pattern, replacement, name)
    return name


def _is_placement(words: Iterable[str]) -> bool:
    return all(map(_PLACEMENT.fullmatch, words))


@lru_cache(maxsize=4096)
def channel_named(name: str) -> Channel | None:
    """What names such as `left_wrist_acc_x`, `accelx`, `x_gyro`, `gx` and `accel_ms2_x` say."""
    words = [word for word in respelled(name, (*_SYNONYMS, *_WORD_BREAKS)).split("_") if word]
    axes = [place for place, word in enumerate(words) if word in ("x", "y", "z")]
    if len(axes) != 1 or any(map(_DERIVED.fullmatch, words)):
        return None
    at = axes[0]
    axis, stem = words[at], "_".join(words[:at] + words[at + 1 :])
    named = [place for place, word in enumerate(words) if word in _SENSORS]
    sensor = _SENSORS[words[named[-1]]] if named else ""
    if at and words[at - 1] in _LETTERS and (not sensor or _LETTERS[words[at - 1]] == sensor):
        sensor, named = _LETTERS[words[at - 1]], [*named, at - 1]
    others = {p: w for p, w in enumerate(words) if p not in (at, *named) and not _FILLER.fullmatch(w)}
    unit = "".join(_UNIT_WORDS[others.pop(p)] for p in list(others) if p and others[p] in _UNIT_WORDS)
    # Any words before the sensor name the view. After it, they may as well name some other quantity.
    if not _is_placement(word for place, word in others.items() if place > min([at, *named])):
        return None
    rest = list(others.values())
    if not sensor and not _is_placement(rest):
        sensor = rest.pop()
    return Channel(stem, "_".join(rest), sensor, axis, unit)


@lru_cache(maxsize=4096)
def sensor_named(text: str) -> str:
    """The sensor in a cell such as `Accelerometer`, `BMI160 Gyroscope` or `android.sensor.gravity`."""
    words = respelled(plain_name(text), _SYNONYMS).split("_")
    telling = [word for word in words if word not in ("sensor", "3") and not _FILLER.fullmatch(word)]
    return _SENSORS[telling[0]] if len(telling) == 1 and telling[0] in _SENSORS else sensor_name(text)


def sensor_in_name(stem: str) -> tuple[str, str]:
    """The one sensor that a file's name gives, if any, and the rest of the name."""
    name = re.sub(r"_\d+_\d+hz.*", "", respelled(plain_name(stem), _SYNONYMS))
    parts = re.split(rf"(?:^|_)({_SENSOR})(?=_|$)", name)
    return (_SENSORS[parts[1]], (parts[0] + parts[2]).strip("_")) if len(parts) == 3 else ("", name)
