"""Arguments and options that several commands take. Nothing heavy is imported, so --help is quick."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from edge_mtmvis import choices
from edge_mtmvis.registry import BUILT_IN

DataPaths = Annotated[
    list[Path], Argument(metavar="DATA", help="CSV or Parquet files, folders or zips.", show_default=False)
]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A folder that `train` wrote.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON value and nothing else.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same model.")]
Network = Annotated[
    str,
    Option(metavar="KIND", help=f"One of {', '.join(BUILT_IN)}; see docs/training.md."),
]
Window = Annotated[float, Option("--window", metavar="SECONDS", help="The length of a window.")]
TrainedWindow = Annotated[
    float | None, Option("--window", metavar="SECONDS", help="By default 2.5, or less for short events.")
]
Events = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="An activity that is an event, or `none`. By default their lengths decide."),
]
Hop = Annotated[
    float | None,
    Option("--hop", metavar="SECONDS", help="Between answers. By default half a window, or an eighth."),
]
Unlabelled = Annotated[
    choices.Unlabelled | None,
    Option(help="Whether unlabelled time is none of the activities. By default the data decides."),
]
Magnetometer = Annotated[
    bool | None,
    Option("--magnetometer/--no-magnetometer", help="By default, only if it does better on new people."),
]
ViewBy = Annotated[choices.ViewBy, Option(help="What the network treats as one view.")]
FreeOrientation = Annotated[
    list[str] | None,
    Option(metavar="VIEW", help="A device that is carried any way round, or `all`. May be repeated."),
]
Steps = Annotated[int | None, Option(help="Training steps. By default 300 to 2,000, by the amount of data.")]
Engine = Annotated[choices.Format | None, Option(help="By default, chosen from those installed.")]
BundlePath = Annotated[Path, Argument(metavar="BUNDLE", help="A folder that `export` or `pull` wrote.")]
Server = Annotated[
    str,
    Option(
        metavar="URL", help="The fine-tuner. The token is read from $EDGE_MTMVIS_TOKEN.", show_default=False
    ),
]
Fingerprint = Annotated[
    str | None,
    Option(metavar="SHA256", help="Of the server's certificate. By default $EDGE_MTMVIS_FINGERPRINT."),
]
Command = Callable[..., None]
FromGroup = Annotated[Any, "not an option: an option group gives it"]


def option_group(group: Callable[..., dict[str, Any]]) -> Callable[[Command], Command]:
    """Make a decorator that adds `group`'s options to a command.

    `group` is called with the command's other arguments and then its own options. What it returns is
    passed to the command.
    """
    options = list(inspect.signature(group).parameters.values())[1:]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_options(**given: Any) -> None:
            own = {option.name: given.pop(option.name) for option in options}
            command(**(given | group(given, **own)))

        signature = inspect.signature(command, eval_str=True)
        kept = [p for p in signature.parameters.values() if p.annotation is not FromGroup]
        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*kept, *options)]
        with_options.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {p.name: p.annotation for p in parameters}
        return with_options

    return decorate
