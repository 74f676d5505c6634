"""The server's certificate: the user's, or one that it makes and keeps in the database."""

from pathlib import Path
from urllib.parse import urlsplit

import sqlalchemy as sa
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from edge_mtmvis.errors import InputError
from edge_mtmvis.server.database import put, setting
from edge_mtmvis.server.tables import settings
from edge_mtmvis.wire.certificate import new_certificate

_OWN, _PIN = "certificate", "fingerprint"


def _own(connection: sa.Connection) -> bytes:
    pem = setting(connection, _OWN)
    if pem is None:
        put(connection, settings, name=_OWN, value=(pem := new_certificate()))
    return pem.encode()


def _fingerprint(certificate: x509.Certificate) -> str:
    return certificate.fingerprint(hashes.SHA256()).hex()


def _is_domain_name(url: str) -> bool:
    """Whether an authority might have certified the URL's host, as it does a proxy's."""
    host = urlsplit(url).hostname or ""
    top_level = host.rpartition(".")[2]
    return "." in host and not top_level.isdecimal() and top_level != "local"


def pinned_fingerprint(connection: sa.Connection, server: str | None) -> str | None:
    """What a new device should pin to reach that URL. The transaction must be an exclusive one."""
    served = setting(connection, _PIN)
    if served is not None:
        return served or None
    if server and _is_domain_name(server):
        raise InputError(
            f"The server has not run yet, so it is not known whose certificate {server} shows. "
            "Start `serve` first, or pass --fingerprint with that certificate's SHA-256 or with `none`."
        )
    return _fingerprint(x509.load_pem_x509_certificate(_own(connection)))


def choose_plain_http(connection: sa.Connection) -> None:
    """Any certificate that a device then sees is a proxy's, so it must not pin the server's."""
    put(connection, settings, name=_PIN, value="")


def choose_certificate(connection: sa.Connection, chain: Path | None, key: Path | None) -> tuple[bytes, str]:
    """The certificate with its key as PEM, and its fingerprint. The transaction must be an exclusive one."""
    pem = b"\n".join(path.read_bytes() for path in (chain, key) if path) if chain else _own(connection)
    try:
        certificate = x509.load_pem_x509_certificates(pem)[0]
        if serialization.load_pem_private_key(pem, None).public_key() != certificate.public_key():
            raise ValueError("the key is another certificate's")
    except (ValueError, TypeError) as error:
        reason = str(error).partition(". ")[0]
        raise InputError(
            f"--certificate and --key must be a PEM chain and its plain key: {reason}."
        ) from None
    # An authority's certificate is renewed every few months, which a pin would not survive.
    self_signed = certificate.issuer == certificate.subject
    put(connection, settings, name=_PIN, value=_fingerprint(certificate) if self_signed else "")
    return pem, _fingerprint(certificate)
