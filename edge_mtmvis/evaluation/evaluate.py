"""The `evaluate` verb."""

from dataclasses import replace
from functools import partial
from typing import get_args

from edge_mtmvis.choices import Protocol
from edge_mtmvis.errors import InputError
from edge_mtmvis.evaluation.details import examine
from edge_mtmvis.evaluation.new_people import NewPeopleReport, evaluate_new_people
from edge_mtmvis.evaluation.personalise import PersonaliseReport, evaluate_personalise
from edge_mtmvis.evaluation.stream import StreamReport, evaluate_stream
from edge_mtmvis.evaluation.trial import Trial, discard
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.recordings.sources import Data
from edge_mtmvis.registry import find_kind
from edge_mtmvis.training.train import Settings

Evaluation = NewPeopleReport | StreamReport | PersonaliseReport


def evaluate(
    data: Data,
    protocol: Protocol = "new-people",
    *,
    details: bool = False,
    progress: Progress = silent,
    **options: object,
) -> Evaluation:
    """Train on part of DATA and test on the rest. `options` are those of `train`.

    `details` adds what only the HTML report shows, which takes longer.
    """
    if protocol not in get_args(Protocol):
        raise InputError(f"The protocols are {', '.join(get_args(Protocol))}; got {protocol!r}.")
    settings = Settings(**options)  # type: ignore[arg-type]
    if protocol != "new-people" and "learn_stages" not in find_kind(settings.network).abilities:
        raise InputError(
            f"`{settings.network}` learns no stages, so it has no {protocol} protocol. Use new-people."
        )
    dataset, fit = (
        settings.load(data, progress),
        partial(settings.fit, progress=progress),
    )
    trials: list[Trial] = []
    keep = trials.append if details else discard
    report: Evaluation
    if protocol == "new-people":
        report = evaluate_new_people(dataset, fit, keep)
    else:
        run = evaluate_stream if protocol == "stream" else evaluate_personalise
        report = run(dataset, fit, settings.seed, progress, keep)
    return replace(report, details=examine(trials, progress)) if trials else report
