"""The fine-tuner's HTTP API, call by call."""

import io
import os
import re
import time
import zipfile
import zlib
from collections.abc import Collection
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import urllib3
from pydantic import TypeAdapter, ValidationError

from edge_mtmvis.bundle.manifest import Manifest
from edge_mtmvis.bundle.storage import MANIFEST, Bundle, file_name
from edge_mtmvis.choices import Format
from edge_mtmvis.disk.checksum import sha256
from edge_mtmvis.errors import BundleError, InputError, RejectedError, ServerAwayError
from edge_mtmvis.wire.addresses import checked_server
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
        self.fingerprint = given.strip().replace(":", "").lower()
        if self.fingerprint and not re.fullmatch("[0-9a-f]{64}", self.fingerprint):
            raise InputError("The fingerprint must be the certificate's SHA-256, in 64 hexadecimal digits.")
        pin: dict[str, Any] = {"assert_fingerprint": self.fingerprint, "cert_reqs": "CERT_NONE"}
        self._pool = urllib3.PoolManager(
            timeout=urllib3.Timeout(connect=10, read=_POLL_S + 40),
            retries=urllib3.Retry(
                total=1, redirect=False, status=0, other=0, respect_retry_after_header=False
            ),
            **(pin if self.fingerprint else {}),
        )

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

    def force(self, stage_id: str) -> Change:
        """Queue a refused stage again, to be learned whatever it looks like."""
        return self._call(_CHANGE, "POST", f"stages/{quote(stage_id, safe='')}/force")

    def forget(self, activity: str) -> Change:
        return self._call(_CHANGE, "DELETE", "activities", label=activity)

    def versions(self) -> list[Version]:
        """Those that are kept, newest first."""
        return self._call(_VERSIONS, "GET", "versions")

    def rollback(self, version: int) -> Change:
        """Publish an earlier version as the next one. Version 0 is the model for newcomers."""
        return self._call(_CHANGE, "POST", f"versions/{int(version)}/restore")

    def delete_person(self) -> None:
        """Remove this person's models, stages and devices from the server."""
        self._request("DELETE", "person")

    def download(self, formats: Collection[Format], have: Bundle | None = None) -> Bundle | None:
        """The person's bundle with its checksums checked, or None if `have` is that bundle."""
        tag = entity_tag(have.manifest.checksum, have.files) if have else None
        status, content = self._request("GET", "bundle", tag=tag, formats=",".join(formats))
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
        except BundleError:
            raise
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, RuntimeError) as error:
            raise BundleError(f"{name} is damaged: {error}. Pull it again.") from None
        return Bundle(manifest, files)
