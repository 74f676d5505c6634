"""Hidden scratch space beside an output. What a killed command leaves goes with the next write there."""

import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge_mtmvis.disk.lock import LOCK, lock

_PREFIX = ".writing-"
_SCRATCH = re.compile(r"\.writing-[a-z0-9_]{8}")
_DRAFT = "draft"
_TIME_TO_LOCK_S = 60
"""Far more than a writer needs between making its scratch folder and locking it."""


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """A free path in `folder`'s file system, for a file or a folder. What is left there is deleted."""
    sweep(folder)
    with (
        tempfile.TemporaryDirectory(dir=folder, prefix=_PREFIX, ignore_cleanup_errors=True) as name,
        lock(Path(name)),
    ):
        yield Path(name, _DRAFT)


def sweep(folder: Path) -> None:
    """Delete the drafts that killed commands left."""
    for scratch in folder.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # It is in use, has just gone, or is another user's.
            _delete_if_abandoned(scratch)


def _delete_if_abandoned(scratch: Path) -> None:
    names = {path.name for path in scratch.iterdir()}
    if not _SCRATCH.fullmatch(scratch.name) or not names <= {_DRAFT, LOCK}:
        return
    if _DRAFT not in names and time.time() - scratch.stat().st_mtime < _TIME_TO_LOCK_S:
        return
    if LOCK in names:
        with lock(scratch).acquire(timeout=0) as held:
            if held.lock_counter > 1:  # This very thread is writing there.
                return
    shutil.rmtree(scratch)
