"""A process that takes jobs from the queue, one at a time."""

import logging
import os
import secrets
import sys
import threading
import time

import psutil
import sqlalchemy as sa
from dbos import DBOS, DBOSConfig

from edge_mtmvis.runtime.engines import native_logs_hidden
from edge_mtmvis.server import jobs
from edge_mtmvis.server.database import opened, put, setting
from edge_mtmvis.server.metrics import HEARTBEAT_S, SILENT_S
from edge_mtmvis.server.published import SERVED
from edge_mtmvis.server.starts import refold
from edge_mtmvis.server.tables import changes, workers
from edge_mtmvis.server.tuner import Tuner, release
from edge_mtmvis.training.stage import personal_copy

_POLL_S = 0.05
_REFUSED_KEPT_S = 7 * 24 * 3600
_log = logging.getLogger(__name__)


def _register(engine: sa.Engine, tuner: Tuner) -> None:
    # Both jobs are safe to repeat, and fail only while the database is away.
    patiently = DBOS.step(retries_allowed=True, interval_seconds=2, backoff_rate=1, max_attempts=100_000)
    alone = threading.Lock()  # Torch's seed is the whole process's.

    @patiently
    def apply_step(person: str, position: int) -> None:
        with alone:
            tuner.apply(person, position)

    @patiently
    def fold_step() -> None:
        with alone:
            refold(engine)

    @DBOS.workflow(name=jobs.APPLY)
    def apply(person: str, position: int) -> None:
        apply_step(person, position)

    @DBOS.workflow(name=jobs.FOLD)
    def fold() -> None:
        fold_step()


def _warm_up(engine: sa.Engine, tuner: Tuner) -> None:
    """Load the model and both engines before the first stage waits for them."""
    with engine.connect() as connection:
        served = setting(connection, SERVED)
    if served:
        trained = tuner.trained(served)
        with native_logs_hidden():
            release(trained, personal_copy(trained.learner, ""), "", 0)


def _tend(engine: sa.Engine, name: str) -> None:
    """Show that this worker lives, take back the jobs of those that do not, and drop what is done with."""
    now = time.time()
    with engine.begin() as connection:
        put(connection, workers, id=name, seen=now)
    with engine.begin() as connection:
        connection.execute(workers.delete().where(workers.c.seen < now - SILENT_S))
        alive = set(connection.scalars(sa.select(workers.c.id)))
        expired = (changes.c.state == "refused") & (changes.c.created < now - _REFUSED_KEPT_S)
        connection.execute(changes.update().where(expired, changes.c.body.is_not(None)).values(body=None))
    running = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
    if dead := {job.executor_id for job in running if job.executor_id} - alive:
        DBOS.recover_workflows(sorted(dead))
    if done := DBOS.list_workflows(status="SUCCESS", limit=500, load_input=False, load_output=False):
        DBOS.delete_workflows([job.workflow_id for job in done])


def work(database: str | None = None, stop: threading.Event | None = None) -> None:
    """Learn stages until `stop` is set. It needs the database and nothing else."""
    stop, name = stop or threading.Event(), secrets.token_hex(8)
    # Downloads come before fine-tuning, where they share a processor.
    psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", max(psutil.Process().nice(), 10)))
    with opened(database) as engine:
        jobs.migrate_queue(engine)
        tuner = Tuner(engine)
        _warm_up(engine, tuner)
        config = DBOSConfig(
            name=jobs.APPLICATION,
            application_version=jobs.VERSION,
            executor_id=name,
            system_database_url=engine.url.render_as_string(hide_password=False),
            system_database_engine=engine,
            serializer=jobs.SERIALIZER,
            run_migrations=False,
            log_level="ERROR",
        )
        DBOS(config=config)
        _register(engine, tuner)
        DBOS.launch()
        try:
            DBOS.register_queue(
                jobs.QUEUE, worker_concurrency=1, partition_concurrency=1, polling_interval_sec=_POLL_S
            )
            while not stop.is_set():
                try:
                    _tend(engine, name)
                except sa.exc.SQLAlchemyError as error:
                    _log.warning("The database is away: %s", str(error).partition("\n")[0])
                stop.wait(HEARTBEAT_S)
        finally:
            DBOS.destroy(destroy_registry=True)


def _end_with_parent() -> None:
    """`serve` holds this process's standard input open. Any job under way is taken up again later."""
    sys.stdin.buffer.read()
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    work()
