"""`profile` on this machine, and through the real ssh client to an sshd of the test's own."""

import getpass
import importlib.util
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import venv
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edge_mtmvis
from edge_mtmvis import InputError
from edge_mtmvis.profiling.budgets import Budget
from edge_mtmvis.profiling.probe import Measurement
from edge_mtmvis.profiling.timing import Latency, time_paced
from tests import motion
from tests.conftest import ROOT, cli
from tests.fake_android import AdbServer, FakeDevice
from tests.test_adb import App

BUNDLE = ROOT / "export/vectors/bundle"
QUICK = {"runs": 20, "paced_windows": 0}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


PYDANTIC = ("pydantic", "pydantic_core", "annotated_types", "typing_extensions", "typing_inspection")


def test_one_table_has_every_bundle_and_thread_count_and_a_budget_fails_the_command(tmp_path):
    other = shutil.copytree(BUNDLE, tmp_path / "other", ignore=shutil.ignore_patterns("*.onnx"))
    options = "--runs=20", "--paced-windows=0", "--max-p95=10s"
    done = cli("profile", BUNDLE, other, *options, "--engine=tflite", "--threads=1,2", "--max-size=1kB")
    title, header, *rows = done.stdout.splitlines()
    assert f"{os.cpu_count()} cores" in title
    assert "paced" not in header
    assert [(row.split()[0], row.split()[4]) for row in rows] == [
        (str(bundle), threads) for bundle in (BUNDLE, other) for threads in "12"
    ]
    assert (done.returncode, done.stderr.count("--max-size is 1,000 bytes")) == (1, 4)
    done = cli("profile", other, *options, "--max-size=1MB", "--json")
    assert (done.returncode, json.loads(done.stdout)["over_budget"]) == (0, [])


def test_each_paced_hop_waits_its_turn_and_gives_one_label(monkeypatch):
    recognizer, waits, answered = edge_mtmvis.Recognizer.load(BUNDLE), [], []
    stream = recognizer.stream()
    push = stream.push
    stream.push = lambda *readings: answered.extend(len(waits) for _ in push(*readings))
    recognizer.stream = lambda: stream
    monkeypatch.setattr(time, "sleep", waits.append)
    monkeypatch.setattr(time, "monotonic", lambda: sum(waits))
    monkeypatch.setattr(time, "process_time", lambda: 7 + 0.001 * len(waits))
    assert time_paced(recognizer, 3)[1] == 2.88  # An hour has 2,880 hops.
    assert waits == [1.25] * 3
    assert [after for after in answered if after] == [1, 2, 3]


@given(st.integers(1, 10**7))
def test_a_budget_is_the_same_in_any_unit(number):
    assert Budget.of(f"{number / 1000} ms", f"{number / 1e6}MB") == Budget(number, number)
    assert Budget.of(number, str(number)) == Budget(number, number)


def test_the_paced_p95_counts_once_there_are_enough_windows():
    quick, slow = Latency(1, 100, 900), Latency(1, 200, 900)
    measured = Measurement("b", "onnx", "", "fp32", 1, 1024, 0, 0, quick, quick, slow, 0)
    assert not list(Budget.of(100, "1KiB").breaches(measured, paced_windows=19))
    assert ["real pace" in text for text in Budget.of(100, None).breaches(measured, 20)] == [True]
    assert len(list(Budget.of(99.9, 1023).breaches(measured, 20))) == 3


def test_bad_options_are_refused_before_anything_is_measured(tmp_path, flags):
    alone = shutil.copytree(BUNDLE, tmp_path / "alone", ignore=shutil.ignore_patterns("*.onnx"))
    cases = [
        ("The targets are", {"target": "pi"}),
        ("An ssh target is", {"target": "ssh://"}),
        ("An ssh target is", {"target": "ssh://127.0.0.1:port"}),
        ("--threads", {"threads": [1, 0]}),
        ("--paced-windows", {"paced_windows": -1}),
        ("--max-p95", {"max_p95": "nan"}),
        ("--max-size", {"max_size": "5 ms"}),
        ("The formats are", {"engine": "torch"}),
        ("with tflite only", {"engine": "onnx"}),
        (
            "no window labelled",
            {"data": motion.write(tmp_path / "data.csv", motion.rows(["brushing"], seconds=5))},
        ),
    ]
    for cause, options in cases:
        with pytest.raises(InputError, match=cause):
            edge_mtmvis.profile(alone, **options)


def test_an_android_device_is_a_target(tmp_path, monkeypatch):
    with AdbServer(tmp_path) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        with pytest.raises(InputError, match="adb sees no device"):
            edge_mtmvis.profile(BUNDLE, target="adb")
        with server.plugged(FakeDevice(App())) as device:
            done = cli("profile", BUNDLE, f"--target=adb:{device.serial}", "--threads=2", "--max-p95=90us")
    assert device.app.request["threads"] == 2
    assert done.stdout.startswith(f"adb:{device.serial}: Acme Glasses 2")
    assert (done.returncode, "takes 90.5 µs" in done.stderr) == (1, True)


def python_with(folder, *packages):
    """An environment that has those packages and no others."""
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    for package in packages:
        spec = importlib.util.find_spec(package)
        source = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
        for part in (source, *source.parent.glob(f"{package}.libs")):
            (site / part.name).symlink_to(part)
    return folder / "bin/python"


class Remote:
    """An sshd with a home of its own, and an `ssh` that reads only its configuration."""

    def __init__(self, folder):
        self.folder, self.home = folder, folder / "home"
        self.home.mkdir()
        for key in ("host", "user", "stranger"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"ssh://{getpass.getuser()}@127.0.0.1:{port}"
        (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
        settings = {
            "ListenAddress": f"127.0.0.1:{port}",
            "HostKey": folder / "host",
            "AuthorizedKeysFile": folder / "user.pub",
            "AuthenticationMethods": "publickey",
            "StrictModes": "no",
            "PermitUserRC": "no",
            "PidFile": "none",
            "SetEnv": f"HOME={self.home} TMPDIR={self.home}",
            "ForceCommand": 'cd; echo Welcome; eval "$SSH_ORIGINAL_COMMAND"',
        }
        (folder / "config").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
        if os.geteuid() == 0:  # Root's sshd needs it, and only the system's service would make it.
            Path("/run/sshd").mkdir(exist_ok=True)
        sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
        self.server = subprocess.Popen([sshd, "-D", "-f", folder / "config", "-E", folder / "log"])
        wait_until(lambda: (folder / "log").exists() and "listening" in (folder / "log").read_text())
        self._ssh = shutil.which("ssh")

    def log_in_with(self, key="user", known="known"):
        options = f"-oIdentitiesOnly=yes -oIdentityAgent=none -oUserKnownHostsFile={self.folder / known}"
        script = f'#!/bin/sh\nexec {self._ssh} -F none -i {self.folder / key} {options} "$@"\n'
        (self.folder / "ssh").write_text(script)
        (self.folder / "ssh").chmod(0o755)

    def stop(self):
        self.server.terminate()
        self.server.wait()


@pytest.fixture
def remote(tmp_path, monkeypatch):
    remote = Remote(tmp_path)
    remote.log_in_with()
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    yield remote
    remote.stop()


def test_ssh_needs_only_pydantic_and_an_engine_and_leaves_nothing(remote):
    python_with(remote.home / "my env", "numpy", "onnxruntime", *PYDANTIC)
    before = set(remote.home.rglob("*"))
    report = edge_mtmvis.profile(BUNDLE, target=f"{remote.url}/~/my env/bin/python", runs=20, paced_windows=1)
    assert set(remote.home.rglob("*")) == before
    assert f"{os.cpu_count()} cores" in report.hardware
    (found,) = report.results
    assert (found.bundle, found.engine, found.precision) == (str(BUNDLE), "onnx", "int8")
    assert found.size_bytes == (BUNDLE / "model.onnx").stat().st_size
    assert min(found.paced.p50_us, found.cpu_s_per_hour, found.memory_mb) > 0
    assert "Accepted publickey" in (remote.folder / "log").read_text()


def test_a_lost_connection_ends_the_remote_run_and_leaves_nothing(remote):
    options = f"--target={remote.url}{sys.executable}", "--engine=tflite", "--paced-windows=100"
    command = [sys.executable, "-m", "edge_mtmvis", "profile", BUNDLE, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as running:
        wait_until(lambda: list(remote.home.glob("*/model.tflite")))
        (client,) = psutil.Process(running.pid).children()
        client.kill()
        assert "Traceback" not in running.communicate()[1]
    assert running.returncode == 2
    wait_until(lambda: not list(remote.home.iterdir()))


def test_each_ssh_failure_names_its_cause(remote):
    def refusal(python=""):
        with pytest.raises(InputError) as caught:
            edge_mtmvis.profile(BUNDLE, target=f"{remote.url}{python}", **QUICK)
        return str(caught.value)

    assert "No engine for onnx or tflite" in refusal(python_with(remote.folder / "env", "numpy", *PYDANTIC))
    assert "name its Python" in refusal(f"/absent;mkdir {remote.home}/injected")
    assert not list(remote.home.iterdir())
    remote.log_in_with(key="stranger")
    assert "ssh-copy-id" in refusal()
    remote.log_in_with(known="nothing")
    assert "check the host's key" in refusal()
    remote.stop()
    assert "Connection refused" in refusal()
