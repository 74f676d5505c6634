"""Getting a phone to open a page of this computer's: the address, the link and its QR code."""

import io
import ipaddress
import re
import socket

import psutil
from typer import style

from edge_mtmvis.errors import InputError

CERTIFICATE_ADVICE = (
    "The phone's browser will warn that the connection is not private: this computer made its own\n"
    "certificate. In Chrome, tap Advanced, then Proceed. In Safari, tap Show Details, then visit this\n"
    "website. Do so only on a network that you trust. The phone must be on the same one."
)
_VIRTUAL = re.compile(r"docker|br-|bridge|veth|virbr|vmnet|vmware|vbox|virtualbox|u?tun|tap|wg|tailscale|zt")
"""How the interfaces of containers, virtual machines and VPNs are named. No phone is on their networks."""


def local_addresses() -> list[str]:
    """This computer's IPv4 addresses, with the one that a phone most likely reaches first."""
    running = {name for name, facts in psutil.net_if_stats().items() if facts.isup}
    ranked = []
    for name, entries in psutil.net_if_addrs().items():
        for address in (ipaddress.ip_address(e.address) for e in entries if e.family == socket.AF_INET):
            if name in running and not address.is_loopback and not address.is_link_local:
                virtual, at_home = bool(_VIRTUAL.match(name.lower())), str(address).startswith("192.168.")
                ranked.append((virtual, not address.is_private, not at_home, str(address)))
    return [address for *_, address in sorted(ranked)]


def reachable_host(host: str | None) -> str:
    """The name for a link to a server that listens on `host`, which may be every address, or not chosen."""
    if host not in (None, "", "0.0.0.0", "::"):
        return str(host)
    if not (found := local_addresses()):
        raise InputError("This computer is on no network. Join the phone's, or choose the host 127.0.0.1.")
    return found[0]


def origin(scheme: str, host: str, port: int) -> str:
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


def page_link(server: str, token: str) -> str:
    """The token is in the fragment, which a browser sends to no server."""
    return f"{server}/#token={token}"


def qr_code(link: str, margin: str = "") -> str:
    """Lines of text for `typer.echo`, white on black whatever the terminal's colours."""
    import segno

    drawn = io.StringIO()
    segno.make_qr(link, error="L").terminal(drawn, compact=True)
    return "\n".join(margin + style(line, "bright_white", "black") for line in drawn.getvalue().splitlines())
