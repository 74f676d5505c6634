"""The `local` target: this machine."""

import json
import os
import subprocess
import sys

from pydantic import TypeAdapter

from edge_mtmvis.bundle.storage import Bundle
from edge_mtmvis.choices import Format
from edge_mtmvis.disk.atomic import Folder
from edge_mtmvis.errors import InputError
from edge_mtmvis.profiling import probe
from edge_mtmvis.profiling.hardware import hardware_name
from edge_mtmvis.runtime.engines import runnable


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2]


def why_it_failed(done: subprocess.CompletedProcess[str]) -> str:
    """An engine that crashes says nothing, so the last line would be an unrelated notice."""
    if not 0 < done.returncode < 128 or not done.stderr.strip():
        return f"it ended with status {done.returncode}."
    return last_line(done.stderr)


class Local:
    name = "local"

    def hardware(self) -> str:
        return hardware_name()

    def engines(self, bundle_folder: Folder) -> list[Format]:
        return runnable(Bundle.read(bundle_folder).files)

    def measure(
        self, bundle_folder: Folder, engine: Format, threads: int, runs: int, paced_windows: int
    ) -> probe.Measurement:
        arguments = json.dumps([os.fspath(bundle_folder), engine, threads, runs, paced_windows])
        done = subprocess.run(
            [sys.executable, "-P", "-m", probe.__name__, arguments],
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            raise InputError(f"Could not profile {bundle_folder} on {engine}: {why_it_failed(done)}")
        return TypeAdapter(probe.Measurement).validate_python(json.loads(done.stdout))
