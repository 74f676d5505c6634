"""How logger apps and devices name and scale what they export. To add one, add a row to `APPS`."""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from edge_mtmvis.errors import InputError

PHONE = "phone"
_IN_G = (0.4, 4.0)
"""The typical magnitude of acceleration in g, from a jump to a sprint. In m/s² it is above 5."""


@dataclass(frozen=True)
class App:
    """A kind of file, which all of `header`, `title` and `file` must match.

    Columns and files go by their plain names: lower case, with `_` between words and no unit.
    """

    name: str
    header: str = ""
    """Matches the start of the header, with a comma after each name."""
    title: str = ""
    """Matches the start of the file. It may have the groups `rate` in Hz and `start` in Unix seconds."""
    file: str = ""
    """Is found in the file's name."""
    names: Sequence[str] = ()
    """The header, if the files have none."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The project's names for the app's columns. An empty one leaves the column out."""
    sensors: Mapping[str, str] = field(default_factory=dict)
    """The sensor in a file with this in its name, where that is not what the name suggests."""
    view: str = ""
    """The device, for an app that exports several as one recording."""
    units: Mapping[str, str] = field(default_factory=dict)
    """Of `time` and of each sensor, unless the header states another."""
    scales: Mapping[str, float] = field(default_factory=dict)
    apple_sign: bool = False
    only_in_g: bool = False
    """Others write the same header in other units. So the units and the sign hold only if gravity is 1."""
    has_metadata: bool = False
    """Sensor Logger's Metadata.csv says whether the units and the sign are Android's instead."""
    no_label: str = ""
    """What the app writes as the label until its user sets one."""
    events: Sequence[str] = ()
    """Files beside this one that may list when the recording was paused and started again."""

    def own_name(self, stem: str) -> str:
        """A file's name, without the word for its device."""
        return re.sub(r"wrist_?motion|headphones?|^watch", "", stem) if self.view else stem

    def sensor_in(self, stem: str) -> str:
        return next((sensor for word, sensor in self.sensors.items() if re.search(word, stem)), "")


def _has(*names: str) -> str:
    """For a header with these columns anywhere."""
    return "".join(f"(?=(.*,)?(?:{name}),)" for name in names)


_ACCELERATIONS = ("acc", "linear_acc", "gravity")
_SI = {**dict.fromkeys(_ACCELERATIONS, "m/s2"), "gyro": "rad/s"}
_G = {**dict.fromkeys(_ACCELERATIONS, "g"), "gyro": "rad/s"}
_WITHOUT_GRAVITY = {"acceleration_?([xyz])": r"linear_acc_\1"}
_LOGGER = App(
    "Sensor Logger",
    r"time,seconds_elapsed,[xyz],[xyz],[xyz],$",
    sensors={"accelerometer": "linear_acc"},
    view=PHONE,
    units={"time": "ns", **_SI},
    apple_sign=True,
    has_metadata=True,
)
_LOGGER_WATCH = App(
    "Sensor Logger",
    _has("time", "gravityx", "accelerationx", "rotationratex|quaternionw"),
    columns=_WITHOUT_GRAVITY,
    view="watch",
    units={"time": "ns", **_G},
    apple_sign=True,
    only_in_g=True,
)
_LOGGER_HEADPHONES = replace(
    _LOGGER_WATCH,
    view="headphones",
    units={"time": "ns", **_SI, "linear_acc": "g"},  # As the app's own list of units has it.
    only_in_g=False,
    has_metadata=True,
)
EDGE_IMPULSE = App("Edge Impulse", r"timestamp,(.*,)?(acc|gyro?)x,", units={"time": "ms"})
APPS = (
    replace(_LOGGER, file="^watch", view="watch"),
    _LOGGER,
    replace(_LOGGER, header="time,z,y,x,$", file="^(accelerometer|totalacc|gravity|gyroscope|magnetometer)"),
    replace(_LOGGER_HEADPHONES, file="headphone"),
    replace(_LOGGER_HEADPHONES, header=_has("time", "gravityx", "accelerationx", "devicelocation")),
    _LOGGER_WATCH,
    App(
        "SensorLog",
        _has("accelerometeraccelerationx|motionuseraccelerationx|gyrorotationx"),
        columns={"loggingtime": "time", "activity": ""},  # The activity is the phone's own guess.
        units=_G,
        apple_sign=True,
        only_in_g=True,
        no_label="0",
    ),
    App("Core Motion", _has("[^,]*user_?acc(el(eration)?)?_?x"), units=_G, apple_sign=True, only_in_g=True),
    App("Core Motion", _has("deviceorientation", "accelerationx"), units=_G, apple_sign=True, only_in_g=True),
    App(
        "Physics Toolbox",
        r"time,((.*,)?(gfx,gfy,gfz|ax,ay,az,(at|atotal|wx,wy,wz|bx,by,bz)),|wx,wy,wz,)",
        columns={
            "gf([xyz])": r"acc_\1",
            "a([xyz])": r"linear_acc_\1",
            "w([xyz])": r"gyro_\1",
            "b([xyz])": r"mag_\1",
        },
        units={"time": "s", **_SI, "acc": "g"},
    ),
    App(
        "AndroSensor",
        _has("time_since_start_in_ms"),
        columns={"time_since_start_in_ms": "time_ms", "(orientation|location)_.*": ""},
    ),
    App(
        "MetaWear",
        r"epoch?,time(stamp)?,elapsed,x_axis,",
        columns={"epoch?": "time_ms"},
        scales={"mag": 1e6},  # From tesla, to the microtesla of phones.
    ),
    App(
        "phyphox",
        r"time,((linear_)?acceleration_|gyroscope_|magnetic_field_|gravity_|)x,\1y,\1z,(absolute\w*,)?$",
        sensors={"^gravity": "gravity"},
        events=("meta/time.csv", "Metadata Time.csv"),
    ),
    App(
        "WitMotion",
        _has("asx|angular_velocity_x", "angle_?x"),
        columns={"as([xyz])": r"gyro_\1", "h([xyz])": r"mag_\1"},
    ),
    App("WitMotion", _has("accx", "asx"), columns={"as([xyz])": r"gyro_\1"}),
    App(
        "Shimmer",
        _has("[^,]*_timestamp[^,]*_cal"),
        columns={r".*_timestamp\w*_cal": "timestamp", r"shimmer_[0-9a-f]{4}_(.*)": r"\1"},
    ),
    App("Xsens MT", _has("sampletimefine|packetcounter"), title="//", units={"time": "100us", **_SI}),
    App("Xsens DOT", _has("sampletimefine"), units={"time": "us", **_SI, "gyro": "deg/s"}),
    App(
        "ROS",  # Its linear acceleration has gravity in it.
        _has("[^,]*linear_acceleration_x", "[^,]*(header_s|covariance)[^,]*"),
        columns={".*linear_acceleration_([xyz])": r"acc_\1"},
        units=_SI,
    ),
    App("DeviceMotion", _has("acceleration_?including_?gravity_?x"), columns=_WITHOUT_GRAVITY),
    App(
        "Android",
        "(?!(.*,)?value_?0,)" + _has("sensor", "value_?1", "value_?3"),
        columns={"value_?1": "x", "value_?2": "y", "value_?3": "z"},
    ),
    App("Polar", "phone_timestamp,sensor_timestamp,"),
    App("ActiGraph", title=r"(?i).*created by actigraph", units={"acc": "g", "gyro": "deg/s"}),
    App(
        "GENEActiv",
        title=r"Device Type,\s*GENEActiv",
        names=("time", "acc_x", "acc_y", "acc_z", "light", "button", "temperature"),
        units={"acc": "g"},
    ),
    App(
        "Empatica",
        title=r"(?P<start>1\d{9}\.0+)(, ?(?P=start)){2}\n(?P<rate>\d+\.0+)(, ?(?P=rate)){2}\n",
        names=("acc_x", "acc_y", "acc_z"),
        units={"acc": "g/64"},
    ),
    EDGE_IMPULSE,
    App("Arduino", _has("ax,ay,az,gx,gy,gz"), units={"acc": "g", "gyro": "deg/s"}, only_in_g=True),
)
SIDE_FILES = re.compile(
    r"(.*_|watch)?(metadata|annotation|tags|device|time|location|orientation|\w*uncalibrated|barometer|"
    r"pressure|compass|light|proximity|temperature|microphone|battery|brightness|network|pedometer|activity|"
    r"heartrate|quaternion|euler_angles)(_.*)?"
)
"""What exports hold besides motion."""


def app_of(names: Sequence[str], stem: str, title: str) -> App | None:
    header = "".join(f"{name}," for name in names if name)
    for app in APPS:
        if re.match(app.header, header) and re.search(app.file, stem) and re.match(app.title, title):
            return app
    return None


def headerless_app(head: str) -> tuple[App, int] | None:
    """The app whose files start like this and have no header, and how many lines its title has."""
    for app in APPS:
        if app.names and (title := re.match(app.title, head)):
            return app, title[0].count("\n")
    return None


def _metadata(path: Path) -> dict[str, str]:
    facts = {"platform": "android"} if path.with_name("TotalAcceleration.csv").is_file() else {}
    if (metadata := path.with_name("Metadata.csv")).is_file():
        with metadata.open(encoding="utf-8-sig", errors="replace") as file:
            stated = next(csv.DictReader(file, restval=""), {})
        facts |= {name: value.lower() for name, value in stated.items() if name and value}
    return facts


def as_saved(app: App, path: Path, gravity: float | None, needs_sign: bool) -> App:
    """The app with the units and the sign of this file, whose first rows show this much gravity."""
    if app.only_in_g and gravity is not None and not _IN_G[0] < gravity < _IN_G[1]:
        return replace(app, units={"time": app.units.get("time", "")}, apple_sign=False)
    if not app.has_metadata:
        return app
    facts = _metadata(path)
    if facts.get("standardisation") == "true" or facts.get("platform", "ios") != "ios":
        return replace(app, units=_LOGGER.units, apple_sign=False)
    if "platform" in facts or app.view == "headphones":  # Only Apple's headphones are recorded.
        return app
    if needs_sign:
        raise InputError(
            f"{app.name} reverses acceleration on iOS, and no Metadata.csv beside this file names the "
            "platform. Pass the whole export, or --acc-unit m/s2 for Android, or --acc-unit -m/s2 for iOS."
        )
    return replace(app, apple_sign=False)


def restarts_us(app: App, path: Path) -> list[float]:
    """When the recording went on after a pause, on a clock that stood still meanwhile."""
    listings = [listing for name in app.events if (listing := path.parent / name).is_file()]
    text = "".join(listing.read_text("utf-8", "replace") for listing in listings)
    starts = re.findall(r'START"?([,;\t])"?(\d+(?:(?!\1)[.,]\d+)?(?:[eE][-+]?\d+)?)', text)
    return [float(seconds.replace(",", ".")) * 1e6 for _, seconds in starts[1:]]
