"""The `ssh://` target. The runtime travels with each measurement, so nothing is installed there."""

import base64
import io
import json
import shlex
import shutil
import subprocess
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import cpuinfo
from pydantic import TypeAdapter

from edge_mtmvis.bundle.storage import MANIFEST, Bundle, file_name
from edge_mtmvis.choices import Format
from edge_mtmvis.disk.atomic import Folder
from edge_mtmvis.errors import InputError
from edge_mtmvis.profiling import hardware, launcher, probe
from edge_mtmvis.profiling.local import last_line, why_it_failed

_FORM = "ssh://[USER@]HOST[:PORT][/PATH/OF/PYTHON]"
_OPTIONS = ("-T", "-oBatchMode=yes", "-oConnectTimeout=15", "-oServerAliveInterval=15")
_SSH_FAILED = 255
_ADVICE = {
    "Permission denied": "No password is asked for, so give it your key with `ssh-copy-id`.",
    "Host key verification failed": "Connect once with `ssh` itself, and check the host's key.",
}


def _archive(more: Mapping[str, bytes]) -> bytes:
    """This package, py-cpuinfo and `more`, as a zip in base 64."""
    files = dict(more)
    for package in (Path(__file__).parent.parent, Path(cpuinfo.__file__).parent):
        files |= {p.relative_to(package.parent).as_posix(): p.read_bytes() for p in package.rglob("*.py")}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, file in files.items():
            archive.writestr(name, file)
    return base64.b64encode(content.getvalue())


class Ssh:
    """The user's own `ssh` and its configuration make the connection."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            valid = parts.hostname and parts.port != 0 and parts.password is None
        except ValueError:
            valid = False
        if not valid:
            raise InputError(f"An ssh target is {_FORM}, with no password.")
        if not shutil.which("ssh"):
            raise InputError("There is no `ssh` on the PATH. Install OpenSSH's client.")
        self.name, self._host = url, f"ssh://{parts.netloc}"
        path = unquote(parts.path).rstrip("/")
        self._python = path.replace("/~/", "./", 1) if path.startswith("/~/") else path or "python3"

    def _run(self, module: str, argument: str, files: Mapping[str, bytes], needs: str = "") -> Any:
        """Run a module there. It prints a line of JSON, after whatever the login prints."""
        source = Path(launcher.__file__).read_text(encoding="utf-8")
        done = subprocess.run(
            ["ssh", *_OPTIONS, "--", self._host, f"{shlex.quote(self._python)} -B -"],
            input=f"{source}\nlaunch({_archive(files)!a}, {module!a}, {argument!a})\n",
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if done.returncode == _SSH_FAILED:
            reason = last_line(done.stderr).rstrip(".")
            advice = next((text for cause, text in _ADVICE.items() if cause in reason), "")
            raise InputError(f"Could not connect to {self._host}: {reason}. {advice}".strip())
        if done.returncode:
            raise InputError(f"Could not profile on {self.name}: {why_it_failed(done).rstrip('.')}.{needs}")
        try:
            return json.loads(last_line(done.stdout))
        except ValueError:
            raise InputError(
                f"Could not profile on {self.name}: {self._python} gave no result.{needs}"
            ) from None

    @cached_property
    def _found(self) -> tuple[str, list[Format]]:
        needs = (
            " It needs Python with pydantic, and ai-edge-litert, tflite-runtime or onnxruntime."
            f" To use a virtual environment, name its Python: {self._host}/~/venv/bin/python"
        )
        name, engines = self._run(hardware.__name__, "", {}, needs)
        return name, engines

    def hardware(self) -> str:
        return self._found[0]

    def engines(self, bundle_folder: Folder) -> list[Format]:
        files, installed = Bundle.read(bundle_folder).files, self._found[1]
        if found := [engine for engine in installed if engine in files]:
            return found
        raise InputError(
            f"{self.name} has an engine for {installed[0]} only, and {bundle_folder} has no "
            f"{file_name(installed[0])}. Export that format."
        )

    def measure(
        self, bundle_folder: Folder, engine: Format, threads: int, runs: int, paced_windows: int
    ) -> probe.Measurement:
        bundle = Bundle.read(bundle_folder)
        files = {MANIFEST: bundle.manifest.encode(), file_name(engine): bundle.files[engine]}
        found = self._run(probe.__name__, json.dumps([".", engine, threads, runs, paced_windows]), files)
        return replace(TypeAdapter(probe.Measurement).validate_python(found), bundle=str(bundle_folder))
