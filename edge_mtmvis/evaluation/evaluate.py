"""The `evaluate` verb."""

from functools import partial
from typing import Literal, get_args

from edge_mtmvis.errors import InputError
from edge_mtmvis.evaluation.new_people import NewPeopleReport, evaluate_new_people
from edge_mtmvis.evaluation.personalise import PersonaliseReport, evaluate_personalise
from edge_mtmvis.evaluation.stream import StreamReport, evaluate_stream
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.recordings.sources import Data
from edge_mtmvis.training.train import Settings

Protocol = Literal["new-people", "stream", "personalise"]


def evaluate(
    data: Data, protocol: Protocol = "new-people", *, progress: Progress = silent, **options: object
) -> NewPeopleReport | StreamReport | PersonaliseReport:
    """Train on part of DATA and test on the rest. `options` are those of `train`."""
    if protocol not in get_args(Protocol):
        raise InputError(f"The protocols are {', '.join(get_args(Protocol))}; got {protocol!r}.")
    settings = Settings(**options)  # type: ignore[arg-type]
    dataset, fit = settings.load(data, progress), partial(settings.fit, progress=progress)
    if protocol == "new-people":
        return evaluate_new_people(dataset, fit)
    run = evaluate_stream if protocol == "stream" else evaluate_personalise
    return run(dataset, fit, settings.seed, progress)
