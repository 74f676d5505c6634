"""Reading learners from the database, and publishing them as versions and bundles. This needs torch."""

import secrets
import time
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from edge_mtmvis.bundle.storage import Bundle
from edge_mtmvis.choices import Precision
from edge_mtmvis.errors import InputError
from edge_mtmvis.exporting.export import build_bundle
from edge_mtmvis.server import published
from edge_mtmvis.server.tables import manifests, model_files, starts, versions
from edge_mtmvis.training.checks import with_all_it_knows
from edge_mtmvis.training.encoding import decode, encode
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.stage import personal_copy
from edge_mtmvis.wire.stage import Described

KEPT_VERSIONS = 5
_decode_start = lru_cache(maxsize=4)(decode)
"""Many people share a start. No person's own learner is kept between changes."""


@dataclass(frozen=True)
class Trained:
    """A model as it was served."""

    id: str
    learner: Learner[Any]
    free_views: list[str]

    @property
    def takes(self) -> Described:
        descriptors, layout = self.learner.spec.descriptors, self.learner.network.layout
        assert descriptors, "Every kind that can be served has descriptors."
        return Described(
            descriptors.id_for(layout), descriptors.definition, len(layout.streams), descriptors.width
        )


@dataclass(frozen=True)
class Personal:
    """A person's own learner, and the trained model that it grew from."""

    subject: str
    trained: Trained
    learner: Learner[Any]

    def having(self, learner: Learner[Any]) -> "Personal":
        return replace(self, learner=learner)

    def export(self, version: int, precision: Precision = "fp32") -> Bundle:
        """Raises `ExportError` if a file misses a limit."""
        checked = with_all_it_knows(self.learner, self.trained.learner)
        return build_bundle(checked, self.subject, precision=precision, version=version)[0]


def read_trained(connection: sa.Connection, trained_id: str) -> Trained:
    query = sa.select(starts.c.learner, starts.c.free_views).where(starts.c.id == trained_id)
    row = connection.execute(query).one()
    return Trained(trained_id, _decode_start(row.learner), row.free_views)


def as_newcomer(connection: sa.Connection, subject: str, descriptor_id: str | None = None) -> Personal:
    row = published.start(connection, "trained", "learner", descriptor_id=descriptor_id)
    own = personal_copy(_decode_start(row.learner), subject)
    return Personal(subject, read_trained(connection, row.trained), own)


def read_version(connection: sa.Connection, person: str, subject: str, version: int) -> Personal:
    """Version 0 is the model for newcomers."""
    if version == 0:
        return as_newcomer(connection, subject)
    query = sa.select(versions.c.trained, versions.c.learner)
    row = connection.execute(query.filter_by(person=person, version=version)).first()
    if row is None:
        raise InputError(f"Version {version} is no longer kept.")
    return Personal(subject, read_trained(connection, row.trained), decode(row.learner))


def fill_bundle(connection: sa.Connection, manifest_id: str, bundle: Bundle) -> None:
    """Nothing happens if the row has been filled already, or a newer version has replaced it."""
    manifest = bundle.manifest.signed()
    empty = manifests.update().where(manifests.c.id == manifest_id, manifests.c.content.is_(None))
    if connection.execute(empty.values(checksum=manifest.checksum, content=manifest.encode())).rowcount:
        files = [{"format": kind, "content": content} for kind, content in bundle.files.items()]
        connection.execute(model_files.insert().values(manifest=manifest_id), files)


def _add_bundle(connection: sa.Connection, bundle: Bundle, **owner: str) -> None:
    manifest_id = secrets.token_hex(12)
    connection.execute(
        manifests.insert().values(id=manifest_id, precision=bundle.manifest.precision, **owner)
    )
    fill_bundle(connection, manifest_id, bundle)


def add_start(
    connection: sa.Connection, start_id: str, trained: Trained, learner: Learner[Any], bundle: Bundle
) -> None:
    """`learner` is the trained model's own, or a fold of it."""
    connection.execute(
        starts.insert().values(
            id=start_id,
            trained=trained.id,
            created=time.time(),
            free_views=trained.free_views,
            activities=learner.labels,
            learner=encode(learner),
            **trained.takes._asdict(),
        )
    )
    _add_bundle(connection, bundle, start=start_id)


def publish(connection: sa.Connection, person: str, new: Personal, bundle: Bundle, cause: str) -> None:
    """Make it the person's current version. Their row must be locked."""
    connection.execute(
        versions.insert().values(
            person=person,
            version=bundle.manifest.version,
            trained=new.trained.id,
            cause=cause,
            created=time.time(),
            stages=new.learner.stages,
            activities=new.learner.labels,
            learner=encode(new.learner),
        )
    )
    _drop_old_versions(connection, person, new.trained.id)
    connection.execute(manifests.delete().where(manifests.c.person == person))
    _add_bundle(connection, bundle, person=person)


def _drop_old_versions(connection: sa.Connection, person: str, trained_id: str) -> None:
    """The last version on another trained model stays too, so that a move can always be undone."""
    theirs = versions.c.person == person
    query = sa.select(versions.c.version, versions.c.trained).where(theirs)
    rows = connection.execute(query.order_by(versions.c.version.desc())).all()
    before_move = [row for row in rows if row.trained != trained_id][:1]
    kept = [row.version for row in (*rows[:KEPT_VERSIONS], *before_move)]
    connection.execute(versions.delete().where(theirs, versions.c.version.not_in(kept)))
