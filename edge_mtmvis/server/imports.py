"""Bringing in the people whom `update` taught in a model's folder, each lesson once."""

from typing import Any

import sqlalchemy as sa

from edge_mtmvis.bundle.manifest import forgotten_mark
from edge_mtmvis.disk.checksum import sha256
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.server import lessons, published
from edge_mtmvis.server.database import exclusively, lock_person, put
from edge_mtmvis.server.devices import enrol, name_hash
from edge_mtmvis.server.intake import Intake
from edge_mtmvis.server.publishing import Personal, publish, read_version
from edge_mtmvis.server.tables import Row, changes, imports, people

WHOLE, MERGED = "update", "merge"
"""The causes of a version that is the folder's own learner, and of one that has only learned from it."""


class NotImportedError(Exception):
    """The message says why, and what the operator can do."""


def _checksums(memory: Memory) -> dict[str, str]:
    """Each entry's checksum, with its label."""
    return {sha256(entry.centres.tobytes())[:16]: key.label for key, entry in memory.entries.items()}


class Import:
    """One person's learner in the folder, beside what the server has of them."""

    def __init__(self, engine: sa.Engine, offered: Personal) -> None:
        self._engine, self._offered, self._memory = engine, offered, lessons.taught(offered.learner)
        with engine.connect() as connection:
            self._key = name_hash(connection, offered.subject)
            self._record, self._person, self._newest = self._read(connection)

    def _read(self, connection: sa.Connection) -> tuple[Row | None, str, Row | None]:
        """The person's id is empty if they are not enrolled."""
        record = connection.execute(imports.select().filter_by(name_hash=self._key)).first()
        person = connection.scalar(sa.select(people.c.id).filter_by(subject=self._offered.subject)) or ""
        return record, person, published.newest(connection, person, "version", "cause", "trained")

    def _remember(self, connection: sa.Connection, **more: Any) -> None:
        memories, forgets = sorted(_checksums(self._memory)), len(self._offered.learner.forgotten)
        put(connection, imports, name_hash=self._key, memories=memories, forgets=forgets, **more)

    def assume_done(self) -> None:
        """Schema 1 kept no record. If it served this very folder, whoever is missing now was deleted."""
        if self._record is None:
            with self._engine.begin() as connection:
                self._remember(connection, deleted=not self._person)

    def _news(self, own: Personal) -> set[str]:
        """The activities that have been taught in the folder since the server last saw it."""
        seen = self._record.memories if self._record else None
        known = {*(seen or ()), *_checksums(own.learner.memory)}
        news = {label for checksum, label in _checksums(self._memory).items() if checksum not in known}
        if seen is None:  # Schema 1 may have imported them, and what they forgot since must not return.
            with self._engine.connect() as connection:
                forgets = sa.select(changes.c.id).filter_by(person=self._person, kind="forget")
                if connection.execute(forgets).first():
                    return news & set(own.learner.labels)
        return news

    def _next_version(self) -> tuple[Personal, str] | None:
        offered, newest = self._offered, self._newest
        if newest is None and self._record is None:
            return offered, WHOLE
        with self._engine.connect() as connection:
            own = read_version(connection, self._person, offered.subject, newest.version if newest else 0)
        news = self._news(own)
        if not news:
            return None
        if newest and newest.cause == WHOLE and newest.trained == offered.trained.id:
            return offered, WHOLE
        if own.trained.takes != offered.trained.takes:
            raise NotImportedError(
                f"{offered.subject} is on a model with other descriptors, so what `update` taught them "
                "is not imported. It will be, at the first start after their `remote move`."
            )
        return lessons.learn_memory(own, self._memory, news, offered.learner.events), MERGED

    def _pass_on_forgets(self, intake: Intake) -> None:
        seen = self._record.forgets if self._record else 0
        marks = list(enumerate(self._offered.learner.forgotten))[seen:]
        with self._engine.connect() as connection:
            kept = published.kept_versions(connection, self._person)
        held = {label for version in kept for label in version.activities}
        for label in sorted(held - set(self._offered.learner.labels)):
            if any(forgotten_mark(place, label) == mark for place, mark in marks):
                intake.forget(self._person, label)

    def run(self, intake: Intake) -> bool:
        """False if the person changed meanwhile, so that a new `Import` must start again."""
        subject = self._offered.subject
        if self._record and self._record.deleted:
            raise NotImportedError(
                f"{subject} was deleted from this server, and is not imported. "
                "`edge-mtmvis delete-person` with --model removes them from the folder too."
            )
        new = self._next_version()
        bundle = new[0].export(self._newest.version + 1 if self._newest else 1) if new else None
        self._pass_on_forgets(intake)
        with exclusively(self._engine) as connection:
            lock_person(connection, self._person)
            if self._read(connection) != (self._record, self._person, self._newest):
                return False
            if new and bundle:
                personal, cause = new
                publish(connection, enrol(connection, subject), personal, bundle, cause)
            self._remember(connection)
        return True
