"""Trained models to start from. benchmarks/starters.py makes them, and CREDIT.txt names their data."""

from dataclasses import dataclass
from pathlib import Path

from edge_mtmvis.disk.atomic import Folder, write_atomically
from edge_mtmvis.errors import InputError

STARTERS = ("phone", "watch", "glasses")
_CREDIT = Path(__file__).with_name("CREDIT.txt")


@dataclass(frozen=True)
class StarterReport:
    model: str
    activities: list[str]
    streams: list[str]


def starter_folder(name: str) -> Path:
    """The package's own copy, which is only ever read."""
    if (known := name.strip().lower()) not in STARTERS:
        raise InputError(f"The starters are {', '.join(STARTERS)}; got {name!r}.")
    return Path(__file__).with_name(known)


def starter(name: str, out: Folder, *, force: bool = False) -> StarterReport:
    """Write the starter for a `phone` in a pocket, a `watch` or `glasses` as an ordinary model."""
    from edge_mtmvis.training.model import Destination, Model  # `live` needs no torch to find a starter.

    packaged, folder = Model(starter_folder(name)), Path(out)
    learner = packaged.shared
    Destination(folder, force).save(learner, packaged.free_views)
    write_atomically(folder / _CREDIT.name, _CREDIT.read_bytes())
    return StarterReport(str(folder), list(learner.labels), list(map(str, learner.network.layout.streams)))
