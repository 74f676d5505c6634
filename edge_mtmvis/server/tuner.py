"""Applying a person's queued changes, in order and exactly once.

A change is worked out with no lock held. One transaction then takes it from `queued` and publishes its
version. If two workers ever work out the same change, the second finds it taken and drops its result.
"""

import logging
from typing import Any

import sqlalchemy as sa

from edge_mtmvis.bundle.storage import Bundle
from edge_mtmvis.errors import InputError
from edge_mtmvis.server import retention
from edge_mtmvis.server.database import PASSING_TROUBLE, lock_person
from edge_mtmvis.server.outcomes import Outcome, work_out
from edge_mtmvis.server.publishing import publish
from edge_mtmvis.server.tables import Row, changes, people, versions

MAX_ATTEMPTS = 10
"""A change that has outlived this many workers fails, so that it holds up nobody. It can be forced."""
_log = logging.getLogger(__name__)


def _still_queued(change: Row) -> sa.Update:
    return changes.update().filter_by(person=change.person, position=change.position, state="queued")


def _columns(change: Row, outcome: Outcome) -> dict[str, Any]:
    result = change.result | outcome.result
    if outcome.new:
        result["version"] = change.newest + 1
    columns = {"state": outcome.state, "result": result}
    if outcome.state == "refused":
        columns["was_refused"] = True
    if result.get("accuracy_before") is not None:
        columns["gain"] = result["accuracy_after"] - result["accuracy_before"]
    if change.kind != "stage" or outcome.state not in retention.UNLEARNED:
        columns |= {"body": None, "request": {}}
    return columns


class Tuner:
    """Serves one thread. Trouble with storage is raised, and leaves the change queued."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._last_counted: tuple[str, int] | None = None

    def _next_change(self, person: str, up_to: int) -> Row | None:
        newest = sa.select(sa.func.coalesce(sa.func.max(versions.c.version), 0)).filter_by(person=person)
        query = sa.select(changes, people.c.subject, newest.scalar_subquery().label("newest")).join(people)
        due = query.where(
            changes.c.person == person, changes.c.state == "queued", changes.c.position <= up_to
        )
        with self._engine.connect() as connection:
            return connection.execute(due.order_by(changes.c.position).limit(1)).first()

    def _count_attempt(self, change: Row) -> bool:
        """Whether it may be tried. A worker counts once, however often storage makes it start again."""
        if self._last_counted == (change.person, change.position):
            return True
        if change.attempts >= MAX_ATTEMPTS:
            return False
        with self._engine.begin() as connection:
            connection.execute(_still_queued(change).values(attempts=changes.c.attempts + 1))
        self._last_counted = change.person, change.position
        return True

    def _attempt(self, change: Row) -> tuple[Outcome, Bundle | None]:
        try:
            if not self._count_attempt(change):
                raise InputError(f"Its worker stopped {MAX_ATTEMPTS} times while applying it.")
            outcome = work_out(self._engine, change)
            return outcome, outcome.new.export(change.newest + 1) if outcome.new else None
        except PASSING_TROUBLE:
            raise
        except InputError as error:
            reason = str(error)
        except Exception:
            _log.exception("The %s %s failed", change.kind, change.id)
            reason = "The server could not apply it. Its log has the cause."
        return Outcome("failed", {"reason": reason}), None

    def _settle(self, change: Row, outcome: Outcome, bundle: Bundle | None) -> None:
        with self._engine.begin() as connection:
            lock_person(connection, change.person)
            if not connection.execute(_still_queued(change).values(_columns(change, outcome))).rowcount:
                return
            if outcome.new and bundle:
                publish(connection, change.person, outcome.new, bundle, change.kind)
            if outcome.state in retention.UNLEARNED:
                retention.drop_older_unlearned(connection, change.person)
            elif change.kind == "forget":
                retention.erase_activity(connection, change.person, change.request["label"])

    def apply(self, person: str, up_to: int) -> None:
        """Apply the person's queued changes, as far as that position."""
        while change := self._next_change(person, up_to):
            self._settle(change, *self._attempt(change))
