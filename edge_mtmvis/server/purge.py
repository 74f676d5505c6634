"""Taking deleted people out of the models that were served, if they were among their training people."""

from typing import Any

import sqlalchemy as sa

from edge_mtmvis.server.database import exclusively
from edge_mtmvis.server.devices import was_deleted
from edge_mtmvis.server.retention import note_erasure
from edge_mtmvis.server.tables import starts
from edge_mtmvis.training.encoding import decode, encode
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.optimise import reproducibly


def without_deleted(connection: sa.Connection, shared: Learner[Any]) -> Learner[Any]:
    """It loses their names, tasks and memories. What newcomers get stays the same."""
    for subject in shared.subjects:
        if was_deleted(connection, subject):
            with reproducibly(0):
                shared = shared.trainer.without_person(shared, subject)
    return shared


def purge_starts(engine: sa.Engine) -> None:
    with exclusively(engine) as connection:
        for start_id in connection.scalars(sa.select(starts.c.id)).all():
            stored = decode(
                connection.execute(sa.select(starts.c.learner).filter_by(id=start_id)).scalar_one()
            )
            purged = without_deleted(connection, stored)
            if purged is not stored:
                connection.execute(starts.update().filter_by(id=start_id).values(learner=encode(purged)))
                note_erasure(connection)
