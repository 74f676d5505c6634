"""Taking in changes. Each is checked, then stored with its job in one transaction, then acknowledged."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from edge_mtmvis.bundle.manifest import Manifest
from edge_mtmvis.disk.checksum import sha256
from edge_mtmvis.errors import RejectedError
from edge_mtmvis.limits import MAX_ACTIVITIES
from edge_mtmvis.names import checked_name, folded
from edge_mtmvis.server import published
from edge_mtmvis.server.jobs import Jobs
from edge_mtmvis.server.tables import Row, changes, people
from edge_mtmvis.wire.messages import Change, Kind
from edge_mtmvis.wire.stage import Described, Upload

MAX_QUEUED = 100
"""For one person."""
NO_ACCESS = "The token is missing, revoked or not this server's. `edge-mtmvis devices add` makes one."
_FACTS = (*changes.c["id", "kind", "state", "result", "digest", "forced"], changes.c.body.is_not(None))


def _find(connection: sa.Connection, person: str, change_id: str) -> Row | None:
    query = sa.select(*_FACTS).where(changes.c.person == person, changes.c.id == change_id)
    return connection.execute(query).first()


def _message(row: Row | None) -> Change:
    if row is None:
        raise RejectedError(404, "This person has no stage or other change with that id.")
    return Change(row.id, row.kind, row.state, **row.result)


def _queued_requests(connection: sa.Connection, person: str) -> list[dict[str, Any]]:
    query = sa.select(changes.c.request).where(changes.c.person == person, changes.c.state == "queued")
    return list(connection.scalars(query))


def _activities(connection: sa.Connection, person: str) -> set[str]:
    """Those that the person's model has, or will have when their queue has been learned."""
    coming = [
        label for request in _queued_requests(connection, person) for label in request.get("labels", ())
    ]
    return set(map(folded, [*coming, *published.current(connection, person, "activities").activities]))


class Intake:
    def __init__(self, engine: sa.Engine, jobs: Jobs) -> None:
        self._engine, self._jobs = engine, jobs
        with engine.connect() as connection:
            manifest = Manifest.decode(published.start(connection, "manifest").manifest, "The manifest")
        spec = manifest.specification.descriptors
        assert spec and manifest.descriptor_id, "Every kind that can be served has descriptors."
        self._takes = Described(manifest.descriptor_id, spec.definition, len(manifest.streams), spec.width)

    @contextmanager
    def _turn(self, person: str) -> Iterator[tuple[sa.Connection, int]]:
        """A transaction, and the next place in the person's queue.

        Taking the place locks their row, so places are committed in order.
        """
        advance = (
            people.update().where(people.c.id == person).values(last_position=people.c.last_position + 1)
        )
        with self._engine.begin() as connection:
            position = connection.scalar(advance.returning(people.c.last_position))
            if position is None:
                raise RejectedError(401, NO_ACCESS)
            yield connection, position

    def _schedule(self, connection: sa.Connection, person: str, position: int) -> None:
        if len(_queued_requests(connection, person)) > MAX_QUEUED:
            raise RejectedError(
                429, f"This person has {MAX_QUEUED} changes in the queue, which is the limit."
            )
        self._jobs.apply(connection, person, position)

    def _add(self, connection: sa.Connection, person: str, position: int, kind: Kind, **row: Any) -> Change:
        row = {"id": secrets.token_hex(12), "person": person, "position": position, "kind": kind, **row}
        connection.execute(changes.insert().values(state="queued", created=time.time(), **row))
        self._schedule(connection, person, position)
        return Change(row["id"], kind, "queued", **row.get("result", {}))

    def stage(self, person: str, stage_id: str, body: bytes, force: bool) -> Change:
        upload, digest = Upload.decode(body, self._takes), sha256(body)
        with self._turn(person) as (connection, position):
            if earlier := _find(connection, person, stage_id):
                if earlier.digest != digest:
                    raise RejectedError(409, "Another stage has that id. Give each stage its own.")
                return _message(earlier)
            known = _activities(connection, person)
            if len(known) < (total := len(known | set(map(folded, upload.labels)))) > MAX_ACTIVITIES:
                raise RejectedError(
                    422,
                    f"This person would have {total} activities; the limit is {MAX_ACTIVITIES}. Forget some.",
                )
            return self._add(
                connection,
                person,
                position,
                "stage",
                id=stage_id,
                digest=digest,
                forced=force,
                request={"labels": upload.labels},
                result={"windows": len(upload.label)},
                body=body,
            )

    def force(self, person: str, stage_id: str) -> Change:
        with self._turn(person) as (connection, position):
            row = _find(connection, person, stage_id)
            change = _message(row)
            if row is None or row.forced:
                return change
            if change.state != "refused":
                raise RejectedError(409, f"Only a refused stage can be forced, and this is {change.state}.")
            if not row[-1]:
                raise RejectedError(410, "That stage is no longer kept. Upload it again, with force.")
            again = changes.update().where(changes.c.person == person, changes.c.id == stage_id)
            result = {"windows": change.windows}
            connection.execute(again.values(state="queued", forced=True, position=position, result=result))
            self._schedule(connection, person, position)
            return Change(stage_id, "stage", "queued", windows=change.windows)

    def forget(self, person: str, label: str) -> Change:
        label = checked_name(label)
        with self._turn(person) as (connection, position):
            if folded(label) not in _activities(connection, person):
                raise RejectedError(404, f"This person's model has no activity {label!r}.")
            return self._add(connection, person, position, "forget", request={"label": label})

    def rollback(self, person: str, version: int) -> Change:
        with self._turn(person) as (connection, position):
            kept = [0, *sorted(v.version for v in published.kept_versions(connection, person))]
            if version not in kept:
                raise RejectedError(404, f"Version {version} is not kept. These are: {str(kept)[1:-1]}.")
            return self._add(connection, person, position, "rollback", request={"version": version})

    def state(self, person: str, change_id: str) -> Change:
        with self._engine.connect() as connection:
            return _message(_find(connection, person, change_id))
