"""Health, and metrics for Prometheus. Neither names a person."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import sqlalchemy as sa
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edge_mtmvis.server.tables import changes, people, workers

HEARTBEAT_S = 2.0
SILENT_S = 8.0
"""A worker that has been silent this long counts as dead."""
_METHODS = ("GET", "PUT", "POST", "DELETE")


@dataclass(frozen=True)
class Health:
    """The database answers. With no `workers`, stages are accepted and wait."""

    workers: int


def health(engine: sa.Engine) -> Health:
    with engine.connect() as connection:
        alive = sa.select(sa.func.count()).where(workers.c.seen >= time.time() - SILENT_S)
        return Health(connection.execute(alive).scalar_one())


class _Fleet(Collector):
    """Read from the database, so every server reports the same for the whole fleet."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("mtmvis_workers", "Workers that are alive", health(self._engine).workers)
        with self._engine.connect() as connection:
            count = connection.execute(sa.select(sa.func.count(people.c.id))).scalar_one()
            oldest = connection.scalar(sa.select(sa.func.min(changes.c.created)).filter_by(state="queued"))
            states = connection.execute(sa.select(changes.c.state, sa.func.count()).group_by("state")).all()
        yield GaugeMetricFamily("mtmvis_people", "People enrolled", count)
        age = time.time() - oldest if oldest else 0
        yield GaugeMetricFamily("mtmvis_oldest_queued_seconds", "The age of the oldest queued change", age)
        family = GaugeMetricFamily("mtmvis_changes", "Stages and other changes, by state", labels=["state"])
        for state, number in {"queued": 0, **{row[0]: row[1] for row in states}}.items():
            family.add_metric([state], number)
        yield family
        yield from self._stages()

    def _stages(self) -> Iterator[GaugeMetricFamily]:
        """Gauges, since a deleted person's stages leave the counts."""
        count, gain = sa.func.count(), changes.c.gain
        figures = {
            "mtmvis_stages": ("Stages received", count),
            "mtmvis_stages_refused": ("Stages ever refused", count.filter(changes.c.was_refused)),
            "mtmvis_stages_forced": ("Stages that skipped the checks", count.filter(changes.c.forced)),
            "mtmvis_stages_scored": ("Stages with an accuracy before and after", sa.func.count(gain)),
            "mtmvis_stages_worse": ("Scored stages whose accuracy fell", count.filter(gain < 0)),
            "mtmvis_stages_gain_points": ("The scored stages' gains, added up", sa.func.sum(gain)),
        }
        query = sa.select(*(column for _, column in figures.values())).where(changes.c.kind == "stage")
        with self._engine.connect() as connection:
            values = connection.execute(query).one()
        for (name, (meaning, _)), value in zip(figures.items(), values, strict=True):
            yield GaugeMetricFamily(name, meaning, value or 0)


def registry_for(engine: sa.Engine) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_Fleet(engine))
    ProcessCollector(registry=registry)
    return registry


class Timed:
    """Middleware that times each request by its route's pattern, which holds no id."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        names = ["method", "route", "status"]
        self._seconds = Histogram("mtmvis_request_seconds", "Time to answer", names, registry=registry)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.perf_counter()

        async def observed(message: Message) -> None:
            if message["type"] == "http.response.start":
                method = scope["method"] if scope["method"] in _METHODS else "other"
                route = getattr(scope.get("route"), "path", "other")
                self._seconds.labels(method, route, message["status"]).observe(time.perf_counter() - start)
            await send(message)

        await self._app(scope, receive, observed)
