"""The `evaluate` verb."""

import os
import shlex
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import get_args

from edge_mtmvis.choices import Protocol
from edge_mtmvis.disk.atomic import Folder
from edge_mtmvis.errors import InputError
from edge_mtmvis.evaluation.comparison import Comparison, ModelReport
from edge_mtmvis.evaluation.existing import evaluate_existing, folder_kind, open_model
from edge_mtmvis.evaluation.held_out import HeldOutReport, evaluate_new_people, evaluate_new_recordings
from edge_mtmvis.evaluation.leaks import drop_repeats, leak_notes
from edge_mtmvis.evaluation.personalise import PersonaliseReport, evaluate_personalise
from edge_mtmvis.evaluation.runner import Runner
from edge_mtmvis.evaluation.splits import people_of
from edge_mtmvis.evaluation.stream import StreamReport, evaluate_stream
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.recordings.loading import read_all
from edge_mtmvis.recordings.sources import Data, Files
from edge_mtmvis.registry import find_kind
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.training.train import Settings

Evaluation = HeldOutReport | StreamReport | PersonaliseReport | ModelReport | Comparison

_PROTOCOLS: dict[Protocol, Callable[[Dataset, Runner], HeldOutReport | StreamReport | PersonaliseReport]] = {
    "new-people": evaluate_new_people,
    "new-recordings": evaluate_new_recordings,
    "stream": evaluate_stream,
    "personalise": evaluate_personalise,
}
_WITH_STAGES = ("stream", "personalise")


def _refuse_models_as_data(data: Data) -> None:
    given = data.paths if isinstance(data, Files) else data
    entries = given if isinstance(given, list | tuple) else [given]
    paths = [os.fspath(entry) for entry in entries if isinstance(entry, str | os.PathLike)]
    if models := [path for path in paths if folder_kind(path)]:
        words = [path for path in paths if path not in models] or ["DATA"]
        words += [word for path in models for word in ("--model", path)]
        raise InputError(
            f"{models[0]} is a {folder_kind(models[0])}, not data. "
            f"To score it, pass it as --model, as in `edge-mtmvis evaluate {shlex.join(words)}`"
        )


def _refuse_training_options(protocol: Protocol | None, settings: Settings) -> None:
    defaults = vars(Settings(units=settings.units))
    given = [name for name, value in vars(settings).items() if value != defaults[name] and value != []]
    if unused := ["protocol"] * bool(protocol) + given:
        flags = ", ".join("--" + name.removesuffix("_s").replace("_", "-") for name in unused)
        raise InputError(f"--model scores what exists and trains nothing, so leave out {flags}.")


def evaluate(
    data: Data,
    protocol: Protocol | None = None,
    *,
    model: Folder | Iterable[Folder] | None = None,
    details: bool = False,
    progress: Progress = silent,
    **options: object,
) -> Evaluation:
    """Train on part of DATA and test on the rest, or score a `model` or bundle that exists, or several.

    The protocol is by default `new-people`, or `new-recordings` for one person. `options` are those of
    `train`. `details` adds what only the HTML report shows, which takes longer.
    """
    _refuse_models_as_data(data)
    if protocol is not None and protocol not in get_args(Protocol):
        raise InputError(f"The protocols are {', '.join(get_args(Protocol))}; got {protocol!r}.")
    settings = Settings(**options)  # type: ignore[arg-type]
    if model is not None:
        _refuse_training_options(protocol, settings)
        if not (paths := [model] if isinstance(model, str | os.PathLike) else list(model)):
            raise InputError("--model names no model or bundle.")
        models = [(path, open_model(path)) for path in paths]
        return evaluate_existing(models, read_all(data, settings.units, progress), details, progress)

    if protocol in _WITH_STAGES and "learn_stages" not in find_kind(settings.network).abilities:
        raise InputError(
            f"`{settings.network}` learns no stages, so it has no {protocol} protocol. Use new-people."
        )
    recordings = read_all(data, settings.units, progress)
    leaks = drop_repeats(recordings)
    dataset = settings.cut(recordings)
    protocol = protocol or ("new-people" if len(people_of(dataset)) > 1 else "new-recordings")
    report = _PROTOCOLS[protocol](dataset, Runner(settings, details, progress, leaks))
    return replace(report, copies=leaks, notes=[*leak_notes(leaks), *report.notes])
