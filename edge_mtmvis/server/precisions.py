"""Exporting a bundle in another precision, once a device has asked for it."""

import logging

import sqlalchemy as sa

from edge_mtmvis.bundle.storage import Bundle
from edge_mtmvis.errors import InputError
from edge_mtmvis.exporting.export import build_bundle
from edge_mtmvis.server import published
from edge_mtmvis.server.database import PASSING_TROUBLE
from edge_mtmvis.server.publishing import fill_bundle, read_version
from edge_mtmvis.server.tables import Row, manifests, people, starts
from edge_mtmvis.training.encoding import decode

_log = logging.getLogger(__name__)


def _export(engine: sa.Engine, wanted: Row) -> Bundle:
    if wanted.start:
        return build_bundle(decode(wanted.learner), precision=wanted.precision, version=0)[0]
    with engine.connect() as connection:
        newest = published.newest(connection, wanted.person, "version")
        version = newest.version if newest else 0
        own = read_version(connection, wanted.person, wanted.subject, version)
    return own.export(version, wanted.precision)


def export_wanted(engine: sa.Engine, manifest_id: str) -> None:
    this = (manifests.c.id == manifest_id) & manifests.c.content.is_(None)
    query = sa.select(manifests, people.c.subject, starts.c.learner).where(this)
    with engine.connect() as connection:
        wanted = connection.execute(query.select_from(manifests.outerjoin(people).outerjoin(starts))).first()
    if wanted is None:
        return
    try:
        bundle = _export(engine, wanted)
    except PASSING_TROUBLE:
        raise
    except InputError as error:
        problem = str(error)
    except Exception:
        _log.exception("An export in %s failed", wanted.precision)
        problem = "The server's log has the cause."
    else:
        with engine.begin() as connection:
            fill_bundle(connection, manifest_id, bundle)
        return
    with engine.begin() as connection:
        connection.execute(manifests.update().where(this).values(problem=problem))
