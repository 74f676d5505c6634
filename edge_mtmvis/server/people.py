"""Deleting a person."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from edge_mtmvis.disk.atomic import Folder
from edge_mtmvis.errors import InputError
from edge_mtmvis.names import checked_name
from edge_mtmvis.server.database import database_exists, exclusively, opened, put
from edge_mtmvis.server.devices import name_hash, was_deleted
from edge_mtmvis.server.jobs import Jobs
from edge_mtmvis.server.published import IS_FOLD
from edge_mtmvis.server.retention import finish_erasure, note_erasure
from edge_mtmvis.server.tables import imports, people, starts

_READERS_WAIT_S = 3.0
"""The server's own reads take milliseconds. A reader that takes longer is a backup, or the like."""


@dataclass(frozen=True)
class DeletionReport:
    """`in_shared_weights` says that their recordings trained the model, which only training again undoes."""

    from_server: bool
    from_model: bool
    in_shared_weights: bool


def _erase(connection: sa.Connection, jobs: Jobs, subject: str) -> None:
    """Their devices, changes, versions and bundles go with their row, as does each fold that knew them."""
    put(connection, imports, name_hash=name_hash(connection, subject), deleted=True)
    person = connection.execute(people.delete().filter_by(subject=subject).returning(people)).first()
    if person:
        for fold in connection.execute(sa.select(starts.c.id, starts.c.members).where(IS_FOLD)).all():
            if person.folded or person.id in fold.members:
                connection.execute(starts.delete().filter_by(id=fold.id))
        if person.folded:
            jobs.fold(connection)
    note_erasure(connection)


def _wait_for_erasure(engine: sa.Engine) -> bool:
    deadline = time.monotonic() + _READERS_WAIT_S
    while not finish_erasure(engine):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def erase(engine: sa.Engine, jobs: Jobs, person: str) -> bool:
    """At a device's request. False if a reader of SQLite keeps the old bytes there for now."""
    with exclusively(engine) as connection:
        if subject := connection.scalar(sa.select(people.c.subject).filter_by(id=person)):
            _erase(connection, jobs, subject)
            jobs.purge(connection)
    return _wait_for_erasure(engine)


def _delete_from_server(engine: sa.Engine, subject: str, even_if_unknown: bool) -> bool:
    from edge_mtmvis.server.purge import purge_starts  # The API imports this module, and must not load torch.

    jobs = Jobs(engine)
    with exclusively(engine) as connection:
        enrolled = connection.scalar(sa.select(people.c.id).filter_by(subject=subject))
        known = bool(enrolled) or was_deleted(connection, subject)
        if not known and not even_if_unknown:
            return False
        _erase(connection, jobs, subject)
    purge_starts(engine)
    if not _wait_for_erasure(engine):
        raise InputError(
            f"{subject} is deleted, but their data is still in the database's files, because a program such "
            "as a backup is reading them. A running server erases it when that ends; or run this again."
        )
    return known


def delete_person(
    subject: str, *, database: str | None = None, model: Folder | None = None
) -> DeletionReport:
    """Remove all that the server holds about a person, and all that the folder `model` does.

    With a `model`, there need be no server.
    """
    name, from_server, from_model, in_shared_weights = checked_name(subject, "subject"), False, False, False
    not_found = InputError(f"The server does not know {subject!r}. `edge-mtmvis people` shows who it does.")
    if model is not None:
        from edge_mtmvis.training.model import Model
        from edge_mtmvis.training.people import delete_person_from

        now = Model(model)
        states = (now, now.before_last_change() or now)
        from_model = any(spelling in state.subjects for state in states for spelling in (subject, name))
        not_found = InputError(f"Neither {model} nor a server's database knows {subject!r}.")
        if from_model:
            in_shared_weights = delete_person_from(model, subject)
    if model is None or database or database_exists():
        with opened(database) as engine:
            from_server = _delete_from_server(engine, name, even_if_unknown=from_model)
    if not from_server and not from_model:
        raise not_found
    return DeletionReport(from_server, from_model, in_shared_weights)
