"""A fine-tuner in the test's own process, whose worker's jobs run when the test says."""

import subprocess
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import sqlalchemy as sa

import edge_mtmvis
from edge_mtmvis.server import install, serve, tables
from edge_mtmvis.server.database import opened
from edge_mtmvis.server.tuner import Tuner
from tests.server.harness import free_port


class Local(ExitStack):
    def __init__(self, database):
        super().__init__()
        self.database, self._port = database, free_port()
        self.folder = Path(database.removeprefix("sqlite:///")).parent
        self.engine = self.enter_context(opened(database, create=True))
        self._tuner, self._serving = Tuner(self.engine), self.enter_context(ExitStack())

    def serve(self, model, **options):
        """Start again with this model, and return the notes. It is installed here, to save time."""
        self._serving.close()
        with patch.object(serve, "_install", install.install):
            running = edge_mtmvis.serve(model, port=self._port, database=self.database, workers=0, **options)
            address = self._serving.enter_context(running)
        self.url = address.url
        return address.notes

    def client(self, subject):
        return edge_mtmvis.Client(self.url, edge_mtmvis.add_device(subject, database=self.database).token)

    def rows(self, table):
        with self.engine.connect() as connection:
            return connection.execute(sa.select(table)).all()

    def work(self):
        for change in self.rows(tables.changes):
            if change.state == "queued":
                self._tuner.apply(change.person, change.position)

    def settled(self, client, change):
        self.work()
        return client.change(change.id)

    def learned(self, client, upload, force=False):
        return self.settled(client, client.send(f"s{len(self.rows(tables.changes))}", upload.encode(), force))

    def holds(self, text):
        """Whether any row, or any byte of SQLite's files, has that text."""
        if self.engine.name == "sqlite":
            # Closing a file in this process would drop its locks on SQLite's, so another one reads them.
            found = subprocess.run(["grep", "-rqaF", text, self.folder], check=False).returncode
            assert found in (0, 1)
            return found == 0
        return text in repr([self.rows(table) for table in tables.metadata.sorted_tables])
