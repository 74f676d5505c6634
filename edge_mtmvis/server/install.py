"""Putting a model's folder in the database. `serve` runs this as a process, since it needs torch."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from edge_mtmvis.disk.atomic import Folder
from edge_mtmvis.disk.checksum import sha256
from edge_mtmvis.errors import InputError
from edge_mtmvis.exporting.export import build_bundle
from edge_mtmvis.names import checked_name
from edge_mtmvis.runtime.engines import native_logs_hidden
from edge_mtmvis.server import published
from edge_mtmvis.server.database import exclusively, opened, put, setting
from edge_mtmvis.server.imports import Import, NotImportedError
from edge_mtmvis.server.intake import Intake
from edge_mtmvis.server.jobs import Jobs
from edge_mtmvis.server.publishing import Personal, Trained, add_start, read_trained
from edge_mtmvis.server.purge import without_deleted
from edge_mtmvis.server.tables import settings, starts
from edge_mtmvis.training.encoding import encode
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.model import Model


def _identify(connection: sa.Connection, learner: Learner[Any], free_views: list[str]) -> Trained:
    """The model under the id that it has in the database, or under a new one.

    Each stored learner is encoded again, since another release may have given it other bytes.
    """
    content = encode(learner)
    for trained_id in connection.scalars(sa.select(starts.c.id).where(~published.IS_FOLD)).all():
        stored = read_trained(connection, trained_id)
        if stored.free_views == free_views and encode(stored.learner) == content:
            return stored
    return Trained(sha256(content + json.dumps(free_views).encode()), learner, free_views)


def _holds(connection: sa.Connection, start_id: str) -> bool:
    return connection.scalar(sa.select(starts.c.id).filter_by(id=start_id)) is not None


def _give_to_newcomers(engine: sa.Engine, jobs: Jobs, trained: Trained) -> None:
    bundle, _ = build_bundle(trained.learner, version=0)
    with exclusively(engine) as connection:
        if setting(connection, published.SERVED) == trained.id:
            return
        if _holds(connection, trained.id):
            connection.execute(starts.update().filter_by(id=trained.id).values(created=time.time()))
        else:
            add_start(connection, trained.id, trained, trained.learner, bundle)
        put(connection, settings, name=published.SERVED, value=trained.id)
        if connection.execute(starts.delete().where(published.IS_FOLD)).rowcount:
            jobs.fold(connection)


def install(engine: sa.Engine, folder: Folder, index_checksum: str) -> list[str]:
    """Serve this model to newcomers, and import its people. Returns a note on each who was left out."""
    model, jobs, notes = Model(folder), Jobs(engine), []
    model.require("serve")
    with engine.connect() as connection:
        trained = _identify(connection, without_deleted(connection, model.shared), model.free_views)
        served_by_schema_1 = _holds(connection, index_checksum)  # That was a model's id then.
    _give_to_newcomers(engine, jobs, trained)
    for subject in model.people:
        offered = Personal(checked_name(subject, "subject"), trained, model.learner_for(subject))
        if served_by_schema_1:
            Import(engine, offered).assume_done()
        try:
            while not Import(engine, offered).run(Intake(engine, jobs)):
                pass
        except NotImportedError as note:
            notes.append(str(note))
    return notes


def _main(folder: str, index_checksum: str, report_path: str) -> None:
    report: dict[str, Any]
    try:
        with opened(None) as engine, native_logs_hidden():
            report = {"notes": install(engine, folder, index_checksum)}
    except InputError as error:
        report = {"error": error.args[0]}
    Path(report_path).write_text(json.dumps(report), encoding="utf-8")


if __name__ == "__main__":
    _main(*sys.argv[1:])
