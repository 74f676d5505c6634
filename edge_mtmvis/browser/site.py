"""The page's files as HTTP answers, for any server. Only the files that are listed here are ever read."""

import base64
import gzip
import hashlib
import json
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pooch

from edge_mtmvis.browser import vendor
from edge_mtmvis.disk.checksum import sha256

_PACKAGED = Path(__file__).with_name("web")
WEB = _PACKAGED if _PACKAGED.exists() else Path(__file__).parents[2] / "web"
"""A wheel has it inside this package, and a clone at its root."""
_VENDOR = "web/vendor/"
_MEDIA_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".mjs": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
    ".wasm": "application/wasm",
}
_IMPORT_MAP = json.dumps({"imports": {name: f"./{_VENDOR}{path}" for name, path in vendor.MODULES.items()}})
_IMPORT_MAP_DIGEST = base64.b64encode(hashlib.sha256(_IMPORT_MAP.encode()).digest()).decode()
_POLICY = (
    "default-src 'none'",
    f"script-src 'self' 'wasm-unsafe-eval' 'sha256-{_IMPORT_MAP_DIGEST}'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
)
_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "; ".join(_POLICY),
    "Referrer-Policy": "no-referrer",
    "Vary": "Accept-Encoding",
    "X-Content-Type-Options": "nosniff",
    # An isolated page also gets a clock that is fine enough to time a window.
    "Cross-Origin-Embedder-Policy": "require-corp",
    "Cross-Origin-Opener-Policy": "same-origin",
}
_FETCHING = threading.Lock()


@dataclass(frozen=True)
class Answer:
    status: int
    headers: dict[str, str]
    body: bytes = b""


def vendor_folder() -> Path:
    """Where the third-party files are: in the wheel, or else in the user's cache, after fetching them."""
    if (WEB / "vendor").exists():
        return WEB / "vendor"
    wanted = (WEB / vendor.LOCK).read_bytes() + " ".join(vendor.SERVED).encode()
    folder = Path(pooch.os_cache("edge-mtmvis"), f"browser-{sha256(wanted)[:16]}")
    with _FETCHING:
        if not folder.exists():
            vendor.fetch(WEB, folder)
    return folder


@cache
def _own_files() -> dict[str, Path]:
    files = [*WEB.glob("src/*"), *WEB.glob("page/*")]
    return {f"web/{path.parent.name}/{path.name}": path for path in files if path.suffix in _MEDIA_TYPES}


def _find(name: str) -> Path | None:
    if name.startswith(_VENDOR) and (inside := name.removeprefix(_VENDOR)) in vendor.SERVED:
        return vendor_folder() / inside
    return _own_files().get(name)


@cache
def _packed(path: Path) -> tuple[str, bytes]:
    """The file's entity tag, and the file in gzip."""
    content = path.read_bytes()
    if path.suffix == ".html":
        script = f'<script type="importmap">{_IMPORT_MAP}</script>'
        content = content.replace(b"<!-- import map -->", script.encode())
    return f'W/"{sha256(content)[:32]}"', gzip.compress(content, compresslevel=6)


def answer(name: str, accept_encoding: str = "", if_none_match: str = "") -> Answer:
    """The answer to a GET of a path such as `web/page/index.html`, with those headers."""
    if (path := _find(name)) is None:
        return Answer(404, {})
    tag, packed = _packed(path)
    headers = {**_HEADERS, "ETag": tag, "Content-Type": _MEDIA_TYPES[path.suffix]}
    if tag in if_none_match:
        return Answer(304, headers)
    if "gzip" in accept_encoding:
        return Answer(200, {**headers, "Content-Encoding": "gzip"}, packed)
    return Answer(200, headers, gzip.decompress(packed))
