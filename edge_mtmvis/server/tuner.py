"""Applying a person's queued changes, in order and exactly once.

A change is worked out with no lock held. One transaction then takes it from `queued` and publishes its
version. If two workers ever work out the same change, the second finds it taken and drops its result.
"""

import logging
import time
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import onnx
import sqlalchemy as sa

from edge_mtmvis.bundle.storage import Bundle
from edge_mtmvis.errors import InputError
from edge_mtmvis.exporting.export import build_bundle, with_all_it_knows
from edge_mtmvis.limits import MAX_ACTIVITIES
from edge_mtmvis.names import folded
from edge_mtmvis.server import published
from edge_mtmvis.server.database import put
from edge_mtmvis.server.tables import Row, bundles, changes, people, starts, versions
from edge_mtmvis.training.checks import refusal
from edge_mtmvis.training.encoding import decode, encode
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.stage import learn_personal, personal_copy, without
from edge_mtmvis.wire.messages import State
from edge_mtmvis.wire.stage import Described, Upload

MAX_ATTEMPTS = 10
"""A change that has stopped its worker this often fails, so that it holds up nobody."""
KEPT_REFUSED = 10
_log = logging.getLogger(__name__)


class Trained(NamedTuple):
    """A trained model, and its general graph, which takes each person's weights."""

    id: str
    learner: Learner
    graph: onnx.ModelProto
    descriptor_id: str
    free_views: list[str]


@dataclass(frozen=True)
class Release:
    """A version that is ready to publish."""

    trained: str
    learner: Learner
    bundle: Bundle


@dataclass(frozen=True)
class _Outcome:
    state: State
    result: dict[str, Any] = field(default_factory=dict)
    release: Release | None = None


def release(trained: Trained, learner: Learner, subject: str, version: int) -> Release:
    """Export and verify. Raises `ExportError` if a file misses a limit."""
    checked = with_all_it_knows(learner, trained.learner)
    bundle, _ = build_bundle(checked, subject, template=trained.graph, version=version)
    return Release(trained.id, learner, bundle)


def bundle_columns(bundle: Bundle) -> dict[str, object]:
    manifest = bundle.manifest.signed()
    files = {str(kind): content for kind, content in bundle.files.items()}
    return {
        "checksum": manifest.checksum,
        "activities": manifest.labels,
        "manifest": manifest.encode(),
        **files,
    }


def publish(connection: sa.Connection, person: str, new: Release, cause: str) -> None:
    version, learner = new.bundle.manifest.version or 0, new.learner
    row = {"person": person, "version": version, "trained": new.trained, "cause": cause}
    facts = {"created": time.time(), "stages": learner.stages, "activities": learner.labels}
    connection.execute(versions.insert().values(**row, **facts, learner=encode(learner)))
    too_old = versions.c.version <= version - published.KEPT_VERSIONS
    connection.execute(versions.delete().where(versions.c.person == person, too_old))
    put(connection, bundles, person=person, version=version, **bundle_columns(new.bundle))


class Tuner:
    """Serves one thread. It keeps trained models between changes, and nothing of any person."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self.trained = lru_cache(maxsize=2)(self._read_trained)

    def _first(self, query: sa.Select[*tuple[Any, ...]]) -> Row | None:
        with self._engine.connect() as connection:
            return connection.execute(query.limit(1)).first()

    def _read_trained(self, trained: str) -> Trained:
        with self._engine.connect() as connection:
            row = connection.execute(starts.select().where(starts.c.id == trained)).one()
        graph = onnx.load_from_string(row.onnx)
        return Trained(trained, decode(row.learner), graph, row.descriptor_id, row.free_views)

    def _version(self, person: str, subject: str, version: int) -> tuple[Trained, Learner]:
        if version:
            row = self._first(
                versions.select().where(versions.c.person == person, versions.c.version == version)
            )
            if row is None:
                raise InputError(f"Version {version} is no longer kept.")
            return self.trained(row.trained), decode(row.learner)
        with self._engine.connect() as connection:
            row = published.start(connection, "trained", "learner")
        return self.trained(row.trained), personal_copy(decode(row.learner), subject)

    def _learned_as(self, change: Row) -> int | None:
        """The version that learned these very bytes, unless something has been taken back since."""
        query = sa.select(changes.c.kind, changes.c.result).order_by(changes.c.position.desc())
        applied = query.where(changes.c.person == change.person, changes.c.state == "applied")
        last = self._first(applied.where((changes.c.digest == change.digest) | (changes.c.kind != "stage")))
        return last.result["version"] if last and last.kind == "stage" else None

    def _learn(self, change: Row, trained: Trained, own: Learner, version: int) -> _Outcome:
        if earlier := self._learned_as(change):
            return _Outcome(
                "repeated", {"version": earlier, "reason": f"Version {earlier} learned this stage."}
            )
        layout, definition = own.network.layout, own.network.descriptors
        assert definition, "Every kind that can be served has descriptors."
        spec = definition.spec
        takes = Described(trained.descriptor_id, spec.definition, len(layout.streams), spec.width)
        upload = Upload.decode(change.body, takes)
        spellings = {folded(label): label for label in (*upload.labels[::-1], *own.labels)}
        names = [spellings[folded(upload.labels[code])] for code in upload.label.tolist()]
        stage = Stage.of_descriptors(upload.descriptors, upload.present, names, change.subject, definition)
        new = stage.new_activities(own)
        if new and len(own.labels) + len(new) > MAX_ACTIVITIES:
            raise InputError(f"A person may have {MAX_ACTIVITIES} activities. Forget some.")
        if not change.forced and (reason := refusal(own, trained.learner, stage)):
            return _Outcome("refused", {"reason": reason})
        after = learn_personal(own, trained.learner, stage.turned(definition, trained.free_views))
        result = {
            "new_activities": new,
            "tested": int(stage.tested.sum()),
            "accuracy_before": stage.accuracy(own),
            "accuracy_after": stage.accuracy(after),
        }
        return _Outcome("applied", result, release(trained, after, change.subject, version))

    def _work_out(self, change: Row) -> _Outcome:
        newest = change.newest or 0
        trained, own = self._version(change.person, change.subject, change.request.get("version", newest))
        if change.kind == "stage":
            return self._learn(change, trained, own, newest + 1)
        if change.kind == "forget":
            own = without(own, change.request["label"])
        return _Outcome("applied", release=release(trained, own, change.subject, newest + 1))

    def _settle(self, change: Row, outcome: _Outcome) -> None:
        mine = changes.c.person == change.person
        result = change.result | outcome.result
        values = {"state": outcome.state, "result": result}
        if outcome.release:
            result["version"] = outcome.release.bundle.manifest.version
        if outcome.state != "refused":
            values |= {"body": None, "request": {}}
        with self._engine.begin() as connection:
            # The person's row comes first, as it does for an upload or a deletion, so none deadlocks.
            connection.execute(sa.select(people.c.id).where(people.c.id == change.person).with_for_update())
            still_queued = (changes.c.position == change.position) & (changes.c.state == "queued")
            if not connection.execute(changes.update().where(mine, still_queued).values(values)).rowcount:
                return
            if outcome.release:
                publish(connection, change.person, outcome.release, change.kind)
            if outcome.state == "refused":
                refused = sa.select(changes.c.id).where(mine, changes.c.state == "refused")
                older = refused.order_by(changes.c.position.desc()).offset(KEPT_REFUSED)
                connection.execute(changes.update().where(mine, changes.c.id.in_(older)).values(body=None))

    def apply(self, person: str, up_to: int) -> None:
        """Apply the person's queued changes, as far as that position."""
        due = (changes.c.person == person) & (changes.c.state == "queued") & (changes.c.position <= up_to)
        newest = sa.select(bundles.c.version).where(bundles.c.person == person).scalar_subquery()
        query = sa.select(changes, people.c.subject, newest.label("newest")).join(people).where(due)
        while change := self._first(query.order_by(changes.c.position)):
            with self._engine.begin() as connection:
                this = changes.update().where(due, changes.c.id == change.id)
                connection.execute(this.values(attempts=changes.c.attempts + 1))
            try:
                if change.attempts >= MAX_ATTEMPTS:
                    raise InputError(f"Its worker stopped {MAX_ATTEMPTS} times while applying it.")
                outcome = self._work_out(change)
            except InputError as error:
                outcome = _Outcome("failed", {"reason": str(error)})
            except sa.exc.SQLAlchemyError:
                raise
            except Exception:
                _log.exception("The %s %s failed", change.kind, change.id)
                outcome = _Outcome(
                    "failed", {"reason": "The server could not apply it. Its log has the cause."}
                )
            self._settle(change, outcome)
