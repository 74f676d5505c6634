"""The errors that a user can act on. The command line prints them and exits with 2."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from edge_mtmvis.keywords import worded

if TYPE_CHECKING:
    from pydantic import ValidationError

_EXTRAS = {
    **dict.fromkeys(("cryptography", "segno"), "browser"),
    **dict.fromkeys(("jinja2", "matplotlib"), "plot"),
    **dict.fromkeys(("torch", "onnx", "safetensors", "sklearn", "joblib", "threadpoolctl"), "train"),
    **dict.fromkeys(("alembic", "dbos", "fastapi", "limits"), "server"),
    **dict.fromkeys(("prometheus_client", "psycopg", "sqlalchemy", "uvicorn"), "server"),
}


class InputError(ValueError):
    """Data, a model, a bundle or an option cannot be used. The message says why and what to do.

    Write options in it as the command's flags. A Python caller is shown keywords.
    """

    def __str__(self) -> str:
        return worded(super().__str__())


class TooLargeError(InputError):
    """Something is past a stated limit."""


class BundleError(InputError):
    """A bundle is missing, damaged, or newer than this runtime."""


class ExportError(InputError):
    """An exported file missed its limit, so nothing was written."""


class StageRefusedError(InputError):
    """A stage or a lesson looks wrong, so the model was left as it was.

    `takes_over` is the activity that its windows look like, if that is the reason.
    """

    def __init__(self, message: str, takes_over: str | None = None) -> None:
        super().__init__(message)
        self.takes_over = takes_over


class ServerAwayError(InputError):
    """The fine-tuner cannot be reached, or is busy. The same call may work later."""


class RejectedError(InputError):
    """The fine-tuner turned a request down, with this HTTP status."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class MissingExtraError(ImportError):
    """Only the device side is installed."""


def first_problem(error: "ValidationError") -> str:
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".lstrip(": ")


@contextmanager
def needing_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if not (extra := _EXTRAS.get((error.name or "").partition(".")[0])):
            raise
        raise MissingExtraError(
            f"This needs {error.name}, which is part of the `{extra}` extra. "
            f'In a clone of edge-mtmvis, run: pip install ".[{extra}]"'
        ) from None
