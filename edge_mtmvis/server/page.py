"""The page that runs a person's model in their browser. Its files hold nobody's data, and need no token."""

import logging

from fastapi import APIRouter, Request, Response

from edge_mtmvis.browser import site
from edge_mtmvis.errors import InputError, RejectedError

page = APIRouter(include_in_schema=False)
_log = logging.getLogger(__name__)


def _send(name: str, request: Request) -> Response:
    asked = request.headers
    try:
        answer = site.answer(name, asked.get("accept-encoding", ""), asked.get("if-none-match", ""))
    except InputError as error:
        _log.warning("The page cannot be served. %s", error)
        raise RejectedError(503, "The page's engine is missing. The server's log has the cause.") from None
    return Response(answer.body, answer.status, answer.headers)


@page.get("/")
def read_page(request: Request) -> Response:
    return _send("web/page/index.html", request)


@page.get("/web/{name:path}")
def read_file(name: str, request: Request) -> Response:
    return _send(f"web/{name}", request)
