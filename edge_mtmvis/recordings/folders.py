"""Subjects, sessions, labels and views from the folders that files are in, and labels from files' names."""

import re
from collections.abc import Iterable, Sequence

from edge_mtmvis.errors import InputError
from edge_mtmvis.names import plain_name
from edge_mtmvis.recordings.vocabulary import BODY

_LEVELS = ("subject", "session", "label", "view", "-")
FILE_LEVEL = "label.*"
"""As the last level of a pattern, it says that the files' names are labels."""
_ACTIVITY = re.compile(
    r"(walk|run|runn|jog|jogg|sit|sitt|stand|lie|ly|lay|sleep|rest|idle|still|cycle|cycl|bike|bik|driv|swim|"
    r"swimm|row|jump|climb|(up|down)?stair|squat|lunge|push_?up|eat|drink|talk|read|writ|typ|cook|brush|wave|"
    r"wav|shak|shake|nod|nodd|clap|clapp|danc|dance|fall|punch|flex|swipe|circle)(ing|s)?(_?(up|down))?"
)
_DEVICE = re.compile(rf"(.*_)?(left|right|smart|upper|fore|i)?({BODY})(_\D*)?\d?")
_NOBODY = re.compile(r"(train(ing)?|test(ing)?|val(idation)?|raw|data(_?set)?|exports?|recordings?)")
_NO_LABEL = re.compile(r"unlabell?ed|no_label")


def parse_pattern(pattern: str) -> list[str]:
    levels = pattern.lower().strip("/").removesuffix("/file").split("/")
    if levels[-1].startswith("label."):
        levels[-1] = FILE_LEVEL
    named = [level.removesuffix(".*") for level in levels if level != "-"]
    if levels != ["none"] and (not set(named) <= set(_LEVELS) or len(set(named)) < len(named)):
        raise InputError(
            f"--folders must be none, or name each level as one of {', '.join(_LEVELS)}, "
            f"such as subject/label, or subject/label.csv if files are named by their labels; "
            f"not {pattern!r}."
        )
    return [] if levels == ["none"] else levels


def evident_pattern(paths: Sequence[Sequence[str]]) -> list[str]:
    """What each level of these folders is, if their names leave no doubt.

    Folders may as well be days, places or devices. So a level holds labels only if it alone has the name
    of a common activity, and none of its names has a digit, as dates and numbered takes do.
    """
    depth = max(map(len, paths), default=0)
    levels = [{plain_name(path[i]) for path in paths if i < len(path)} for i in range(depth)]
    found = [i for i, names in enumerate(levels) if any(map(_ACTIVITY.fullmatch, names))]
    if len(found) != 1 or re.search(r"\d", "".join(levels[found[0]])):
        return []
    above, below = levels[: found[0]], levels[found[0] + 1 :]
    pattern = [*["-"] * len(above), "label"]
    if above and all(map(_DEVICE.fullmatch, above[-1])):
        pattern[len(above) - 1] = "view"
        above.pop()
    elif below and any(map(_DEVICE.fullmatch, below[0])):
        pattern.append("view")
    if above and not any(map(_NOBODY.fullmatch, above[-1])):
        pattern[len(above) - 1] = "subject"
    return pattern


def is_somebody(folder: str) -> bool:
    return not _NOBODY.fullmatch(plain_name(folder))


def label_in(stem: str) -> str:
    """A file's name without the number of its take: `punch_03` and `punch (2)` give `punch`."""
    return re.sub(r"[\W_\d]*\d\)?$", "", stem) or stem


def are_labels(stems: Iterable[str]) -> bool:
    """Whether files' names leave no doubt: they differ, and at least half are common activities."""
    names = {plain_name(label_in(stem)) for stem in stems}
    activities = [name for name in names if _ACTIVITY.fullmatch(name)]
    doubtful = any(re.search(r"\d", name) or _NOBODY.fullmatch(name) for name in names)
    return len(names) > 1 and 2 * len(activities) >= len(names) and not doubtful


def meaning(pattern: Sequence[str], folders: Sequence[str], stem: str) -> dict[str, str]:
    found = dict(zip(pattern, folders, strict=False))
    if FILE_LEVEL in pattern:
        found.pop(FILE_LEVEL, None)
        found["label"] = label_in(stem)
    if _NO_LABEL.fullmatch(plain_name(found.get("label", ""))):
        del found["label"]
    return found
