"""The durable queue, which is DBOS in the service's own database. A job holds ids and nothing else."""

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

APPLICATION = "edge-mtmvis"
VERSION = "1"
"""DBOS runs a job only under the version that queued it. Keep this while the jobs' arguments hold."""
QUEUE = "changes"
APPLY, EXPORT, FOLD, PURGE = "apply", "export", "fold", "purge"
SERIALIZER = DBOSPortableJSONSerializer()


def migrate_queue(engine: sa.Engine) -> None:
    DBOS.migrate(engine.url.render_as_string(hide_password=False))


class Jobs:
    """Adds jobs within the caller's transaction, so a change and its job are stored together."""

    def __init__(self, engine: sa.Engine) -> None:
        migrate_queue(engine)
        self._client = DBOSClient(
            system_database_engine=engine,
            serializer=SERIALIZER,
            application_name=APPLICATION,
            retry_connection_errors=False,
        )

    def _add(self, connection: sa.Connection, job: str, partition: str, *arguments: object) -> None:
        options = EnqueueOptions(
            workflow_name=job, queue_name=QUEUE, app_version=VERSION, queue_partition_key=partition
        )
        self._client.enqueue_in_transaction(connection, options, *arguments)

    def apply(self, connection: sa.Connection, person: str, position: int) -> None:
        self._add(connection, APPLY, person, person, position)

    def export(self, connection: sa.Connection, manifest_id: str) -> None:
        self._add(connection, EXPORT, manifest_id, manifest_id)

    def purge(self, connection: sa.Connection) -> None:
        self._add(connection, PURGE, PURGE)

    def fold(self, connection: sa.Connection) -> None:
        self._add(connection, FOLD, FOLD)
