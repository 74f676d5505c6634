"""Folding people's memories into the model for newcomers, and undoing that."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from edge_mtmvis.errors import InputError
from edge_mtmvis.exporting.export import build_bundle
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.server import published
from edge_mtmvis.server.database import exclusively, opened, setting
from edge_mtmvis.server.publishing import Trained, add_start, read_trained
from edge_mtmvis.server.tables import people, starts, versions
from edge_mtmvis.training.encoding import decode
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.stage import fold_people

MAX_FOLDED_PEOPLE = 2000
KEPT_FOLDS = 2
_FOLDS = sa.select(starts.c.id, starts.c.members).where(published.IS_FOLD).order_by(starts.c.created.desc())


@dataclass(frozen=True)
class FoldReport:
    """`people` is how many the model for newcomers now comes from. With none, it is the trained one.

    The rest is about the fold that was tried. It is `published` only if it was no worse than the trained
    model on people whom it did not fit; the accuracies are theirs, in percent. `teachers` had taught a
    trained activity, and so had `left_out` more, whose labels look wrong.
    """

    people: int
    published: bool = False
    teachers: int = 0
    left_out: int = 0
    accuracy_before: float | None = None
    accuracy_after: float | None = None


def _members(connection: sa.Connection, trained: Trained, again: bool) -> list[str]:
    """Those whose descriptors the model takes. People's ids are random, so the first are a fair sample."""
    any_version = versions.alias()
    newest = sa.select(sa.func.max(any_version.c.version)).where(any_version.c.person == people.c.id)
    query = (
        sa.select(people.c.id)
        .select_from(people.join(versions).join(starts))
        .where(versions.c.version == newest.scalar_subquery())
        .where(starts.c.descriptor_id == trained.takes.descriptor_id)
    )
    if again:
        query = query.where(people.c.folded)
    return list(connection.scalars(query.order_by(people.c.id).limit(MAX_FOLDED_PEOPLE)))


def _learners(
    engine: sa.Engine, trained: Trained, members: list[str], progress: Progress
) -> Iterator[Learner[Any]]:
    with progress("Reading memories", len(members)) as advance:
        for person in members:
            with engine.connect() as connection:
                row = published.newest(connection, person, "learner")
            if row:
                own = Trained(trained.id, decode(row.learner), trained.free_views)
                if own.takes == trained.takes:  # They may have moved since they were chosen.
                    yield own.learner
            advance()


def _mark_members(connection: sa.Connection, members: list[str]) -> None:
    connection.execute(people.update().where(people.c.folded).values(folded=False))
    connection.execute(people.update().where(people.c.id.in_(members)).values(folded=True))


def _count_people(connection: sa.Connection, members: list[str], again: bool) -> int:
    query = sa.select(sa.func.count()).where(people.c.id.in_(members))
    return connection.execute(query.where(people.c.folded) if again else query).scalar_one()


def make_fold(engine: sa.Engine, progress: Progress = silent, again: bool = False) -> FoldReport:
    """With `again`, it replaces a fold that had to go, and learns only from those who were in that."""
    while True:
        with engine.connect() as connection:
            if again and (current := connection.execute(_FOLDS).first()):
                return FoldReport(len(current.members))
            trained = read_trained(connection, published.start(connection, "trained").trained)
            members = _members(connection, trained, again)
        tried = fold_people(trained.learner, _learners(engine, trained, members, progress), len(members))
        learner = tried.learner
        bundle = build_bundle(learner, version=0)[0] if learner else None
        with exclusively(engine) as connection:
            somebody_left = _count_people(connection, members, again) < len(members)
            if somebody_left or setting(connection, published.SERVED) != trained.id:
                continue
            if learner and bundle:
                fold_id = secrets.token_hex(12)
                add_start(connection, fold_id, trained, learner, bundle)
                connection.execute(starts.update().filter_by(id=fold_id).values(members=members))
            folds = connection.execute(_FOLDS).all()
            connection.execute(starts.delete().where(starts.c.id.in_([old.id for old in folds[KEPT_FOLDS:]])))
            members = folds[0].members if folds else []
            _mark_members(connection, members)
            accuracies = tried.accuracy_before, tried.accuracy_after
            return FoldReport(len(members), learner is not None, tried.teachers, tried.left_out, *accuracies)


def _undo(engine: sa.Engine) -> FoldReport:
    with exclusively(engine) as connection:
        folds = connection.execute(_FOLDS).all()
        being_made_again = connection.scalar(sa.select(sa.exists().where(people.c.folded)))
        if folds:
            connection.execute(starts.delete().filter_by(id=folds[0].id))
        elif not being_made_again:
            raise InputError("There is no fold to undo: newcomers get the trained model.")
        members = folds[1].members if len(folds) > 1 else []
        _mark_members(connection, members)
        return FoldReport(len(members))


def fold(*, database: str | None = None, undo: bool = False, progress: Progress = silent) -> FoldReport:
    """Make a better model for newcomers from the trained one and what people have taught their own.

    With `undo`, they get the fold before the last, or else the trained model.
    """
    with opened(database) as engine:
        return _undo(engine) if undo else make_fold(engine, progress)
