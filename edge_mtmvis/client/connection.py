"""The fine-tuner's HTTP API, call by call."""

import io
import os
import re
import time
import zipfile
import zlib
from collections.abc import Collection
from typing import Any, TypeVar
from urllib.parse import quote, unquote, urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from pydantic import TypeAdapter, ValidationError

from edge_mtmvis.bundle.manifest import Manifest
from edge_mtmvis.bundle.storage import MANIFEST, Bundle, file_name
from edge_mtmvis.choices import Format, Precision
from edge_mtmvis.disk.checksum import sha256
from edge_mtmvis.errors import BundleError, InputError, RejectedError, ServerAwayError
from edge_mtmvis.wire.addresses import checked_fingerprint, checked_server, is_loopback
from edge_mtmvis.wire.messages import TOKEN, Change, Problem, Version, entity_tag
from edge_mtmvis.wire.stage import MEDIA_TYPE

TOKEN_VARIABLE = "EDGE_MTMVIS_TOKEN"
FINGERPRINT_VARIABLE = "EDGE_MTMVIS_FINGERPRINT"
DEFAULT_WAIT_S = 300.0
MAX_DOWNLOAD_BYTES = 64 << 20
_POLL_S = 20.0
_TRY_LATER = (408, 429)
Message = TypeVar("Message")
_CHANGE, _VERSIONS, _PROBLEM = TypeAdapter(Change), TypeAdapter(list[Version]), TypeAdapter(Problem)
_CHANGES = TypeAdapter(list[Change])


def _pool_for(server: str, fingerprint: str) -> urllib3.PoolManager:
    """It tunnels through $HTTPS_PROXY, unless the server is on loopback or in $NO_PROXY."""
    options: dict[str, Any] = {
        "timeout": urllib3.Timeout(connect=10, read=_POLL_S + 40),
        "retries": urllib3.Retry(
            total=1, redirect=False, status=0, other=0, respect_retry_after_header=False
        ),
    }
    if fingerprint:
        options |= {"assert_fingerprint": fingerprint, "cert_reqs": "CERT_NONE"}
    url, named = urlsplit(server), getproxies().get("https")
    if not named or is_loopback(url.hostname or "") or proxy_bypass(url.netloc):
        return urllib3.PoolManager(**options)
    try:
        proxy = urllib3.util.parse_url(named if "://" in named else f"http://{named}")
        login = urllib3.make_headers(proxy_basic_auth=unquote(proxy.auth)) if proxy.auth else None
        return urllib3.ProxyManager(proxy._replace(auth=None).url, proxy_headers=login, **options)
    except ValueError:
        raise InputError("HTTPS_PROXY must be a URL such as http://proxy.example.org:3128.") from None


class Client:
    """One device's calls. The token says whose model they are about.

    With a `fingerprint`, the server must have exactly that certificate; without one, a public one.
    Redirects are not followed.
    """

    def __init__(self, server: str, token: str | None = None, fingerprint: str | None = None) -> None:
        self.server = checked_server(server)
        self.token = (token or os.environ.get(TOKEN_VARIABLE, "")).strip()
        if not (match := TOKEN.fullmatch(self.token)):
            raise InputError(
                f"{'The token is not valid' if self.token else 'There is no token'}. "
                f"Put the one that `edge-mtmvis devices add` printed in {TOKEN_VARIABLE}."
            )
        self.person = match["person"]
        given = fingerprint or os.environ.get(FINGERPRINT_VARIABLE, "")
        self.fingerprint = checked_fingerprint(given) if given.strip() else ""
        self._pool = _pool_for(self.server, self.fingerprint)

    def _request(
        self, method: str, path: str, body: bytes | None = None, tag: str | None = None, **query: object
    ) -> tuple[int, bytes]:
        headers = {"Authorization": f"Bearer {self.token}"}
        headers |= {"Content-Type": MEDIA_TYPE} if body is not None else {}
        headers |= {"If-None-Match": tag} if tag else {}
        url = f"{self.server}/v1/{path}?{urlencode(query)}".rstrip("?")
        try:
            with self._pool.urlopen(
                method, url, body=body, headers=headers, redirect=False, preload_content=False
            ) as response:
                status, content = response.status, response.read(MAX_DOWNLOAD_BYTES)
                if response.read(1):
                    raise InputError(f"{self.server} sent more than {MAX_DOWNLOAD_BYTES >> 20} MiB.")
        except urllib3.exceptions.HTTPError as error:
            cause = getattr(error, "reason", error)
            if re.search("Fingerprints did not match|CERTIFICATE_VERIFY_FAILED", str(cause)):
                raise InputError(
                    f"The certificate of {self.server} is not trusted, so nothing was sent. Put the "
                    f"fingerprint that `serve` prints in {FINGERPRINT_VARIABLE}, or pass --fingerprint."
                ) from None
            raise ServerAwayError(f"{self.server} cannot be reached: {cause.__cause__ or cause}") from None
        if status < 300 or status == 304:
            return status, content
        try:
            detail = _PROBLEM.validate_json(content).detail
        except ValidationError:
            # Not the fine-tuner's own word, so no stage is given up for it.
            raise ServerAwayError(f"{self.server} answered with status {status}.") from None
        if status >= 500 or status in _TRY_LATER:
            raise ServerAwayError(f"{self.server} is busy: {detail}")
        raise RejectedError(status, detail)

    def _call(self, reply: TypeAdapter[Message], method: str, path: str, **options: Any) -> Message:
        try:
            return reply.validate_json(self._request(method, path, **options)[1])
        except ValidationError:
            raise ServerAwayError(f"{self.server} does not answer as an edge-mtmvis server.") from None

    def send(self, stage_id: str, body: bytes, force: bool = False) -> Change:
        """Hand over a stage. Sending the same id again changes nothing."""
        query = {"force": "true"} if force else {}
        return self._call(_CHANGE, "PUT", f"stages/{quote(stage_id, safe='')}", body=body, **query)

    def change(self, change_id: str, wait_s: float = 0) -> Change:
        """Its state, after waiting up to `wait_s` for it to leave the queue. The server may restart."""
        deadline, path = time.monotonic() + wait_s, f"changes/{quote(change_id, safe='')}"
        while True:
            left = min(max(deadline - time.monotonic(), 0), _POLL_S)
            try:
                change = self._call(_CHANGE, "GET", path, wait_s=round(left, 2))
                if change.state != "queued" or not left:
                    return change
            except ServerAwayError:
                if not left:
                    raise
                time.sleep(min(left, 1))

    def unlearned(self) -> list[Change]:
        """The stages that were refused or failed, and can still be forced."""
        return self._call(_CHANGES, "GET", "stages")

    def force(self, stage_id: str) -> Change:
        """Queue a refused stage again, to be learned whatever it looks like; or retry one that failed."""
        return self._call(_CHANGE, "POST", f"stages/{quote(stage_id, safe='')}/force")

    def forget(self, activity: str) -> Change:
        """Versions that have the activity are erased 15 minutes later. Until then, `rollback` undoes this."""
        return self._call(_CHANGE, "DELETE", "activities", label=activity)

    def versions(self) -> list[Version]:
        """Those that are kept, newest first."""
        return self._call(_VERSIONS, "GET", "versions")

    def rollback(self, version: int) -> Change:
        """Publish an earlier version as the next one. Version 0 is the model for newcomers."""
        return self._call(_CHANGE, "POST", f"versions/{int(version)}/restore")

    def move(self, force: bool = False) -> Change:
        """Move to the model that is served now. If that would lose what they taught, it needs `force`."""
        return self._call(_CHANGE, "POST", "person/move", **({"force": "true"} if force else {}))

    def delete_person(self) -> bool:
        """Remove this person's models, stages and devices from the server.

        False if a backup is under way there, so that the bytes are erased only when it has ended.
        """
        return self._request("DELETE", "person")[0] == 204

    def download(
        self, formats: Collection[Format], have: Bundle | None = None, precision: Precision = "fp32"
    ) -> Bundle | None:
        """The person's bundle with its checksums checked, or None if `have` is that bundle."""
        tag = entity_tag(have.manifest.checksum, have.files) if have else None
        status, content = self._request(
            "GET", "bundle", tag=tag, formats=",".join(formats), precision=precision
        )
        if status == 304:
            return None
        name = f"The bundle from {self.server}"
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_DOWNLOAD_BYTES:
                    raise BundleError(f"{name} unpacks to more than {MAX_DOWNLOAD_BYTES >> 20} MiB.")
                manifest = Manifest.decode(archive.read(MANIFEST), name)
                files = {kind: archive.read(file_name(kind)) for kind in formats}
            if any(sha256(file) != manifest.model_files[kind].sha256 for kind, file in files.items()):
                raise BundleError(f"{name} is damaged: a checksum does not match. Pull it again.")
            if manifest.precision != precision:
                raise BundleError(f"{name} is {manifest.precision}, not {precision}. Upgrade the server.")
        except BundleError:
            raise
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, RuntimeError) as error:
            raise BundleError(f"{name} is damaged: {error}. Pull it again.") from None
        return Bundle(manifest, files)
