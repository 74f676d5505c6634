"""Many devices upload and download while the server and its workers are killed at random."""

import tempfile
from pathlib import Path

from benchmarks.common import parser, report
from benchmarks.server import served_model
from tests.server.crashes import survive
from tests.server.harness import empty_database


def main():
    options = parser(__doc__, ["classyglass"], seeds=1)
    options.add_argument("--databases", nargs="+", default=["sqlite", "postgresql"])
    options = options.parse_args()
    for name in options.sets:
        with tempfile.TemporaryDirectory() as folder:
            model, stages = served_model(options, name, Path(folder))
            for kind in options.databases:
                with empty_database(kind) as database:
                    workers = 2 if kind == "postgresql" else 1
                    counts = survive(model, database, stages, 200, 10, 20, workers)
                report(set=name, database=kind, workers=workers, **counts)


if __name__ == "__main__":
    main()
