"""The `edge-mtmvis` program."""

import atexit
import gc
import io
import signal
import sys
from typing import Annotated

from typer import Exit, Option, Typer

from edge_mtmvis.cli import android, data, device, evaluate, learning, live, profile, remote, service
from edge_mtmvis.cli.output import note, say
from edge_mtmvis.errors import InputError, MissingExtraError, needing_extra
from edge_mtmvis.keywords import keep_flags

app = Typer(
    help="Activity recognition for phones, watches and glasses that keeps learning its wearer.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in (live, data, learning, evaluate, device, profile, service, remote, android):
    app.add_typer(commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"edge-mtmvis {version('edge-mtmvis')}")
        raise Exit


@app.callback()
def _options(
    _: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    # Scanning what the imports make, as they run and again at exit, would be a fifth of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # By default, `kill` would end the process without deleting its temporary files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    keep_flags()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with needing_extra():
            app(prog_name="edge-mtmvis")
    except (InputError, MissingExtraError, OSError) as error:
        note(f"Error: {error}")
        sys.exit(2)
