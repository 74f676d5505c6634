"""The Python side of the page. web/check runs the page itself, in Chromium."""

import gzip
import json
import re
import socket
from types import SimpleNamespace

import psutil
import pytest
import urllib3
from typer.testing import CliRunner

import edge_mtmvis
from edge_mtmvis import InputError
from edge_mtmvis.browser import invitation, site, vendor
from edge_mtmvis.cli.app import app
from tests.conftest import ROOT

BUNDLE = ROOT / "export/vectors/bundle"


def pretend_interfaces(monkeypatch, down=(), **addresses):
    entries = {name: [SimpleNamespace(family=socket.AF_INET, address=a)] for name, a in addresses.items()}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: entries)
    monkeypatch.setattr(
        psutil, "net_if_stats", lambda: {n: SimpleNamespace(isup=n not in down) for n in entries}
    )


def test_the_link_names_the_network_that_a_phone_is_on(monkeypatch):
    others = {"lo": "127.0.0.1", "docker0": "172.17.0.1", "vmnet8": "192.168.56.1", "usb0": "169.254.3.4"}
    pretend_interfaces(monkeypatch, ["eth0"], eth0="192.168.0.2", wlan0="10.1.2.3", **others)
    assert invitation.reachable_host(None) == invitation.reachable_host("0.0.0.0") == "10.1.2.3"
    assert invitation.reachable_host("laptop.local") == "laptop.local"
    pretend_interfaces(monkeypatch, lo="127.0.0.1")
    with pytest.raises(InputError, match="no network"):
        invitation.reachable_host(None)


def test_serve_has_the_page_and_no_other_file(tmp_path):
    model, database = ROOT / "tests/stored/model-1", f"sqlite:///{tmp_path}/server.db"
    with edge_mtmvis.serve(model, port=0, database=database, workers=0) as address:
        page = urllib3.request("GET", address.url)
        assert b'<script type="importmap">' in page.data
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
        assert not re.search("unsafe-inline|'unsafe-eval|http", page.headers["Content-Security-Policy"])
        again = urllib3.request("GET", address.url, headers={"If-None-Match": page.headers["ETag"]})
        assert again.status == 304
        for name in ("package.json", "test/harness.js", "src/%2e%2e/check", "vendor/fflate/LICENSE"):
            assert urllib3.request("GET", f"{address.url}/web/{name}").status == 404


def test_every_package_that_the_page_imports_is_served():
    files = [*site.WEB.glob("src/*.js"), *site.WEB.glob("page/*.js")]
    source = "".join(path.read_text(encoding="utf-8") for path in files)
    assert set(re.findall(r'from "([^.][^"]*)"', source)) <= set(vendor.MODULES)
    for name in vendor.MODULES.values():
        packed = site.answer(f"web/vendor/{name}", "gzip, br")
        assert gzip.decompress(packed.body) == (site.vendor_folder() / name).read_bytes()


def test_without_npm_the_message_says_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"Install Node\.js, or a wheel"):
        vendor.fetch(site.WEB, tmp_path / "vendor")


def test_devices_add_prints_the_link_and_its_code_as_comments(tmp_path):
    words = ["devices", "add", "p1", "--server", "https://127.0.0.1:8000"]
    words += ["--database", f"sqlite:///{tmp_path}/server.db"]
    lines = CliRunner().invoke(app, words, catch_exceptions=False).stdout.splitlines()
    assert all(line.startswith(("# ", "export ")) for line in lines)
    assert sum("█" in line for line in lines) > 15
    device = json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)
    assert device["link"] == f"https://127.0.0.1:8000/#token={device['token']}"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "browser://127.0.0.1", "threads": 2}, "one thread"),
        ({"target": "browser://127.0.0.1", "engine": "onnx"}, "tflite only"),
        ({"target": "browser://127.0.0.1:port"}, "HOST:PORT"),
    ],
)
def test_profile_refuses_what_a_browser_cannot_do_before_it_shows_a_code(options, cause, capsys):
    with pytest.raises(InputError, match=cause):
        edge_mtmvis.profile(BUNDLE, **options)
    assert not capsys.readouterr().err
