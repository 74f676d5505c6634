"""The names of activities, people, views and sensors: which are allowed, and when two are the same."""

import re
import unicodedata

from edge_mtmvis.errors import InputError
from edge_mtmvis.limits import MAX_NAME_CHARACTERS

UNKNOWN = "unknown"
"""The answer for what is none of the activities. It is never an activity's name."""
SENSOR_SPELLINGS = {
    "accel": "acc",
    "accelerometer": "acc",
    "acceleration": "acc",
    "linear_acceleration": "linear_acc",
    "gyr": "gyro",
    "gyroscope": "gyro",
    "magnetometer": "mag",
}


def folded(name: str) -> str:
    """Equal for names that differ only in letter case or in Unicode form."""
    return unicodedata.normalize("NFKC", name).casefold()


def plain_name(name: str) -> str:
    """`Left Wrist` and `left-wrist` are both `left_wrist`."""
    return re.sub(r"[\s_.-]+", "_", folded(name)).strip("_")


def sensor_name(name: str) -> str:
    name = plain_name(name)
    return SENSOR_SPELLINGS.get(name, name)


def checked_name(text: str, what: str = "label") -> str:
    """A label or a person's name, as it is stored."""
    name = unicodedata.normalize("NFC", text).strip()
    if not 1 <= len(name) <= MAX_NAME_CHARACTERS:
        raise InputError(f"A {what} has {len(name)} characters; it must have 1 to {MAX_NAME_CHARACTERS}.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InputError(f"The {what} {name!r} has a control character.")
    return name
