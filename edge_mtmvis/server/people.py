"""Deleting a person."""

import sqlalchemy as sa

from edge_mtmvis.errors import InputError
from edge_mtmvis.names import checked_name
from edge_mtmvis.server.database import exclusively, opened, scrub
from edge_mtmvis.server.jobs import Jobs
from edge_mtmvis.server.published import FOLDED
from edge_mtmvis.server.tables import people, starts


def erase(engine: sa.Engine, jobs: Jobs, person: str) -> None:
    """Their devices, changes, versions and bundle go with their row.

    If the folded model learned from them, it goes too, and is made again without them.
    """
    with exclusively(engine) as connection:
        if connection.scalar(people.delete().where(people.c.id == person).returning(people.c.folded)):
            connection.execute(starts.delete().where(starts.c.id == FOLDED))
            jobs.fold(connection)
    scrub(engine)


def delete_person(subject: str, *, database: str | None = None) -> None:
    """Remove all that the server holds about a person."""
    with opened(database) as engine:
        with engine.connect() as connection:
            named = people.c.subject == checked_name(subject, "subject")
            person = connection.scalar(sa.select(people.c.id).where(named))
        if person is None:
            raise InputError(
                f"The server does not know {subject!r}. `edge-mtmvis devices list` shows who it does."
            )
        erase(engine, Jobs(engine), person)
