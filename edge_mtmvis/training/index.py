"""Finding a model's index. It needs no torch, so the fine-tuner's API can ask too."""

from pathlib import Path

from edge_mtmvis.bundle.folder import Folder
from edge_mtmvis.errors import InputError

INDEX = "model.json"


def index_of(folder: Folder) -> Path:
    path = Path(folder, INDEX)
    if not path.is_file():
        raise InputError(f"{folder} is not a model: it has no {INDEX}. `edge-mtmvis train` makes one.")
    return path
