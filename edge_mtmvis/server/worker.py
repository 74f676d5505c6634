"""A process that takes jobs from the queue, one at a time."""

import logging
import os
import secrets
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import psutil
import sqlalchemy as sa
from dbos import DBOS, DBOSConfig

from edge_mtmvis.runtime.engines import native_logs_hidden
from edge_mtmvis.server import jobs
from edge_mtmvis.server.database import opened, put, setting
from edge_mtmvis.server.folds import make_fold
from edge_mtmvis.server.metrics import HEARTBEAT_S, SILENT_S
from edge_mtmvis.server.precisions import export_wanted
from edge_mtmvis.server.published import SERVED
from edge_mtmvis.server.publishing import as_newcomer
from edge_mtmvis.server.purge import purge_starts
from edge_mtmvis.server.retention import sweep
from edge_mtmvis.server.tables import workers
from edge_mtmvis.server.tuner import Tuner

_POLL_S = 0.05
_RETRY_S = 2
_PARENT_POLL_S = 0.2
_log = logging.getLogger(__name__)


def _register(name: str, job: Callable[..., object], alone: threading.Lock) -> None:
    """Every job is safe to repeat, and is tried again for as long as the trouble with storage lasts."""

    @DBOS.step(
        name=f"{name}_step",
        retries_allowed=True,
        interval_seconds=_RETRY_S,
        backoff_rate=1,
        max_attempts=10**9,
    )
    def step(*arguments: object) -> None:
        with alone:
            try:
                job(*arguments)
            except Exception as error:
                _log.warning("The job %s will be tried again: %s", name, str(error).partition("\n")[0])
                raise

    @DBOS.workflow(name=name)
    def workflow(*arguments: object) -> None:
        step(*arguments)


def _register_all(engine: sa.Engine) -> None:
    alone = threading.Lock()  # Torch's seed is the whole process's.
    _register(jobs.APPLY, Tuner(engine).apply, alone)
    _register(jobs.EXPORT, partial(export_wanted, engine), alone)
    _register(jobs.FOLD, partial(make_fold, engine, again=True), alone)
    _register(jobs.PURGE, partial(purge_starts, engine), alone)


def _warm_up(engine: sa.Engine) -> None:
    """Load the model and both engines before the first stage waits for them."""
    with engine.connect() as connection:
        newcomer = as_newcomer(connection, "") if setting(connection, SERVED) else None
    if newcomer:
        with native_logs_hidden():
            newcomer.export(0)


def _tend(engine: sa.Engine, name: str) -> None:
    """Show that this worker lives, take back the jobs of those that do not, and drop what is done with."""
    now = time.time()
    with engine.begin() as connection:
        put(connection, workers, id=name, seen=now)
    with engine.begin() as connection:
        connection.execute(workers.delete().where(workers.c.seen < now - SILENT_S))
        alive = set(connection.scalars(sa.select(workers.c.id)))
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
        _warm_up(engine)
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
        _register_all(engine)
        DBOS.launch()
        try:
            DBOS.register_queue(
                jobs.QUEUE, worker_concurrency=1, partition_concurrency=1, polling_interval_sec=_POLL_S
            )
            while not stop.is_set():
                try:
                    _tend(engine, name)
                    sweep(engine)
                except sa.exc.SQLAlchemyError as error:
                    _log.warning("The database is away: %s", str(error).partition("\n")[0])
                stop.wait(HEARTBEAT_S)
        finally:
            DBOS.destroy(destroy_registry=True)


def _end_with(parent_id: int) -> None:
    """Any job under way is taken up again later.

    This polls. A thread that blocks on a pipe from the parent can hang the loading of DLLs on Windows.
    """
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_PARENT_POLL_S)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with, args=(int(sys.argv[1]),), daemon=True).start()
    work()
