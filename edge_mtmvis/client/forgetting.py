"""Taking forgotten activities out of the outbox, whose stages would teach them again."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge_mtmvis.bundle.manifest import Manifest
from edge_mtmvis.disk.atomic import write_atomically
from edge_mtmvis.errors import InputError
from edge_mtmvis.wire.stage import Upload


def drop_forgotten(folder: Path, old: Manifest, new: Manifest) -> None:
    """From one person's waiting and rejected stages, drop what the model forgot between two bundles."""
    if set(new.forgotten) <= set(old.forgotten):
        return
    for path in [*folder.glob("*.stage"), *folder.glob("*.rejected")]:
        with suppress(FileNotFoundError, InputError):  # It has just been sent, or is damaged.
            body = path.read_bytes()
            stage = Upload.decode(body)
            gone = new.forgotten_among(stage.labels, since=old.forgotten)
            if not gone:
                continue
            if len(gone) < len(stage.labels):
                write_atomically(_with_another_id(path), _without(stage, gone).encode())
            path.unlink()


def _without(stage: Upload, gone: Sequence[str]) -> Upload:
    labels = tuple(label for label in stage.labels if label not in gone)
    new_codes = np.array([labels.index(label) if label in labels else -1 for label in stage.labels])
    label = new_codes[stage.label]
    kept = label >= 0
    return replace(
        stage,
        labels=labels,
        label=label[kept],
        present=stage.present[kept],
        descriptors=stage.descriptors[kept],
    )


def _with_another_id(path: Path) -> Path:
    """The server refuses other bytes under an id that it has seen. The place in the order stays."""
    order, _, *rest = path.stem.split("-")
    return path.with_stem("-".join([order, secrets.token_hex(8), *rest]))
