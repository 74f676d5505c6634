"""The names of activities, people, views and sensors: which are allowed, and when two are the same."""

import re
import unicodedata

from edge_mtmvis.errors import InputError
from edge_mtmvis.limits import MAX_NAME_CHARACTERS

UNKNOWN = "unknown"
"""The answer for what is none of the activities. It is never an activity's name."""
_SHORTEST_MISSPELLED = 5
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


def _stem(word: str) -> str:
    """`sitting`, `sits` and `sit` are all `sit`."""
    stem = re.sub(r"(?<=\w{2})(ing|ed|es|s|e)$", "", word)
    return re.sub(r"(\D)\1$", r"\1", stem)


def _words(name: str) -> tuple[list[str], list[str]]:
    """A name's stems, and its numbers."""
    return [_stem(word) for word in re.findall(r"[^\W\d_]+", folded(name))], re.findall(r"\d+", name)


def _same_word(first: str, second: str) -> bool:
    """Equal, or long enough for a slip of one letter, but for the first, to be no other word."""
    shorter, longer = sorted((first, second), key=len)
    if first == second or len(longer) < _SHORTEST_MISSPELLED or first[0] != second[0]:
        return first == second
    less_one = [
        {word[:place] + word[place + 1 :] for place in range(len(word))} for word in (shorter, longer)
    ]
    return shorter in less_one[1] or bool(less_one[0] & less_one[1])


def spelled_alike(first: str, second: str) -> bool:
    """Whether two labels differ only in endings, separators, a slip, or a number that one lacks."""
    (words, numbers), (other_words, other_numbers) = _words(first), _words(second)
    if not words or (numbers and other_numbers and numbers != other_numbers):
        return False
    if "".join(words) == "".join(other_words):
        return True
    typed, other_typed = (re.findall(r"[^\W\d_]+", folded(name)) for name in (first, second))
    return len(typed) == len(other_typed) and all(map(_same_word, typed, other_typed))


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
