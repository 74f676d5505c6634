"""How long things are kept, and erasing them when that time is over."""

import secrets
import time
from typing import Any

import sqlalchemy as sa

from edge_mtmvis.limits import UNDO_FORGET_MINUTES
from edge_mtmvis.names import folded
from edge_mtmvis.server.database import put, setting
from edge_mtmvis.server.sqlite_file import empty_log
from edge_mtmvis.server.tables import changes, settings, versions

UNLEARNED = ("refused", "failed")
"""A stage in these states keeps its body for a while, so that it can be forced."""
KEPT_UNLEARNED = 10
UNLEARNED_KEPT_S = 7 * 24 * 3600
_NO_BODY: dict[str, Any] = {"body": None, "request": {}}
_ERASED = "erased"
"""A setting that is there while SQLite's log may still hold rows that were erased."""
_NO_REASON = "The reason is no longer kept, since it named a forgotten activity."


def note_erasure(connection: sa.Connection) -> None:
    if connection.dialect.name == "sqlite":
        put(connection, settings, name=_ERASED, value=secrets.token_hex(8))


def finish_erasure(engine: sa.Engine) -> bool:
    """Whether no erased row is left in SQLite's log. If one is, the next `sweep` tries again."""
    with engine.connect() as connection:
        last_erasure = setting(connection, _ERASED)
    if last_erasure is None:
        return True
    if not empty_log(engine):
        return False
    with engine.begin() as connection:
        connection.execute(settings.delete().filter_by(name=_ERASED, value=last_erasure))
    return True


def _mentions(value: Any, label: str) -> bool:
    """Messages quote a label with `repr`, which escapes some characters."""
    if isinstance(value, str):
        return any(folded(spelling) in folded(value) for spelling in (label, repr(label)[1:-1]))
    if isinstance(value, dict):
        return _mentions([*value, *value.values()], label)
    return isinstance(value, list) and any(_mentions(part, label) for part in value)


def _without_mentions(result: dict[str, Any], label: str) -> dict[str, Any]:
    cleaned = dict(result)
    for field, value in result.items():
        if isinstance(value, list):
            cleaned[field] = [part for part in value if not _mentions(part, label)]
        elif isinstance(value, dict):
            cleaned[field] = {key: part for key, part in value.items() if not _mentions([key, part], label)}
        elif _mentions(value, label):
            cleaned[field] = _NO_REASON if field == "reason" else None
    return cleaned


def erase_activity(connection: sa.Connection, person: str, label: str) -> None:
    """Results and unlearned stages lose it now. Versions that have it stay for the chance to undo."""
    lasting = (versions.c.person == person) & versions.c.expires.is_(None)
    rows = connection.execute(sa.select(versions.c.version, versions.c.activities).where(lasting))
    holders = [row.version for row in rows if folded(label) in map(folded, row.activities)]
    expires = time.time() + 60 * UNDO_FORGET_MINUTES
    connection.execute(
        versions.update().where(lasting, versions.c.version.in_(holders)).values(expires=expires)
    )
    settled = (changes.c.person == person) & (changes.c.state != "queued")
    for change in connection.execute(sa.select(*changes.c["id", "request", "result"]).where(settled)).all():
        this = changes.update().where(settled, changes.c.id == change.id)
        if _mentions(change.result, label):
            connection.execute(this.values(result=_without_mentions(change.result, label)))
        if folded(label) in map(folded, change.request.get("labels", ())):
            connection.execute(this.values(_NO_BODY))
    note_erasure(connection)


def drop_older_unlearned(connection: sa.Connection, person: str) -> None:
    theirs = changes.c.person == person
    kept = sa.select(changes.c.id).where(theirs, changes.c.state.in_(UNLEARNED), changes.c.body.is_not(None))
    older = kept.order_by(changes.c.position.desc()).offset(KEPT_UNLEARNED)
    connection.execute(changes.update().where(theirs, changes.c.id.in_(older)).values(_NO_BODY))


def sweep(engine: sa.Engine) -> None:
    """Erase whatever has expired. Servers and workers both do this, so either alone is enough."""
    now = time.time()
    unlearned = changes.c.state.in_(UNLEARNED) & changes.c.body.is_not(None)
    stale = changes.update().where(unlearned, changes.c.created < now - UNLEARNED_KEPT_S).values(_NO_BODY)
    for statement in (versions.delete().where(versions.c.expires <= now), stale):
        with engine.begin() as connection:
            if connection.execute(statement).rowcount:
                note_erasure(connection)
    finish_erasure(engine)
