"""Taking in changes. Each is checked, then stored with its job in one transaction, then acknowledged."""

import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from edge_mtmvis.disk.checksum import sha256
from edge_mtmvis.errors import RejectedError
from edge_mtmvis.limits import MAX_ACTIVITIES
from edge_mtmvis.names import UNKNOWN, checked_name, folded
from edge_mtmvis.server import published
from edge_mtmvis.server.jobs import Jobs
from edge_mtmvis.server.retention import UNLEARNED
from edge_mtmvis.server.tables import Row, changes, people, starts
from edge_mtmvis.wire.messages import Change, ChangeKind
from edge_mtmvis.wire.stage import Described, Upload, described_by

MAX_QUEUED = 100
"""For one person."""
NO_ACCESS = "The token is missing, revoked or not this server's. `edge-mtmvis devices add` makes one."
_NO_SUCH_CHANGE = "This person has no stage or other change with that id."


def other_descriptors(found: Described, expected: Described) -> str:
    return (
        f"The stage has {found}, and this person's model takes {expected}. Pull their bundle and make the "
        "stage again. Or give them the model that it was made for, with `remote move` or `remote rollback`."
    )


def _message(row: Row) -> Change:
    return Change(row.id, row.kind, row.state, **row.result)


def _find(connection: sa.Connection, person: str, change_id: str) -> Row | None:
    has_body = changes.c.body.is_not(None).label("has_body")
    query = sa.select(*changes.c["id", "kind", "state", "result", "digest", "forced"], has_body)
    return connection.execute(query.where(changes.c.person == person, changes.c.id == change_id)).first()


def _activities_among(labels: Iterable[str]) -> set[str]:
    return set(map(folded, labels)) - {UNKNOWN}


class _Turn:
    """A transaction that holds the next `position` in one person's queue."""

    def __init__(self, connection: sa.Connection, jobs: Jobs, person: str, position: int) -> None:
        self.connection, self._jobs, self._person, self.position = connection, jobs, person, position
        self._queued = self._changes_in("queued")

    def _changes_in(self, *states: str) -> list[Row]:
        query = sa.select(changes.c.kind, changes.c.request).order_by(changes.c.position)
        found = query.where(changes.c.person == self._person, changes.c.state.in_(states))
        return list(self.connection.execute(found))

    def activities(self) -> set[str]:
        """Those that the person's model has, or will have when their queue has been learned."""
        own = published.newest(self.connection, self._person, "activities")
        model = own or published.start(self.connection, "activities")
        coming = [label for change in self._queued for label in change.request.get("labels", ())]
        return _activities_among([*model.activities, *coming])

    def former_activities(self) -> set[str]:
        """Those in older versions, and in stages that were not learned."""
        kept = published.kept_versions(self.connection, self._person)
        labels = [label for version in kept for label in version.activities]
        labels += [label for row in self._changes_in(*UNLEARNED) for label in row.request.get("labels", ())]
        return _activities_among(labels)

    def descriptors_taken(self) -> list[Described]:
        """Those that the person's next stage may have.

        A newcomer's first stage chooses among all models that were served, since their device may have
        made it before the last one came. While a move or a rollback is queued, the worker decides.
        """
        query = sa.select(*published.DESCRIBED).order_by(starts.c.created.desc())
        if all(change.kind in ("stage", "forget") for change in self._queued):
            own = published.newest(self.connection, self._person, "trained")
            first_queued = self._queued[0].request if self._queued else {}
            if own:
                query = query.where(starts.c.id == own.trained)
            elif "descriptor_id" in first_queued:
                query = query.where(starts.c.descriptor_id == first_queued["descriptor_id"])
        return [Described(*row) for row in self.connection.execute(query)]

    def schedule(self) -> None:
        if len(self._queued) >= MAX_QUEUED:
            raise RejectedError(
                429, f"This person has {MAX_QUEUED} changes in the queue, which is the limit."
            )
        self._jobs.apply(self.connection, self._person, self.position)

    def add(self, kind: ChangeKind, **columns: Any) -> Change:
        row: dict[str, Any] = {"id": secrets.token_hex(12), "request": {}, "result": {}, **columns}
        place = {"person": self._person, "position": self.position}
        self.connection.execute(
            changes.insert().values(kind=kind, state="queued", created=time.time(), **place, **row)
        )
        self.schedule()
        return Change(row["id"], kind, "queued", **row["result"])


class Intake:
    def __init__(self, engine: sa.Engine, jobs: Jobs) -> None:
        self._engine, self._jobs = engine, jobs

    @contextmanager
    def _turn(self, person: str) -> Iterator[_Turn]:
        """Taking a position locks the person's row, so positions are committed in order."""
        advance = people.update().filter_by(id=person).values(last_position=people.c.last_position + 1)
        with self._engine.begin() as connection:
            position = connection.scalar(advance.returning(people.c.last_position))
            if position is None:
                raise RejectedError(401, NO_ACCESS)
            yield _Turn(connection, self._jobs, person, position)

    def stage(self, person: str, stage_id: str, body: bytes, force: bool) -> Change:
        found, digest = described_by(body), sha256(body)
        with self._turn(person) as turn:
            earlier = _find(turn.connection, person, stage_id)
            if earlier and earlier.digest != digest:
                raise RejectedError(409, "Another stage has that id. Give each stage its own.")
            if earlier:
                return _message(earlier)
            taken = turn.descriptors_taken()
            if found not in taken:
                raise RejectedError(422, other_descriptors(found, taken[0]))
            upload, known = Upload.decode(body), turn.activities()
            new = _activities_among(upload.labels) - known
            total = len(known) + len(new)
            if new and total > MAX_ACTIVITIES:
                limit = f"the limit is {MAX_ACTIVITIES}"
                raise RejectedError(422, f"This person would have {total} activities; {limit}. Forget some.")
            return turn.add(
                "stage",
                id=stage_id,
                digest=digest,
                forced=force,
                request={"labels": upload.labels, "descriptor_id": found.descriptor_id},
                result={"windows": len(upload.label)},
                body=body,
            )

    def force(self, person: str, stage_id: str) -> Change:
        """Queue a stage again. One that was refused then skips the checks; one that failed does not."""
        with self._turn(person) as turn:
            row = _find(turn.connection, person, stage_id)
            if row is None or row.kind != "stage":
                raise RejectedError(404, "This person has no stage with that id.")
            if row.state not in UNLEARNED:
                if row.forced:  # The device has repeated its request.
                    return _message(row)
                raise RejectedError(409, f"Only a refused stage can be forced, and this is {row.state}.")
            if not row.has_body:
                raise RejectedError(410, "That stage is no longer kept. Upload it again, with force.")
            result, forced = {"windows": row.result["windows"]}, row.forced or row.state == "refused"
            again = changes.update().filter_by(person=person, id=stage_id)
            turn.connection.execute(
                again.values(state="queued", forced=forced, attempts=0, position=turn.position, result=result)
            )
            turn.schedule()
            return Change(stage_id, "stage", "queued", **result)

    def forget(self, person: str, label: str) -> Change:
        label = checked_name(label)
        with self._turn(person) as turn:
            if folded(label) not in turn.activities() | turn.former_activities():
                raise RejectedError(404, f"This person's model has no activity {label!r}.")
            return turn.add("forget", request={"label": label})

    def rollback(self, person: str, version: int) -> Change:
        with self._turn(person) as turn:
            kept = [0, *sorted(v.version for v in published.kept_versions(turn.connection, person))]
            if version not in kept:
                listed = ", ".join(map(str, kept))
                raise RejectedError(404, f"Version {version} is not kept. These are: {listed}.")
            return turn.add("rollback", request={"version": version})

    def move(self, person: str, force: bool) -> Change:
        with self._turn(person) as turn:
            return turn.add("move", forced=force)

    def unlearned(self, person: str) -> list[Change]:
        query = sa.select(*changes.c["id", "kind", "state", "result"]).order_by(changes.c.position)
        kept = query.where(
            changes.c.person == person, changes.c.state.in_(UNLEARNED), changes.c.body.is_not(None)
        )
        with self._engine.connect() as connection:
            return [_message(row) for row in connection.execute(kept)]

    def state(self, person: str, change_id: str) -> Change:
        with self._engine.connect() as connection:
            row = _find(connection, person, change_id)
        if row is None:
            raise RejectedError(404, _NO_SUCH_CHANGE)
        return _message(row)
