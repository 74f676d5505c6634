"""Where a token may be sent."""

import ipaddress
import re

import urllib3

from edge_mtmvis.errors import InputError


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def checked_server(server: str) -> str:
    """The server's URL, if a token may be sent to it."""
    try:
        url = urllib3.util.parse_url(server.strip())
    except ValueError:
        url = urllib3.util.Url()
    if url.scheme not in ("http", "https") or not url.host or url.auth or url.query or url.fragment:
        raise InputError("--server must be a URL such as https://example.org:8000 or http://127.0.0.1:8000.")
    if url.scheme == "http" and not is_loopback(url.host):
        raise InputError(f"Plain HTTP goes to loopback only, not to {url.host}. Use https://.")
    return url.url.rstrip("/")


def checked_fingerprint(fingerprint: str) -> str:
    digits = fingerprint.strip().replace(":", "").lower()
    if not re.fullmatch("[0-9a-f]{64}", digits):
        raise InputError("The fingerprint must be the certificate's SHA-256, in 64 hexadecimal digits.")
    return digits
