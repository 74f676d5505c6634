"""Devices and their tokens. Only a token's SHA-256 is stored: 256 random bits need no slow hash."""

import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlencode

import sqlalchemy as sa

from edge_mtmvis.browser.invitation import page_link
from edge_mtmvis.disk.checksum import sha256
from edge_mtmvis.errors import InputError
from edge_mtmvis.names import checked_name
from edge_mtmvis.server.database import as_date, exclusively, opened, setting
from edge_mtmvis.server.tables import devices, imports, people
from edge_mtmvis.server.tls import pinned_fingerprint
from edge_mtmvis.wire.addresses import checked_fingerprint, checked_server

SEEN_EVERY_S = 300
"""A device's `seen` is written at most this often, so that downloads stay reads."""


@dataclass(frozen=True)
class NewDevice:
    """`fingerprint` is null if the server has a certificate from an authority.

    `pairing` is for the app, and `link` opens the page in a browser.
    """

    id: str
    subject: str
    token: str
    fingerprint: str | None
    pairing: str | None
    link: str | None


@dataclass(frozen=True)
class Device:
    id: str
    subject: str
    created: str
    revoked: bool
    last_seen: str | None


def name_hash(connection: sa.Connection, subject: str) -> str:
    """What stands for a name in `imports`. Each database has its own salt."""
    return sha256(f"{setting(connection, 'salt')}{subject}".encode())


def was_deleted(connection: sa.Connection, subject: str) -> bool:
    """Until a device is added for them again."""
    query = sa.select(imports.c.deleted).filter_by(name_hash=name_hash(connection, subject))
    return bool(connection.scalar(query))


def enrol(connection: sa.Connection, subject: str) -> str:
    """The person's id, which is made if they are new. The transaction must be an exclusive one."""
    person: str | None = connection.scalar(sa.select(people.c.id).where(people.c.subject == subject))
    if person is None:
        person = secrets.token_hex(8)
        connection.execute(people.insert().values(id=person, subject=subject))
        connection.execute(
            imports.update().filter_by(name_hash=name_hash(connection, subject)).values(deleted=False)
        )
    return person


def issue(connection: sa.Connection, subject: str) -> tuple[str, str]:
    """A new device's id and token."""
    person, device = enrol(connection, subject), secrets.token_hex(6)
    token = f"{person}.{secrets.token_urlsafe(32)}"
    row = {"id": device, "person": person, "token_sha256": sha256(token.encode()), "created": time.time()}
    connection.execute(devices.insert().values(row))
    return device, token


def add_device(
    subject: str, *, database: str | None = None, server: str | None = None, fingerprint: str | None = None
) -> NewDevice:
    """Make a token for one more of a person's devices. `server` is the URL at which it will reach them.

    `fingerprint` is that of a proxy's certificate, or `none`. By default it is the server's own.
    """
    subject, server = checked_name(subject, "subject"), server and checked_server(server)
    with opened(database, create=True) as engine, exclusively(engine) as connection:
        if fingerprint is None:
            fingerprint = pinned_fingerprint(connection, server)
        else:
            fingerprint = None if fingerprint.lower() == "none" else checked_fingerprint(fingerprint)
        device, token = issue(connection, subject)
    query = urlencode({"server": server, "token": token, "fingerprint": fingerprint or ""})
    pairing, link = server and f"mtmvis://pair?{query}", server and page_link(server, token)
    return NewDevice(device, subject, token, fingerprint, pairing, link)


def read_devices(connection: sa.Connection) -> list[Device]:
    query = sa.select(devices, people.c.subject).join(people).order_by(people.c.subject, devices.c.created)
    return [
        Device(
            row.id, row.subject, as_date(row.created), row.revoked, as_date(row.seen) if row.seen else None
        )
        for row in connection.execute(query)
    ]


def list_devices(*, database: str | None = None) -> list[Device]:
    with opened(database) as engine, engine.connect() as connection:
        return read_devices(connection)


def revoke_device(device: str, *, database: str | None = None) -> None:
    with opened(database) as engine, engine.begin() as connection:
        if not connection.execute(
            devices.update().where(devices.c.id == device).values(revoked=True)
        ).rowcount:
            raise InputError(f"There is no device {device!r}. `edge-mtmvis devices list` shows their ids.")


_BY_TOKEN = sa.select(devices.c.id, devices.c.person, devices.c.seen).where(
    devices.c.token_sha256 == sa.bindparam("digest"), ~devices.c.revoked
)


def authenticate(engine: sa.Engine, token: str) -> tuple[str, str] | None:
    """The ids of the token's device and person."""
    with engine.connect() as connection:
        device = connection.execute(_BY_TOKEN, {"digest": sha256(token.encode())}).first()
    if device is None:
        return None
    now = time.time()
    if now - (device.seen or 0) > SEEN_EVERY_S:
        # With a full disk, devices can still download.
        with suppress(sa.exc.OperationalError), engine.begin() as connection:
            connection.execute(devices.update().filter_by(id=device.id).values(seen=now))
    return device.id, device.person
