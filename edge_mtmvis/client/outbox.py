"""Stages that wait on disk until the server has them."""

import secrets
import time
from contextlib import suppress
from pathlib import Path

from edge_mtmvis.client.connection import Client
from edge_mtmvis.disk.atomic import write_atomically
from edge_mtmvis.errors import RejectedError, ServerAwayError
from edge_mtmvis.wire.messages import Change

_FORCED = "-force"
_NEVER_ACCEPTED = (409, 413, 422)


class Outbox:
    """One person's stages, each in a file that is named by its id. Ids sort in the order of making."""

    def __init__(self, root: Path, client: Client) -> None:
        self.folder, self._client = root / client.person, client

    def waiting(self) -> list[Path]:
        return sorted(self.folder.glob("*.stage"))

    def set_aside(self) -> list[Path]:
        return sorted(self.folder.glob("*.rejected"))

    def retry(self) -> None:
        """Let the stages that were set aside wait again, each in its old place."""
        for path in self.set_aside():
            with suppress(FileNotFoundError):
                path.replace(path.with_suffix(".stage"))

    def add(self, body: bytes, force: bool = False) -> None:
        """Keep a stage, unless the same one waits already."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        waiting, order = self.waiting(), time.time_ns() // 1000
        for path in waiting:
            with suppress(FileNotFoundError):  # Another process has just sent it.
                alike = path.stem.endswith(_FORCED) == force and path.stat().st_size == len(body)
                if alike and path.read_bytes() == body:
                    return
        if waiting and waiting[-1].name[:16].isdecimal():  # The clock may have gone back.
            order = max(order, int(waiting[-1].name[:16]) + 1)
        write_atomically(self.folder / f"{order:016}-{secrets.token_hex(8)}{_FORCED * force}.stage", body)

    def send(self) -> list[Change]:
        """Send the stages in order, and return the state of each.

        One that the server does not take is set aside as `.rejected`, so that it holds up no other.
        """
        changes, away = [], None
        for path in self.waiting():
            try:
                if away is None:
                    changes.append(self._client.send(path.stem, path.read_bytes(), _FORCED in path.stem))
                    path.unlink(missing_ok=True)
            except FileNotFoundError:
                continue
            except ServerAwayError as error:
                away = str(error)
            except RejectedError as error:
                if error.status not in _NEVER_ACCEPTED:
                    raise
                kept = path.replace(path.with_suffix(".rejected"))
                reason = f"{error} It is kept in {kept}, and `upload --retry` sends it again."
                changes.append(Change(path.stem, "stage", "failed", reason))
            if away is not None:
                changes.append(Change(path.stem, "stage", "waiting", away))
        return changes
