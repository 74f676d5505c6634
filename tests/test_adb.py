"""The real adb client against a fake device. android_demo/check puts the real app behind that device."""

import io
import json
import shutil
import zipfile

import pytest

from edge_mtmvis.errors import InputError
from edge_mtmvis.profiling.adb import PACKAGE, Adb
from tests.conftest import ROOT, cli
from tests.fake_android import AdbServer, FakeDevice

BUNDLE = ROOT / "export/vectors/bundle"
TOKEN = "0123456789abcdef." + "s3cret-_" * 5 + "end"
LATENCY = {"p50_us": 80.0, "p95_us": 90.5, "p99_us": 120.0}
REPLIES = {
    "engines": {"engines": ["onnx"]},
    "install": {"engine": "onnx", "view": "watch", "server": None},
    "measure": {
        "engine": "onnx",
        "engine_version": "onnxruntime 1.32.0",
        "precision": "int8",
        "threads": 2,
        "size_bytes": 40183,
        "load_ms": 51.5,
        "memory_mb": 90,
        "engine_alone": LATENCY,
        "readings_to_label": LATENCY,
        "paced": None,
        "cpu_s_per_hour": None,
    },
}


class App:
    """Keeps the last request, and answers with `reply` if there is one."""

    reply = None

    def __call__(self, activity, message):
        with zipfile.ZipFile(io.BytesIO(message[4:])) as archive:
            self.files = {name: archive.read(name) for name in archive.namelist()}
        self.activity, self.request = activity, json.loads(self.files.pop("request.json"))
        return json.dumps(REPLIES[self.request["command"]]).encode() if self.reply is None else self.reply


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with AdbServer(tmp_path_factory.mktemp("adb")) as server:
        yield server


@pytest.fixture(autouse=True)
def server(running, monkeypatch):
    for name, value in {**running.environment, "EDGE_MTMVIS_TOKEN": TOKEN}.items():
        monkeypatch.setenv(name, value)
    return running


@pytest.fixture
def device(server):
    with server.plugged(FakeDevice(App())) as plugged:
        yield plugged


def test_a_bundle_is_measured_on_the_device(server, device):
    adb = Adb(None)
    assert adb.name == f"adb:{device.serial}"
    assert adb.hardware() == "Acme Glasses 2, sdm710, Android 8.1.0 arm64-v8a"
    assert adb.engines(BUNDLE) == ["onnx"]
    found = adb.measure(BUNDLE, "onnx", 2, 300, 4)
    assert (found.bundle, found.load_ms, found.engine_alone.p95_us) == (str(BUNDLE), 51.5, 90.5)
    assert device.app.activity == f"{PACKAGE}.BenchmarkActivity"
    asked = {"engine": "onnx", "threads": 2, "runs": 300, "paced_windows": 4}
    assert device.app.request == {"command": "measure", **asked}
    assert device.app.files["model.onnx"] == (BUNDLE / "model.onnx").read_bytes()
    assert not server.run("forward", "--list").strip()


def test_install_sends_the_token_over_the_socket_alone(device):
    done = cli("install", BUNDLE, "--server", "http://127.0.0.1:8123", "--view", "Watch", "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["reversed_port"] == 8123
    link = f"mtmvis://pair?server=http%3A%2F%2F127.0.0.1%3A8123&token={TOKEN}&fingerprint="
    assert device.app.request == {"command": "install", "pairing": link, "view": "watch"}
    assert set(device.app.files) == {"manifest.json", "model.onnx", "model.tflite"}
    assert "reverse:forward:tcp:8123;tcp:8123" in device.services
    assert "s3cret" not in "".join(device.services) + done.stdout + done.stderr


def test_install_without_a_server_leaves_the_pairing(device):
    done = cli("install", BUNDLE, "--target", f"adb:{device.serial}")
    assert "as the view watch" in done.stdout
    assert device.app.request["pairing"] is None
    assert not any(service.startswith("reverse") for service in device.services)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "usb"], "adb or adb:SERIAL"),
        (["--view", "ankle"], "views are phone, watch"),
        (["--server", "ftp://127.0.0.1"], "must be a URL"),
    ],
)
def test_bad_options_reach_no_device(device, arguments, message):
    done = cli("install", BUNDLE, *arguments)
    assert (done.returncode, device.services) == (2, [])
    assert message in done.stderr


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (b'{"error": "model.onnx fails its self-check."}', "fails its self-check"),
        (b"", "stopped before it answered"),
        (b'{"engine": "onnx"}', "another release"),
    ],
)
def test_the_apps_failures_are_named(server, device, reply, message):
    device.app.reply = reply
    with pytest.raises(InputError, match=message):
        Adb(None).measure(BUNDLE, "onnx", 1, 10, 0)
    assert not server.run("forward", "--list").strip()


def test_an_app_of_another_release_gets_no_request(device):
    device.protocol += 1
    with pytest.raises(InputError, match="another release"):
        Adb(None).engines(BUNDLE)
    assert not hasattr(device.app, "request")


def test_a_format_that_the_app_lacks(device, tmp_path):
    folder = shutil.copytree(BUNDLE, tmp_path / "bundle", ignore=shutil.ignore_patterns("*.onnx"))
    with pytest.raises(InputError, match=r"runs onnx, and .* has only tflite"):
        Adb(None).engines(folder)


def test_no_adb(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="adb is not on the PATH"):
        Adb(None)


def test_no_device():
    with pytest.raises(InputError, match="sees no device"):
        Adb(None)


def test_several_devices(server, device, monkeypatch):
    with server.plugged(FakeDevice(App())) as other:
        with pytest.raises(InputError, match=r"several devices.*target='adb:SERIAL'"):
            Adb(None)
        with pytest.raises(InputError, match="no device absent; it sees"):
            Adb("absent")
        monkeypatch.setenv("ANDROID_SERIAL", other.serial)
        assert (Adb(None).serial, Adb(device.serial).serial) == (other.serial, device.serial)


@pytest.mark.parametrize(
    ("app", "authorised", "message"), [(App(), False, "USB debugging prompt"), (None, True, "not installed")]
)
def test_a_device_that_is_not_ready(server, app, authorised, message):
    with server.plugged(FakeDevice(app, authorised)), pytest.raises(InputError, match=message):
        Adb(None)
