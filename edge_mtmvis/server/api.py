"""The HTTP API. export/protocol.md is its short form."""

import asyncio
import logging
import time
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, TypeVar

import sqlalchemy as sa
from fastapi import APIRouter, Depends, FastAPI, Header, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from edge_mtmvis.bundle.manifest import checked_formats
from edge_mtmvis.choices import Precision
from edge_mtmvis.errors import InputError, RejectedError, TooLargeError
from edge_mtmvis.server import downloads, metrics, published
from edge_mtmvis.server.guards import ChangingPerson, Parts, Person, Service, StageBytes, operator
from edge_mtmvis.server.intake import Intake
from edge_mtmvis.server.jobs import Jobs
from edge_mtmvis.server.page import page
from edge_mtmvis.server.people import erase
from edge_mtmvis.wire.messages import Change, Problem, Version
from edge_mtmvis.wire.stage import MEDIA_TYPE

_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Nothing changed. `detail` names the cause."},
    503: {"model": Problem, "description": "The database is away, or an export is under way. Try later."},
}
_BINARY = {"schema": {"type": "string", "format": "binary"}}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "60"}, 503: {"Retry-After": "5"}}
_EXPORT_WAIT_S = 20
Answer = TypeVar("Answer")
_log = logging.getLogger(__name__)
Id = Annotated[str, Path(pattern="^[A-Za-z0-9_-]{1,64}$")]
device = APIRouter(prefix="/v1", responses=_PROBLEMS)
operations = APIRouter(responses=_PROBLEMS)


async def _poll(ask: Callable[[], Answer], is_final: Callable[[Answer], bool], wait_s: float) -> Answer:
    """Ask until the answer is final or the time is over, and less often the longer it takes."""
    start = time.monotonic()
    while True:
        answer = await run_in_threadpool(ask)
        waited = time.monotonic() - start
        if is_final(answer) or waited >= wait_s:
            return answer
        await asyncio.sleep(min(max(waited / 20, 0.025), wait_s - waited))


@device.put(
    "/stages/{stage_id}",
    status_code=202,
    openapi_extra={"requestBody": {"required": True, "content": {MEDIA_TYPE: _BINARY}}},
)
def upload_stage(
    service: Service, person: ChangingPerson, stage_id: Id, body: StageBytes, force: bool = False
) -> Change:
    """Queue a stage under an id of the device's choosing. Sending it again changes nothing."""
    return service.intake.stage(person, stage_id, body, force)


@device.get("/stages")
def list_unlearned_stages(service: Service, person: Person) -> list[Change]:
    """The stages that were refused or failed, and can still be forced."""
    return service.intake.unlearned(person)


@device.post("/stages/{stage_id}/force", status_code=202)
def force_stage(service: Service, person: ChangingPerson, stage_id: Id) -> Change:
    """Queue a refused stage again, to be learned whatever it looks like; or retry one that failed."""
    return service.intake.force(person, stage_id)


@device.get("/changes/{change_id}")
async def read_change(
    service: Service, person: Person, change_id: Id, wait_s: Annotated[float, Query(ge=0, le=30)] = 0
) -> Change:
    """The state and result of a stage or another change. Waits up to `wait_s` for it to leave the queue."""
    ask = partial(service.intake.state, person, change_id)
    return await _poll(ask, lambda change: change.state != "queued", wait_s)


@device.get(
    "/bundle",
    response_class=Response,
    responses={200: {"content": {"application/zip": _BINARY}}, 304: {"description": "The device has it."}},
)
async def download_bundle(
    service: Service,
    person: Person,
    formats: Annotated[str, Query(description="onnx, tflite, or both with a comma.")] = "onnx,tflite",
    precision: Precision = "fp32",
    if_none_match: Annotated[str, Header()] = "",
) -> Response:
    """The person's current bundle as a zip. Until their first stage, it is the one for newcomers."""
    kinds = checked_formats(formats.split(","))
    ask = partial(downloads.fetch, service.engine, service.jobs, person, kinds, precision, if_none_match)
    archive = await _poll(ask, bool, _EXPORT_WAIT_S)
    if archive is None:
        raise RejectedError(503, f"No worker has exported the {precision} bundle yet. Try again later.")
    headers = {"Cache-Control": "private, no-cache", "ETag": archive.tag}
    if archive.content is None:
        return Response(status_code=304, headers=headers)
    return Response(archive.content, media_type="application/zip", headers=headers)


@device.get("/versions")
def list_versions(service: Service, person: Person) -> list[Version]:
    """The versions that are kept, newest first."""
    with service.engine.connect() as connection:
        return published.kept_versions(connection, person)


@device.post("/versions/{version}/restore", status_code=202)
def roll_back(service: Service, person: ChangingPerson, version: Annotated[int, Path(ge=0)]) -> Change:
    """Publish an earlier version as the next one. Version 0 is the model for newcomers."""
    return service.intake.rollback(person, version)


@device.delete("/activities", status_code=202)
def forget_activity(service: Service, person: ChangingPerson, label: str) -> Change:
    """Remove an activity, with its memory, from the person's model."""
    return service.intake.forget(person, label)


@device.post("/person/move", status_code=202)
def move_person(service: Service, person: ChangingPerson, force: bool = False) -> Change:
    """Move to the model that is served now. If that would lose what they taught, it needs `force`."""
    return service.intake.move(person, force)


@device.delete(
    "/person",
    status_code=204,
    response_class=Response,
    responses={202: {"description": "Deleted. The bytes are erased when a backup has ended."}},
)
def delete_person(service: Service, person: Person) -> Response:
    """Remove the person's models, stages and devices, at once and for good."""
    return Response(status_code=204 if erase(service.engine, service.jobs, person) else 202)


@operations.get("/health")
def read_health(service: Service) -> metrics.Health:
    return metrics.health(service.engine)


@operations.get("/metrics", response_class=Response, dependencies=[Depends(operator)])
def read_metrics(request: Request) -> Response:
    return Response(generate_latest(request.app.state.registry), media_type=CONTENT_TYPE_LATEST)


async def _explain(_: Request, error: Exception) -> Response:
    status, detail = 422, str(error)
    if isinstance(error, RejectedError):
        status = error.status
    elif isinstance(error, TooLargeError):
        status = 413
    elif isinstance(error, RequestValidationError):
        detail = "; ".join(f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors())
    elif isinstance(error, sa.exc.SQLAlchemyError):
        _log.warning("The database is away: %s", detail.partition("\n")[0])
        status, detail = 503, "The database is away."
    return JSONResponse({"detail": detail}, status, _HEADERS.get(status))


def create_app(engine: sa.Engine, jobs: Jobs) -> FastAPI:
    # FastAPI's own pages load a third party's script, which could read the token that our page stores.
    app = FastAPI(title="edge-mtmvis fine-tuner", version="1", docs_url=None, redoc_url=None)
    app.state.parts = Parts(engine, jobs, Intake(engine, jobs), FixedWindowRateLimiter(MemoryStorage()))
    app.state.registry = metrics.registry_for(engine)
    app.include_router(device)
    app.include_router(operations)
    app.include_router(page)
    app.add_middleware(metrics.Timed, registry=app.state.registry)
    for kind in (InputError, RequestValidationError, sa.exc.OperationalError, sa.exc.TimeoutError):
        app.add_exception_handler(kind, _explain)
    return app
