"""Devices and their tokens. Only a token's SHA-256 is stored: 256 random bits need no slow hash."""

import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import urlencode

import sqlalchemy as sa

from edge_mtmvis.disk.checksum import sha256
from edge_mtmvis.errors import InputError
from edge_mtmvis.names import checked_name
from edge_mtmvis.server.database import exclusively, opened
from edge_mtmvis.server.tables import devices, people
from edge_mtmvis.server.tls import pinned_fingerprint
from edge_mtmvis.wire.addresses import checked_server


@dataclass(frozen=True)
class NewDevice:
    """`fingerprint` is null if the server has a certificate from an authority. `pairing` is for the app."""

    id: str
    subject: str
    token: str
    fingerprint: str | None
    pairing: str | None


@dataclass(frozen=True)
class Device:
    id: str
    subject: str
    created: str
    revoked: bool


def as_date(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def enrol(connection: sa.Connection, subject: str) -> str:
    """The person's id, which is made if they are new. The transaction must be an exclusive one."""
    person: str | None = connection.scalar(sa.select(people.c.id).where(people.c.subject == subject))
    if person is None:
        person = secrets.token_hex(8)
        connection.execute(people.insert().values(id=person, subject=subject))
    return person


def issue(connection: sa.Connection, subject: str) -> tuple[str, str]:
    """A new device's id and token."""
    person, device = enrol(connection, subject), secrets.token_hex(6)
    token = f"{person}.{secrets.token_urlsafe(32)}"
    row = {"id": device, "person": person, "token_sha256": sha256(token.encode()), "created": time.time()}
    connection.execute(devices.insert().values(row))
    return device, token


def add_device(subject: str, *, database: str | None = None, server: str | None = None) -> NewDevice:
    """Make a token for one more of a person's devices. `server` is the URL at which it will reach them."""
    subject, server = checked_name(subject, "subject"), server and checked_server(server)
    with opened(database, create=True) as engine, exclusively(engine) as connection:
        device, token = issue(connection, subject)
        fingerprint = pinned_fingerprint(connection)
    query = urlencode({"server": server, "token": token, "fingerprint": fingerprint or ""})
    return NewDevice(device, subject, token, fingerprint, server and f"mtmvis://pair?{query}")


def list_devices(*, database: str | None = None) -> list[Device]:
    query = sa.select(devices, people.c.subject).join(people).order_by(people.c.subject, devices.c.created)
    with opened(database) as engine, engine.connect() as connection:
        return [Device(d.id, d.subject, as_date(d.created), d.revoked) for d in connection.execute(query)]


def revoke_device(device: str, *, database: str | None = None) -> None:
    with opened(database) as engine, engine.begin() as connection:
        if not connection.execute(
            devices.update().where(devices.c.id == device).values(revoked=True)
        ).rowcount:
            raise InputError(f"There is no device {device!r}. `edge-mtmvis devices list` shows their ids.")


_BY_TOKEN = sa.select(devices.c.id, devices.c.person).where(
    devices.c.token_sha256 == sa.bindparam("digest"), ~devices.c.revoked
)


def authenticate(connection: sa.Connection, token: str) -> tuple[str, str] | None:
    """The ids of the token's device and person."""
    found = connection.execute(_BY_TOKEN, {"digest": sha256(token.encode())}).first()
    return (found.id, found.person) if found else None
