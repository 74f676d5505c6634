"""Messages name options as the command's flags. For a Python caller, this turns them into keywords."""

import re

_OF_FILES = (
    "acc-offset date-order encoding folders header label labels labels-clock relabel sensors time-unit view"
)
_KEYWORDS = {
    "window": "window_s",
    "hop": "hop_s",
    "report": "out",
    "min-episode": "min_s",
    "acc-unit": "Units.acc",
    "gyro-unit": "Units.gyro",
    "column": "Files.columns",
    "drop-label": "Files.drop_labels",
    "rate": "Files.rate_hz",
    **{flag: f"Files.{flag.replace('-', '_')}" for flag in _OF_FILES.split()},
}
"""The flags whose keyword is not the same word with underscores, or is that of a wrapper."""
_SWITCHES = ("force", "benchmark", "routines")
_LISTS = ("header", "sensors", "drop-label")
_WORDS = "g|mg|s|ms|us|ns|day|month|elapsed|recorded|none|all|acc|gyro|sensor|position|background|ignore"
# What follows a flag is its value if it is quoted, is one of a few choices, or is not a plain word.
_VALUE = rf"'[^']*'|(?:{_WORDS})(?![\w/=-]|,\w)|(?!--|[a-z]+(?![\w/=-]|[,:.]\w))[-\w][^\s;]*(?<![.,:)])"
_OPTION = re.compile(rf"--([a-z][a-z0-9-]*)(?: ({_VALUE}))?")
_QUOTED_OR_OPTIONS = re.compile(
    rf"`[^`]*`|(?<!\w)'[^']*'|(?P<options>(?<![^\s(]){_OPTION.pattern}(?: {_OPTION.pattern})*)"
)
_flags_wanted = False


def keep_flags() -> None:
    """The command line calls this once."""
    global _flags_wanted
    _flags_wanted = True


def _literal(flag: str, values: list[str]) -> str:
    """Python for all the values that were given for a flag."""
    if not values[0]:
        return "True" if flag in _SWITCHES else "..."
    if flag in _LISTS:
        return repr(",".join(values).split(","))
    if "=" in values[0]:
        return repr(dict(value.partition("=")[::2] for value in values))
    if values[0].isupper():  # A placeholder.
        return "..."
    return values[0] if values[0].replace(".", "", 1).isdigit() else repr(values[0])


def _as_keywords(options: str) -> str:
    given: dict[str, list[str]] = {}
    for flag, value in _OPTION.findall(options):
        given.setdefault(flag, []).append(value.strip("'"))
    calls: dict[str, list[str]] = {}
    for flag, values in given.items():
        wrapper, _, keyword = _KEYWORDS.get(flag, flag.replace("-", "_")).rpartition(".")
        named_only = not wrapper and not values[0] and flag not in _SWITCHES
        argument = f"`{keyword}`" if named_only else f"{keyword}={_literal(flag, values)}"
        calls.setdefault(wrapper, []).append(argument)
    forms = {"": "{}", "Files": "Files(data, {})", "Units": "units=Units({})"}
    return ", ".join(forms[wrapper].format(", ".join(arguments)) for wrapper, arguments in calls.items())


def worded(message: str) -> str:
    """The message as its reader would type the options. What is in quotes or backticks stays as it is."""
    if _flags_wanted:
        return message
    return _QUOTED_OR_OPTIONS.sub(lambda m: _as_keywords(m[0]) if m["options"] else m[0], message)
