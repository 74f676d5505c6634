"""The `browser` target: whichever phone scans the code. web/page/profile.js is the other end.

The page takes one job each time that it loads: it asks for `job`, fetches `bundle`, and posts `result`.
"""

import io
import json
import os
import queue
import secrets
import ssl
import tempfile
import threading
import zipfile
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import TypeAdapter, ValidationError
from typer import echo

from edge_mtmvis.browser import site, vendor
from edge_mtmvis.browser.invitation import CERTIFICATE_ADVICE, origin, page_link, qr_code, reachable_host
from edge_mtmvis.bundle.storage import MANIFEST, Bundle, file_name
from edge_mtmvis.choices import Format
from edge_mtmvis.disk.atomic import Folder
from edge_mtmvis.errors import InputError
from edge_mtmvis.profiling.probe import Measurement
from edge_mtmvis.wire.certificate import new_certificate

_SCAN_S = 600
_LOAD_S = 120
_SLOWEST_WINDOW_S = 0.25
_MAX_MESSAGE_BYTES = 4096


class _Server(ThreadingHTTPServer):
    """What the command and the page share. `job` is None while there is none, and once all are done."""

    request_queue_size = 64

    def __init__(self, address: tuple[str, int]) -> None:
        super().__init__(address, _Handler)
        self.token = secrets.token_urlsafe(24)
        self.hardware: str | None = None
        self.job: dict[str, int] | None = None
        self.bundle = b""
        self.finished = False
        self.news = threading.Condition()
        self.results: queue.Queue[dict[str, Any]] = queue.Queue()
        self.said_goodbye = threading.Event()

    def next_job(self) -> dict[str, int] | None:
        with self.news:
            self.news.wait_for(lambda: self.job or self.finished)
            return self.job


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 60

    def handle(self) -> None:
        with suppress(OSError):  # A browser hangs up on a certificate that it has yet to ask about.
            super().handle()

    def log_message(self, *_: object) -> None:
        pass

    def _send(self, answer: site.Answer) -> None:
        self.send_response(answer.status)
        for name, value in {**answer.headers, "Content-Length": str(len(answer.body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body)

    def _has_token(self) -> bool:
        offered = self.headers.get("Authorization", "").encode()
        return secrets.compare_digest(offered, f"Bearer {self.server.token}".encode())

    def do_GET(self) -> None:
        if self.path == "/bundle":
            allowed = site.Answer(200, {"Cache-Control": "no-store"}, self.server.bundle)
            self._send(allowed if self._has_token() else site.Answer(401, {}))
        else:
            name = "web/page/profile.html" if self.path == "/" else self.path[1:]
            asked = (self.headers.get(header, "") for header in ("Accept-Encoding", "If-None-Match"))
            self._send(site.answer(name, *asked))

    def _message(self) -> dict[str, Any] | None:
        with suppress(ValueError):
            size = int(self.headers.get("Content-Length", 0))
            if self._has_token() and 0 < size <= _MAX_MESSAGE_BYTES:
                return TypeAdapter(dict[str, Any]).validate_json(self.rfile.read(size))
        return None

    def do_POST(self) -> None:
        server, message = self.server, self._message()
        with server.news:
            if message and server.hardware is None:
                server.hardware = str(message.get("hardware"))
            # One table is one device's.
            welcome = message is not None and message.get("hardware") == server.hardware
            if message and welcome and self.path == "/result" and server.job:
                server.job = None
                server.results.put(message)
            server.news.notify_all()
        if not welcome:
            self._send(site.Answer(403, {}))
            return
        job = server.next_job()
        self._send(site.Answer(200, {"Content-Type": "application/json"}, json.dumps(job).encode()))
        if job is None:
            server.said_goodbye.set()


def _listen(host: str, port: int) -> _Server:
    """Always with TLS, without which a browser gives a page no cryptography and only a coarse clock."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.TemporaryDirectory() as scratch:
        (pem := Path(scratch, "tls.pem")).write_text(new_certificate(), encoding="ascii")
        context.load_cert_chain(pem)
    try:
        server = _Server((host, port))
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}") from None
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    return server


def _zipped(bundle: Bundle) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(MANIFEST, bundle.manifest.encode())
        archive.writestr(file_name("tflite"), bundle.files["tflite"])
    return content.getvalue()


class Browser:
    """`browser`, or `browser://HOST[:PORT]` to choose where this computer listens."""

    name = "browser"

    def __init__(self, target: str) -> None:
        try:
            address = urlsplit(target)
            port = address.port or 0
            if address.path not in ("browser", ""):
                raise ValueError
        except ValueError:
            raise InputError(f"Expected browser or browser://HOST:PORT; got {target!r}.") from None
        self._host = reachable_host(address.hostname)
        site.vendor_folder()
        self._server = _listen(address.hostname or self._host, port)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        server = self._server
        with server.news:
            server.job, server.finished = None, True
            server.news.notify_all()
        if server.hardware:
            server.said_goodbye.wait(2)
        server.shutdown()
        server.server_close()

    def hardware(self) -> str:
        """Shows the code, and waits for a device to open it."""
        server = self._server
        link = page_link(origin("https", self._host, server.server_port), server.token)
        echo(
            f"{qr_code(link)}\nScan this with the phone to time, or open {link}\n{CERTIFICATE_ADVICE}",
            err=True,
        )
        with server.news:
            if not server.news.wait_for(lambda: server.hardware, _SCAN_S):
                raise InputError(f"No browser opened the link within {_SCAN_S // 60} minutes.")
        return str(server.hardware)

    def engines(self, bundle_folder: Folder) -> list[Format]:
        if "tflite" not in Bundle.read(bundle_folder).files:
            raise InputError(
                f"A browser runs TFLite, and {bundle_folder} has no such file. Export it with one."
            )
        return ["tflite"]

    def measure(
        self, bundle_folder: Folder, engine: Format, threads: int, runs: int, paced_windows: int
    ) -> Measurement:
        bundle, server = Bundle.read(bundle_folder), self._server
        manifest = bundle.manifest
        with server.news:
            server.bundle, server.job = _zipped(bundle), {"runs": runs, "paced_windows": paced_windows}
            server.news.notify_all()
        work_s = 2 * runs * _SLOWEST_WINDOW_S + paced_windows * manifest.layout.window_s
        try:
            reply = server.results.get(timeout=_LOAD_S + work_s)
        except queue.Empty:
            raise InputError("The browser stopped before it answered. Keep its page in front.") from None
        if "error" in reply:
            raise InputError(f"In the browser: {reply['error']}")
        lock = json.loads((site.WEB / vendor.LOCK).read_bytes())
        known = {
            "bundle": os.fspath(bundle_folder),
            "engine": engine,
            "engine_version": f"LiteRT.js {lock['packages']['node_modules/@litertjs/core']['version']}",
            "precision": manifest.precision,
            "threads": threads,
            "size_bytes": len(bundle.files[engine]),
            "cpu_s_per_hour": None,
        }
        try:
            return TypeAdapter(Measurement).validate_python(reply | known)
        except ValidationError:
            raise InputError("The browser's answer is not a measurement. Reload its page.") from None
