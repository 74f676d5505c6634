"""Activity recognition for phones, watches and glasses that keeps learning its wearer.

Each name is imported when it is first used, so the device side never loads torch.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

from edge_mtmvis.errors import (
    BundleError,
    ExportError,
    InputError,
    RejectedError,
    ServerAwayError,
    StageRefusedError,
    needing_extra,
)

if TYPE_CHECKING:
    from edge_mtmvis.client.connection import Client
    from edge_mtmvis.client.sync import pull, upload
    from edge_mtmvis.datasets.catalogue import list_datasets
    from edge_mtmvis.datasets.fetch import get_dataset
    from edge_mtmvis.estimator.classifier import ActivityClassifier
    from edge_mtmvis.evaluation.evaluate import evaluate
    from edge_mtmvis.exporting.export import export
    from edge_mtmvis.profiling.profile import profile
    from edge_mtmvis.recordings.inspection import inspect
    from edge_mtmvis.recordings.sources import Files
    from edge_mtmvis.reporting.page import write_report
    from edge_mtmvis.runtime.episodes import episodes
    from edge_mtmvis.runtime.events import EventFinder
    from edge_mtmvis.runtime.frames import to_table
    from edge_mtmvis.runtime.labels import Episode, Prediction
    from edge_mtmvis.runtime.recognizer import Recognizer
    from edge_mtmvis.server.devices import add_device, list_devices, revoke_device
    from edge_mtmvis.server.folds import fold
    from edge_mtmvis.server.live import live
    from edge_mtmvis.server.overview import people
    from edge_mtmvis.server.people import delete_person
    from edge_mtmvis.server.serve import serve
    from edge_mtmvis.signals.units import Units
    from edge_mtmvis.starters import starter
    from edge_mtmvis.training.index import undo
    from edge_mtmvis.training.renaming import rename
    from edge_mtmvis.training.train import train
    from edge_mtmvis.training.update import forget, update

# ONNX Runtime reads this when it starts. Without it, it keeps an id of the device and reports to its maker.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_MODULES = {
    "ActivityClassifier": "estimator.classifier",
    "Client": "client.connection",
    "Episode": "runtime.labels",
    "EventFinder": "runtime.events",
    "Files": "recordings.sources",
    "Prediction": "runtime.labels",
    "Recognizer": "runtime.recognizer",
    "Units": "signals.units",
    "add_device": "server.devices",
    "delete_person": "server.people",
    "episodes": "runtime.episodes",
    "evaluate": "evaluation.evaluate",
    "export": "exporting.export",
    "fold": "server.folds",
    "forget": "training.update",
    "get_dataset": "datasets.fetch",
    "inspect": "recordings.inspection",
    "list_datasets": "datasets.catalogue",
    "list_devices": "server.devices",
    "live": "server.live",
    "people": "server.overview",
    "profile": "profiling.profile",
    "pull": "client.sync",
    "rename": "training.renaming",
    "revoke_device": "server.devices",
    "serve": "server.serve",
    "starter": "starters",
    "to_table": "runtime.frames",
    "train": "training.train",
    "undo": "training.index",
    "update": "training.update",
    "upload": "client.sync",
    "write_report": "reporting.page",
}
__all__ = [
    "ActivityClassifier",
    "BundleError",
    "Client",
    "Episode",
    "EventFinder",
    "ExportError",
    "Files",
    "InputError",
    "Prediction",
    "Recognizer",
    "RejectedError",
    "ServerAwayError",
    "StageRefusedError",
    "Units",
    "add_device",
    "delete_person",
    "episodes",
    "evaluate",
    "export",
    "fold",
    "forget",
    "get_dataset",
    "inspect",
    "list_datasets",
    "list_devices",
    "live",
    "people",
    "profile",
    "pull",
    "rename",
    "revoke_device",
    "serve",
    "starter",
    "to_table",
    "train",
    "undo",
    "update",
    "upload",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needing_extra():
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
