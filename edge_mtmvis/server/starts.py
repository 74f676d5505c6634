"""The model for newcomers: putting a trained one in the database, and folding people's memories into it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import onnx
import sqlalchemy as sa

from edge_mtmvis.errors import InputError
from edge_mtmvis.exporting.export import build_bundle
from edge_mtmvis.names import checked_name
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.server import published
from edge_mtmvis.server.database import exclusively, opened, put, setting
from edge_mtmvis.server.devices import enrol
from edge_mtmvis.server.jobs import Jobs
from edge_mtmvis.server.tables import bundles, people, settings, starts, versions
from edge_mtmvis.server.tuner import Trained, Tuner, bundle_columns, publish, release
from edge_mtmvis.training.encoding import decode, encode
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.model import Model
from edge_mtmvis.training.stage import fold_people

MAX_FOLDED_PEOPLE = 2000


@dataclass(frozen=True)
class FoldReport:
    """How many people the model for newcomers has learned from. With none, it is the trained one."""

    people: int


def _row(trained: Trained, learner: Learner) -> dict[str, object]:
    bundle, _ = build_bundle(learner, template=trained.graph, version=0)
    return {
        "trained": trained.id,
        "descriptor_id": trained.descriptor_id,
        "streams": len(learner.network.layout.streams),
        "free_views": trained.free_views,
        "learner": encode(learner),
        **bundle_columns(bundle),
    }


def install(engine: sa.Engine, jobs: Jobs, folder: Path, model_id: str) -> None:
    """Serve this model to newcomers. Those whom `update` taught in it bring their own learner along."""
    model = Model(folder)
    model.require("serve")
    general = build_bundle(model.shared, formats=["onnx"])[0]
    graph, descriptor_id = onnx.load_from_string(general.files["onnx"]), str(general.manifest.descriptor_id)
    trained = Trained(model_id, model.shared, graph, descriptor_id, model.free_views)
    row = _row(trained, model.shared)
    with exclusively(engine) as connection:
        if connection.scalar(sa.select(starts.c.id).where(starts.c.descriptor_id != descriptor_id).limit(1)):
            raise InputError(
                f"The database serves other streams, another rate or another window than {folder}, "
                "so its people's models would not fit. Give this model its own --database."
            )
        seen_before = connection.scalar(sa.select(starts.c.id).where(starts.c.id == model_id))
        put(connection, starts, id=model_id, **row)
        put(connection, settings, name=published.SERVED, value=model_id)
        if connection.execute(starts.delete().where(starts.c.id == published.FOLDED)).rowcount:
            jobs.fold(connection)
        for subject in [] if seen_before else model.people:
            name = checked_name(subject, "subject")
            person = enrol(connection, name)
            if not published.kept_versions(connection, person):
                publish(connection, person, release(trained, model.learner_for(subject), name, 1), "update")


def refold(engine: sa.Engine, progress: Progress = silent) -> FoldReport:
    while True:
        with engine.connect() as connection:
            trained = Tuner(engine).trained(published.start(connection, "trained").trained)
            # People's ids are random, so the first ones are a fair sample.
            chosen = sa.select(bundles.c.person).order_by(bundles.c.person).limit(MAX_FOLDED_PEOPLE)
            members = list(connection.scalars(chosen))
        learner = fold_people(trained.learner, _learners(engine, members, progress), len(members))
        row = _row(trained, learner) if learner else None
        with exclusively(engine) as connection:
            still_here = connection.execute(
                sa.select(sa.func.count()).where(people.c.id.in_(members))
            ).scalar_one()
            if still_here < len(members) or setting(connection, published.SERVED) != trained.id:
                continue
            connection.execute(starts.delete().where(starts.c.id == published.FOLDED))
            connection.execute(people.update().where(people.c.folded).values(folded=False))
            if row:
                connection.execute(starts.insert().values(id=published.FOLDED, **row))
                connection.execute(people.update().where(people.c.id.in_(members)).values(folded=True))
            return FoldReport(len(members) if row else 0)


def _learners(engine: sa.Engine, members: list[str], progress: Progress) -> Iterator[Learner]:
    newest = sa.select(versions.c.learner).order_by(versions.c.version.desc()).limit(1)
    with progress("Reading memories", len(members)) as advance:
        for person in members:
            with engine.connect() as connection:
                content = connection.scalar(newest.where(versions.c.person == person))
            if content:
                yield decode(content)
            advance()


def fold(*, database: str | None = None, progress: Progress = silent) -> FoldReport:
    """Make a better model for newcomers from the trained one and what people have taught their own."""
    with opened(database) as engine:
        return refold(engine, progress)
