"""The `people` verb: how each person's learning goes. It shows no activity's name."""

from collections import defaultdict
from dataclasses import dataclass

import sqlalchemy as sa

from edge_mtmvis.server import tables
from edge_mtmvis.server.database import as_date, opened, setting
from edge_mtmvis.server.devices import Device, read_devices
from edge_mtmvis.server.published import SERVED
from edge_mtmvis.server.tables import Row, changes, starts, versions

LAST_STAGES = 3
_IS_STAGE = changes.c.kind == "stage"


@dataclass(frozen=True)
class StageSummary:
    """Accuracies are percentages of the windows at the stage's end."""

    id: str
    created: str
    state: str
    forced: bool
    accuracy_before: float | None
    accuracy_after: float | None


@dataclass(frozen=True)
class Person:
    """Version 0 is the model for newcomers. Somebody on an `earlier_model` can move to the served one.

    `stages` counts them by state. `last_stages` has the newest first.
    """

    subject: str
    devices: list[Device]
    last_seen: str | None
    version: int
    earlier_model: bool
    definition: int | None
    stages: dict[str, int]
    last_stages: list[StageSummary]


def _newest_versions(connection: sa.Connection) -> dict[str, Row]:
    query = sa.select(*versions.c["person", "version", "trained"], starts.c.definition).join(starts)
    return {row.person: row for row in connection.execute(query.order_by(versions.c.version))}


def _stage_counts(connection: sa.Connection) -> dict[str, dict[str, int]]:
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    query = sa.select(changes.c.person, changes.c.state, sa.func.count()).where(_IS_STAGE)
    for person, state, count in connection.execute(query.group_by("person", "state").order_by("state")):
        counts[person][state] = count
    return counts


def _last_stages(connection: sa.Connection) -> dict[str, list[StageSummary]]:
    age = (
        sa.func.row_number()
        .over(partition_by=changes.c.person, order_by=changes.c.position.desc())
        .label("age")
    )
    columns = changes.c["person", "id", "created", "state", "forced", "result"]
    ranked = sa.select(*columns, age).where(_IS_STAGE).subquery()
    last: dict[str, list[StageSummary]] = defaultdict(list)
    for row in connection.execute(ranked.select().where(ranked.c.age <= LAST_STAGES).order_by("age")):
        accuracies = row.result.get("accuracy_before"), row.result.get("accuracy_after")
        last[row.person].append(
            StageSummary(row.id, as_date(row.created), row.state, row.forced, *accuracies)
        )
    return last


def people(*, database: str | None = None) -> list[Person]:
    """Everybody whom the server knows, by name."""
    with opened(database) as engine, engine.connect() as connection:
        enrolled = connection.execute(tables.people.select().order_by("subject")).all()
        served = setting(connection, SERVED)
        served_definition = connection.scalar(sa.select(starts.c.definition).filter_by(id=served))
        newest, counts, last = (
            _newest_versions(connection),
            _stage_counts(connection),
            _last_stages(connection),
        )
        devices: dict[str, list[Device]] = defaultdict(list)
        for device in read_devices(connection):
            devices[device.subject].append(device)
    found = []
    for person in enrolled:
        own, theirs = newest.get(person.id), devices[person.subject]
        found.append(
            Person(
                subject=person.subject,
                devices=theirs,
                last_seen=max((device.last_seen for device in theirs if device.last_seen), default=None),
                version=own.version if own else 0,
                earlier_model=own is not None and own.trained != served,
                definition=own.definition if own else served_definition,
                stages=counts[person.id],
                last_stages=last[person.id],
            )
        )
    return found
