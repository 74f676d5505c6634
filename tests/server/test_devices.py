"""The device's side: the commands, the outbox, TLS, and servers that are away or wrong."""

import base64
import hashlib
import json
import select
import shutil
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest

import edge_mtmvis
from edge_mtmvis import BundleError, Client, InputError, Recognizer, ServerAwayError, StageRefusedError
from edge_mtmvis.server import published
from edge_mtmvis.server.database import opened
from edge_mtmvis.server.intake import MAX_QUEUED
from edge_mtmvis.wire.certificate import new_certificate
from tests import motion
from tests.conftest import cli
from tests.server.conftest import BOTH, BUNDLE, MODEL
from tests.server.harness import Service, free_port

TOKEN = f"{'0' * 16}.{'a' * 43}"


@pytest.fixture
def own(tmp_path):
    return shutil.copytree(BUNDLE, tmp_path / "bundle")


@pytest.fixture
def brushing(tmp_path):
    return motion.write(tmp_path / "brushing.csv", motion.rows(["brushing"], [9]))


def test_the_commands(service, own, brushing, monkeypatch):
    def run(*arguments):
        with monkeypatch.context() as traced:
            traced.setenv("PYTHONPROFILEIMPORTTIME", "1")
            done = cli(*arguments, "--json")
        assert done.returncode == 0, done.stderr
        assert " typer\n" in done.stderr
        assert " torch\n" not in done.stderr
        return json.loads(done.stdout)

    device = run("devices", "add", "typist", "--database", service.database)
    monkeypatch.setenv("EDGE_MTMVIS_TOKEN", device["token"])
    monkeypatch.setenv("EDGE_MTMVIS_DATABASE", service.database)
    assert run("upload", own, brushing, "--server", service.url, "--wait")["stages"][0]["version"] == 1
    assert "brushing" in run("pull", "--server", service.url, "--out", own)["activities"]
    assert run("remote", "forget", "brushing", "--server", service.url)["version"] == 2
    cli("devices", "revoke", device["id"])
    refused = cli("pull", "--server", service.url, "--out", own)
    assert (refused.returncode, "revoked" in refused.stderr, refused.stderr.count("\n")) == (2, True, 1)
    assert [d.revoked for d in edge_mtmvis.list_devices() if d.subject == "typist"] == [True]


def test_stages_wait_on_disk_for_their_own_person_and_go_in_order(service, client, newcomer, own, brushing):
    away = {"server": f"http://127.0.0.1:{free_port()}", "token": client.token}
    walking = motion.write(own.parent / "walking.csv", motion.rows(["walking"], [9]))
    for data in (brushing, walking, brushing):
        report = edge_mtmvis.upload(own, data, **away)
    assert [change.state for change in report.stages] == ["waiting"] * 2
    with pytest.raises(ServerAwayError, match="waits on disk"):
        edge_mtmvis.upload(own, wait=True, **away)
    assert edge_mtmvis.upload(own, server=service.url, token=newcomer().token).stages == []
    here = {"server": service.url, "token": client.token}
    assert edge_mtmvis.pull(own, **here).waiting == 2
    lost_answer = shutil.copytree(own / "outbox", own.parent / "copy")
    sent = edge_mtmvis.upload(own, wait=True, **here).stages
    assert [(change.version, change.new_activities) for change in sent] == [(1, ["brushing"]), (2, [])]
    assert edge_mtmvis.upload(own, outbox=lost_answer, **here).stages == sent
    assert not list(own.rglob("*.stage"))
    swapped = motion.rows(["walking"], [9], start_s=50, labels={"walking": "brushing"})
    with pytest.raises(StageRefusedError, match="look like 'walking'"):
        edge_mtmvis.upload(own, motion.write(walking, swapped), wait=True, **here)


def test_a_stage_that_is_never_accepted_holds_up_no_other(service, client, own, brushing):
    (own / "outbox" / client.person).mkdir(parents=True)
    (own / "outbox" / client.person / "0.stage").write_bytes(b"MTMS")
    with pytest.raises(InputError, match=r"truncated.*kept in"):
        edge_mtmvis.upload(own, brushing, server=service.url, token=client.token, wait=True)
    assert ([p.name for p in own.glob("outbox/*/*")], len(client.versions())) == (["0.rejected"], 1)


def test_a_running_stream_switches_to_a_pulled_bundle(service, client, own, brushing):
    recognizer = Recognizer.load(own)
    stream, time_s = recognizer.stream(["watch"]), np.arange(400) / 20
    xyz = motion.motion("brushing", time_s, motion.STREAMS[2], 9)
    before = stream.push("acc", time_s[:210], xyz[:210])
    edge_mtmvis.upload(own, brushing, server=service.url, token=client.token, wait=True)
    assert [edge_mtmvis.pull(own, server=service.url, token=client.token).changed for _ in "12"] == [
        True,
        False,
    ]
    recognizer.switch(own)
    after = stream.push("acc", time_s[210:], xyz[210:])
    assert [p.start_s for p in before + after] == [1.25 * n for n in range(15)]
    assert ("brushing" in {p.best for p in before}, {p.best for p in after}) == (False, {"brushing"})


def test_a_damaged_download_or_a_redirect_leaves_the_bundle(service, client, own):
    with opened(service.database) as engine, engine.connect() as connection:
        content = published.archive(connection, client.person, BOTH, "fp32").content
    flipped = content[:9000] + bytes([content[9000] ^ 1]) + content[9001:]
    answers = [(200, content[:-500]), (200, flipped), (200, b"<html>"), (307, b"")]

    class Wrong(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = answers.pop(0)
            self.send_response(status)
            self.send_header("Location", service.url + self.path)
            self.end_headers()
            self.wfile.write(body)

    before = {path.name: path.read_bytes() for path in own.iterdir()}
    with HTTPServer(("127.0.0.1", 0), Wrong) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for error in (BundleError, BundleError, BundleError, ServerAwayError):
            with pytest.raises(error):
                edge_mtmvis.pull(own, server=f"http://127.0.0.1:{server.server_port}", token=client.token)
        server.shutdown()
    assert {path.name: path.read_bytes() for path in own.iterdir()} == before


@pytest.mark.parametrize(
    "host", ["example.invalid", "127.0.0.1.example.invalid", "127.0.0.1@example.invalid"]
)
def test_plain_http_goes_to_loopback_only(host):
    with pytest.raises(InputError, match=r"loopback only|must be a URL"):
        Client(f"http://{host}:8000", TOKEN)


def test_off_loopback_it_speaks_tls_with_the_paired_certificate(tmp_path):
    database = f"sqlite:///{tmp_path}/server.db"
    device = edge_mtmvis.add_device("paired first", database=database)
    assert (tmp_path / "server.db").stat().st_mode & 0o077 == 0
    with Service(MODEL, database, "--host", "0.0.0.0", "--workers", 0) as service:
        assert (service.url[:6], service.fingerprint) == ("https:", device.fingerprint)
        url = service.url.replace("0.0.0.0", "127.0.0.1")
        assert Client(url, device.token, device.fingerprint).versions() == []
        for wrong in (None, "0" * 64):
            with pytest.raises(InputError, match="not trusted"):
                Client(url, device.token, wrong).versions()
        with pytest.raises(ServerAwayError):
            Client(url.replace("https", "http"), device.token).versions()


def test_a_users_certificate_and_a_full_queue(tmp_path, stage):
    database, ours, other = f"sqlite:///{tmp_path}/server.db", tmp_path / "ours.pem", tmp_path / "other.pem"
    chain, _, key = new_certificate().partition("-----BEGIN PRIVATE")
    ours.write_text(chain)
    other.write_text(new_certificate())
    (tmp_path / "key.pem").write_text(f"-----BEGIN PRIVATE{key}")
    options = {"port": 0, "database": database, "workers": 0, "certificate": ours}
    with (
        pytest.raises(InputError, match="another certificate's"),
        edge_mtmvis.serve(MODEL, key=other, **options),
    ):
        pass
    with edge_mtmvis.serve(MODEL, key=tmp_path / "key.pem", **options) as address:
        device = edge_mtmvis.add_device("one", database=database)
        assert device.fingerprint == hashlib.sha256(ssl.PEM_cert_to_DER_cert(chain)).hexdigest()
        client, body = (
            Client(address.url, device.token, device.fingerprint),
            stage("walking", seconds=5).encode(),
        )
        assert {client.send(str(number), body).state for number in range(MAX_QUEUED)} == {"queued"}
        with pytest.raises(ServerAwayError, match="100 changes in the queue"):
            client.send("one-too-many", body)
        assert client.send("0", body).state == "queued"


def test_behind_a_proxy_a_pairing_pins_only_what_the_device_will_see(local, tmp_path):
    def pinned(database, server="https://example.org", **options):
        device = edge_mtmvis.add_device("one", database=database, server=server, **options)
        assert parse_qs(urlsplit(device.pairing).query).get("fingerprint", [None]) == [device.fingerprint]
        return device.fingerprint

    assert pinned(local.database) is None
    assert pinned(local.database, fingerprint=":".join(["AB"] * 32)) == "ab" * 32
    local.serve(MODEL, tls=True)
    assert len(pinned(local.database)) == 64
    assert pinned(local.database, fingerprint="none") is None
    unused = f"sqlite:///{tmp_path}/unused.db"
    assert len(pinned(unused, "https://192.0.2.1:8000")) == 64
    with pytest.raises(InputError, match="has not run yet"):
        pinned(unused)


def test_the_client_tunnels_through_https_proxy(local, monkeypatch):
    local.serve(MODEL, tls=True)
    device, asked = edge_mtmvis.add_device("one", database=local.database), []

    class Tunnel(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            asked.append((self.path, self.headers["Proxy-Authorization"]))
            with socket.create_connection(("127.0.0.1", urlsplit(local.url).port)) as server:
                self.send_response(200)
                self.end_headers()
                other_end = {server: self.connection, self.connection: server}
                while data := (source := select.select(list(other_end), [], [])[0][0]).recv(1 << 16):
                    other_end[source].sendall(data)

    with ThreadingHTTPServer(("127.0.0.1", 0), Tunnel) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        for name in ("https_proxy", "no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:p%40ss@127.0.0.1:{proxy.server_port}")
        assert Client(local.url, device.token, device.fingerprint).versions() == []
        assert asked == [], "Loopback is reached directly."
        assert Client("https://tuner.invalid", device.token, device.fingerprint).versions() == []
        assert asked == [("tuner.invalid:443", f"Basic {base64.b64encode(b'me:p@ss').decode()}")]
        with pytest.raises(InputError, match="not trusted"):
            Client("https://tuner.invalid", device.token, "0" * 64).versions()
        proxy.shutdown()
