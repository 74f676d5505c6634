"""An Android device with the app of android_demo/, reached through adb.

Each request starts an activity that only adb may start, and goes to it over a forwarded socket, so
nothing passes through a command line or the device's shared storage. docs/android.md has the format.
"""

import io
import json
import os
import re
import secrets
import shlex
import shutil
import socket
import subprocess
import time
import zipfile
from contextlib import ExitStack, suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError

from edge_mtmvis.bundle.storage import MANIFEST, Bundle, file_name
from edge_mtmvis.choices import Format
from edge_mtmvis.disk.atomic import Folder
from edge_mtmvis.errors import InputError
from edge_mtmvis.profiling.probe import Measurement

PACKAGE = "edge.mtmvis.app"
PROTOCOL = 1
_COMMAND_S = 60
_LAUNCH_S = 15
_SLOWEST_WINDOW_S = 0.25
_MAX_REPLY_BYTES = 4 << 20
_GET_THE_APP = (
    "Build it in Android Studio, or run android_demo/check and then: "
    "adb install -r android_demo/build/edge-mtmvis.apk"
)
_STATES = {
    "unauthorized": "has not authorised this computer. Unlock it, and accept the USB debugging prompt.",
    "offline": "is offline. Plug it in again, or run: adb reconnect offline",
    "no": "cannot be opened by this user. Add a udev rule for it, or join the plugdev group.",
}


def _adb(*arguments: str) -> str:
    if not (program := shutil.which("adb")):
        raise InputError("adb is not on the PATH. Install Android's platform-tools, or: apt install adb")
    try:
        done = subprocess.run(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_COMMAND_S,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"adb did not answer within {_COMMAND_S} s. Plug the device in again.") from None
    if done.returncode:
        raise InputError(f"adb failed: {' '.join((done.stderr or done.stdout).split())}")
    return done.stdout


def _choose(serial: str | None) -> str:
    states = dict(re.findall(r"^(.+)\t(\S+)", _adb("devices"), re.MULTILINE))
    if not states:
        raise InputError("adb sees no device. Connect one, and turn on USB debugging in Developer options.")
    if serial is None and len(states) > 1:
        raise InputError(f"adb sees several devices: {', '.join(states)}. Choose with --target adb:SERIAL.")
    serial = serial or str(next(iter(states)))
    if serial not in states:
        raise InputError(f"adb sees no device {serial}; it sees {', '.join(states)}.")
    if (state := states[serial]) != "device":
        raise InputError(f"The device {serial} {_STATES.get(state, f'is not ready: it is {state}.')}")
    return serial


def _pack(request: dict[str, object], bundle: Bundle | None) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("request.json", json.dumps(request))
        if bundle:
            archive.writestr(MANIFEST, bundle.manifest.encode())
            for kind, model in bundle.files.items():
                archive.writestr(file_name(kind), model)
    return content.tell().to_bytes(4) + content.getvalue()


class Adb:
    """The device with that serial; by default the one in $ANDROID_SERIAL, or the only one."""

    def __init__(self, serial: str | None = None) -> None:
        self.serial = _choose(serial or os.environ.get("ANDROID_SERIAL") or None)
        self.name = f"adb:{self.serial}"
        # With no user named, pm asks them all, and fails on one that is closed to adb, such as Secure Folder.
        packages = self._shell("pm", "list", "packages", "--user", "0", PACKAGE)
        if f"package:{PACKAGE}" not in packages.split():
            raise InputError(f"The app is not installed on {self.serial}. {_GET_THE_APP}")

    def _run(self, *arguments: str) -> str:
        return _adb("-s", self.serial, *arguments)

    def _shell(self, *command: str) -> str:
        return self._run("shell", shlex.join(command))

    def _greeted(self, port: int) -> socket.socket:
        """adb accepts a connection whether or not the app listens yet, so the app speaks first."""
        deadline = time.monotonic() + _LAUNCH_S
        while time.monotonic() < deadline:
            with ExitStack() as closing, suppress(ConnectionResetError):
                link = closing.enter_context(socket.create_connection(("127.0.0.1", port), _COMMAND_S))
                if (greeting := link.recv(1)) == bytes([PROTOCOL]):
                    closing.pop_all()
                    return link
                if greeting:
                    raise self._other_release()
            time.sleep(0.1)
        raise InputError(f"The app on {self.serial} does not answer. Unlock the device, and try again.")

    def _other_release(self) -> InputError:
        return InputError(f"The app on {self.serial} is of another release. {_GET_THE_APP}")

    def _ask(
        self, activity: str, request: dict[str, object], bundle: Bundle | None = None, work_s: float = 0
    ) -> dict[str, Any]:
        name = f"mtmvis-{secrets.token_hex(16)}"
        started = self._shell("am", "start", "-W", "-n", f"{PACKAGE}/.{activity}", "--es", "socket", name)
        if "Status:" not in started:
            raise InputError(f"The app did not start on {self.serial}. {_GET_THE_APP}")
        port = int(self._run("forward", "tcp:0", f"localabstract:{name}"))
        try:
            with self._greeted(port) as link:
                link.settimeout(_COMMAND_S + work_s)
                link.sendall(_pack(request, bundle))
                with link.makefile("rb") as answer:
                    reply: dict[str, Any] = json.loads(answer.read(_MAX_REPLY_BYTES))
        except (OSError, json.JSONDecodeError, UnicodeError):
            raise InputError(
                f"The app on {self.serial} stopped before it answered. `adb logcat` may say why."
            ) from None
        finally:
            # A device that has gone took its forwards with it.
            if f" tcp:{port} " in _adb("forward", "--list"):
                self._run("forward", "--remove", f"tcp:{port}")
        if "error" in reply:
            raise InputError(f"On {self.serial}: {reply['error']}")
        return reply

    def hardware(self) -> str:
        found = dict(re.findall(r"^\[ro\.(.+?)\]: \[(.+)\]", self._shell("getprop"), re.MULTILINE))
        parts = (
            f"{found.get('product.manufacturer', '')} {found.get('product.model', '')}".strip(),
            found.get("soc.model") or found.get("board.platform"),
            f"Android {found.get('build.version.release', '')} {found.get('product.cpu.abi', '')}".strip(),
        )
        return ", ".join(filter(None, parts))

    def engines(self, bundle_folder: Folder) -> list[Format]:
        """The bundle's formats that the app has an engine for, fastest first."""
        files = Bundle.read(bundle_folder).files
        have = self._ask("BenchmarkActivity", {"command": "engines"})["engines"]
        if not (found := [kind for kind in have if kind in files]):
            raise InputError(
                f"The app on {self.serial} runs {' and '.join(have) or 'no format'}, and {bundle_folder} "
                f"has only {' and '.join(files)}. Export it in both formats."
            )
        return found

    def measure(
        self, bundle_folder: Folder, engine: Format, threads: int, runs: int, paced_windows: int
    ) -> Measurement:
        """Time a bundle in a process of its own. The app's own model stays as it is."""
        bundle = Bundle.read(bundle_folder)
        request = {"engine": engine, "threads": threads, "runs": runs, "paced_windows": paced_windows}
        work_s = 2 * runs * _SLOWEST_WINDOW_S + paced_windows * bundle.manifest.layout.window_s
        reply = self._ask("BenchmarkActivity", {"command": "measure", **request}, bundle, work_s)
        try:
            return TypeAdapter(Measurement).validate_python(reply | {"bundle": os.fspath(bundle_folder)})
        except ValidationError:
            raise self._other_release() from None

    def reverse(self, port: int) -> None:
        """Until it is unplugged, lead that port of the device's loopback to this machine's."""
        self._run("reverse", f"tcp:{port}", f"tcp:{port}")

    def install(self, bundle: Bundle, pairing: str | None = None, view: str | None = None) -> dict[str, Any]:
        """Make `bundle` the app's model, once it has passed its self-check there.

        `pairing` is a mtmvis://pair link. Returns the app's `engine`, `view` and `server`.
        """
        return self._ask("InstallActivity", {"command": "install", "pairing": pairing, "view": view}, bundle)
