"""Writers of one folder take turns. Readers take no lock, so a read-only folder opens."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filelock import BaseFileLock

LOCK = ".edge-mtmvis.lock"


def lock(folder: Path) -> "BaseFileLock":
    """The thread that holds it may take it again. It ends with its process, however that ends."""
    from filelock import FileLock  # It takes 20 ms to import, which a reader is spared.

    return FileLock(folder.resolve() / LOCK, is_singleton=True)
