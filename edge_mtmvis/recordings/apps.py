"""How logger apps name and scale what they export."""

import csv
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from edge_mtmvis.errors import InputError


@dataclass(frozen=True)
class App:
    """Patterns are matched against plain names: lower case, with `_` between words and no unit."""

    name: str
    header: str
    """Matches the start of the app's header, joined by commas."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The project's names for the app's columns."""
    files: Mapping[str, str] = field(default_factory=dict)
    """The sensor in a file of this name, where that is not what the name suggests."""
    units: Mapping[str, str] = field(default_factory=dict)
    """Of `time` and of each sensor, unless the header states another."""
    scales: Mapping[str, float] = field(default_factory=dict)
    reversed_on_ios: Sequence[str] = ()
    shares_timestamps: bool = False
    """Whether it writes a row for each event of any sensor, on a clock too coarse to tell them apart."""


_SI = {"acc": "m/s2", "linear_acc": "m/s2", "gravity": "m/s2", "gyro": "rad/s"}
EDGE_IMPULSE = App("Edge Impulse", r"timestamp,(.*,)?(acc|gyro?)x,", units={"time": "ms"})
APPS = (
    App(
        "Sensor Logger",
        r"time,seconds_elapsed,[xyz],[xyz],[xyz],$",
        files={"accelerometer": "linear_acc"},
        units={"time": "ns", **_SI},
        reversed_on_ios=("acc", "linear_acc", "gravity"),
    ),
    App(
        "Physics Toolbox",
        r"time,((.*,)?(gfx,gfy,gfz|ax,ay,az,(at|atotal|wx,wy,wz|bx,by,bz)),|wx,wy,wz,)",
        {"gf([xyz])": r"acc_\1", "a([xyz])": r"linear_acc_\1", "w([xyz])": r"gyro_\1", "b([xyz])": r"mag_\1"},
        units={"time": "s", **_SI, "acc": "g"},
        shares_timestamps=True,
    ),
    App(
        "AndroSensor",
        r"(.*,)?time_since_start_in_ms,",
        {"time_since_start_in_ms": "time_ms", "(orientation|location)_.*": ""},
    ),
    App(
        "MetaWear",
        r"epoch?,time(stamp)?,elapsed,x_axis,",
        {"epoch?": "time_ms"},
        scales={"mag": 1e6},  # From tesla, to the microtesla of phones.
    ),
    App(
        "phyphox",
        r"time,((linear_)?acceleration_|gyroscope_|magnetic_field_|gravity_|)x,\1y,\1z,(absolute\w*,)?$",
        files={"gravity": "gravity"},
    ),
    EDGE_IMPULSE,
)
SIDE_FILES = re.compile(
    r"(.*_)?(metadata|annotation|tags|device|time|location|orientation|\w*uncalibrated|barometer|pressure|"
    r"compass|light|proximity|temperature|microphone|battery|brightness|network|pedometer|activity|"
    r"heartrate|quaternion|euler_angles)(_.*)?"
)
"""What exports hold besides motion."""


def app_of(names: Sequence[str]) -> App | None:
    header = "".join(f"{name}," for name in names if name)
    return next((app for app in APPS if re.match(app.header, header)), None)


def scale_in(app: App, sensor: str, path: Path) -> float:
    """What gives the file's readings Android's sign and scale."""
    if sensor not in app.reversed_on_ios:
        return app.scales.get(sensor, 1.0)
    facts: dict[str, str] = {}
    if (metadata := path.with_name("Metadata.csv")).is_file():
        with metadata.open(encoding="utf-8-sig", errors="replace") as file:
            facts = next(csv.DictReader(file, restval=""), {})
    if not facts.get("platform") and not path.with_name("TotalAcceleration.csv").is_file():
        raise InputError(
            f"{app.name} reverses acceleration on iOS, and no Metadata.csv beside this file names the "
            "platform. Pass the whole export."
        )
    standardised = facts.get("standardisation", "").lower() == "true"
    return -1.0 if facts.get("platform", "").lower() == "ios" and not standardised else 1.0


@lru_cache(maxsize=1)
def _listed_labels(listing: Path, changed_ns: int) -> dict[str, str]:
    try:
        entries = json.loads(listing.read_bytes())["files"]
        return {Path(entry["path"]).name: str(entry["label"].get("label", "")) for entry in entries}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError("the info.labels beside it is not Edge Impulse's list of files.") from None


def edge_impulse_label(path: Path) -> str:
    """From the export's `info.labels`, or else from a name such as `walking.3f2a.json`."""
    if (listing := path.with_name("info.labels")).is_file():
        return _listed_labels(listing, listing.stat().st_mtime_ns).get(path.name, "")
    match = re.match(r"(?!(?:testing|sample|data|recording|session)\.)([^\W\d][^.\d]*)\..*\d", path.stem)
    return match[1] if match else ""
