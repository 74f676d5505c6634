"""Handing a device its bundle. A version is published in fp32; other precisions are exported on demand."""

import secrets
from collections.abc import Collection

import sqlalchemy as sa

from edge_mtmvis.choices import Format, Precision
from edge_mtmvis.errors import RejectedError
from edge_mtmvis.server import published
from edge_mtmvis.server.database import exclusively, lock_person
from edge_mtmvis.server.intake import NO_ACCESS
from edge_mtmvis.server.jobs import Jobs
from edge_mtmvis.server.tables import manifests


def _order_export(engine: sa.Engine, jobs: Jobs, person: str, precision: Precision) -> None:
    with exclusively(engine) as connection:
        if not lock_person(connection, person):
            raise RejectedError(401, NO_ACCESS)
        if published.bundle_state(connection, person, precision):
            return
        if published.newest(connection, person, "version"):
            owner = {"person": person}
        else:
            owner = {"start": published.start(connection, "id").id}
        manifest_id = secrets.token_hex(12)
        connection.execute(manifests.insert().values(id=manifest_id, precision=precision, **owner))
        jobs.export(connection, manifest_id)


def fetch(
    engine: sa.Engine, jobs: Jobs, person: str, formats: Collection[Format], precision: Precision, has: str
) -> published.Archive | None:
    """The person's bundle, or None until a worker has exported it."""
    with engine.connect() as connection:
        if archive := published.archive(connection, person, formats, precision, has):
            return archive
        state = published.bundle_state(connection, person, precision)
    if state is None:
        _order_export(engine, jobs, person, precision)
    elif state.problem:
        raise RejectedError(422, f"This version has no {precision} bundle. {state.problem} Pull it in fp32.")
    return None
