"""What every request passes before it is acted on: its token, its rate and its size."""

import asyncio
import os
import secrets
from dataclasses import dataclass
from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from limits import RateLimitItem, RateLimitItemPerMinute
from limits.strategies import RateLimiter
from starlette.requests import ClientDisconnect

from edge_mtmvis.errors import RejectedError, TooLargeError
from edge_mtmvis.limits import MAX_STAGE_BYTES
from edge_mtmvis.server.devices import authenticate
from edge_mtmvis.server.intake import NO_ACCESS, Intake
from edge_mtmvis.server.jobs import Jobs

REQUESTS = RateLimitItemPerMinute(1200)
"""For one device."""
CHANGES = RateLimitItemPerMinute(120)
"""For one person."""
METRICS_VARIABLE = "EDGE_MTMVIS_METRICS_TOKEN"
_UPLOAD_S = 300


@dataclass(frozen=True)
class Parts:
    engine: sa.Engine
    jobs: Jobs
    intake: Intake
    limiter: RateLimiter

    def count(self, limit: RateLimitItem, what: str, whose: str) -> None:
        if not self.limiter.hit(limit, what, whose):
            raise RejectedError(429, f"The limit is {limit.amount:,} {what} a minute.")


async def _parts(request: Request) -> Parts:
    parts: Parts = request.app.state.parts
    return parts


Service = Annotated[Parts, Depends(_parts)]
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _reader(service: Service, bearer: _Bearer) -> str:
    found = authenticate(service.engine, bearer.credentials) if bearer else None
    if found is None:
        raise RejectedError(401, NO_ACCESS)
    device, person = found
    service.count(REQUESTS, "requests of a device", device)
    return person


Person = Annotated[str, Depends(_reader)]
"""The id of the token's person. No request names a person in any other way."""


async def _writer(service: Service, person: Person) -> str:
    service.count(CHANGES, "changes of a person", person)
    return person


ChangingPerson = Annotated[str, Depends(_writer)]


async def _body(request: Request, _: ChangingPerson) -> bytes:
    """Read only once the token has been accepted, and never past the limit."""
    too_large = TooLargeError(f"The stage is over {MAX_STAGE_BYTES >> 20} MiB, which is the limit. Split it.")
    if int(request.headers.get("content-length", 0)) > MAX_STAGE_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_UPLOAD_S):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_STAGE_BYTES:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise RejectedError(408, f"The stage is truncated: it stopped after {len(body):,} bytes.") from None
    return bytes(body)


StageBytes = Annotated[bytes, Depends(_body)]


async def operator(bearer: _Bearer) -> None:
    """Metrics go to whoever has their token. Being on loopback proves nothing, since a proxy is too."""
    expected = os.environ.get(METRICS_VARIABLE)
    if not (expected and bearer and secrets.compare_digest(bearer.credentials.encode(), expected.encode())):
        raise RejectedError(401, f"Metrics need the token in the server's {METRICS_VARIABLE}.")
