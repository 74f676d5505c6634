"""The result of `evaluate` or `profile` as one HTML file, with no script and nothing to fetch."""

from __future__ import annotations

import os
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from edge_mtmvis.disk.atomic import write_atomically
from edge_mtmvis.disk.outputs import start_of
from edge_mtmvis.errors import InputError
from edge_mtmvis.profiling.profile import Profile
from edge_mtmvis.reporting import plots

if TYPE_CHECKING:
    from edge_mtmvis.evaluation.evaluate import Evaluation

_SIGNATURE = b'<meta name="generator" content="edge-mtmvis">'


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:,.1f}"


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def render(result: Evaluation | Profile) -> str:
    templates = Environment(
        loader=PackageLoader("edge_mtmvis.reporting"),
        extensions=["jinja2.ext.do"],
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["figure"] = _figure
    templates.filters["clock"] = _clock
    templates.globals["plots"] = plots
    name = "profile.html" if isinstance(result, Profile) else "evaluation.html"
    return templates.get_template(name).render(result=result)


def check_destination(path: Path) -> None:
    """Refuse, before a long run, a place where the page cannot go or would replace anything but a report."""
    if path.exists():
        if not path.is_file():
            raise InputError(f"{path} is not a file. Give --report a name such as report.html.")
        start = start_of(path)
        if start and _SIGNATURE not in start:
            raise InputError(f"{path} exists and is not a report. Choose another --report.")
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{folder} is not a folder that can be written to. Choose another --report.")


def write_report(result: Evaluation | Profile, out: str | os.PathLike[str]) -> None:
    """Write what `evaluate` or `profile` returned as a page. It shows the parts that the result has."""
    check_destination(Path(out))
    path = Path(out).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, render(result).encode(errors="backslashreplace"))
