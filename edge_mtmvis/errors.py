"""The errors that a user can act on. The command line prints them and exits with 2."""

from collections.abc import Iterator
from contextlib import contextmanager

_TRAIN_EXTRA = ("torch", "onnx", "safetensors", "sklearn", "filelock", "threadpoolctl")


class InputError(ValueError):
    """Data, a model, a bundle or an option cannot be used. The message says why and what to do."""


class BundleError(InputError):
    """A bundle is missing, damaged, or newer than this runtime."""


class ExportError(InputError):
    """An exported file missed its limit, so nothing was written."""


class StageRefusedError(InputError):
    """A stage looks wrong, so the model was left as it was."""


class MissingExtraError(ImportError):
    """Only the device side is installed."""


@contextmanager
def needing_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _TRAIN_EXTRA:
            raise
        raise MissingExtraError(
            f"This needs {error.name}, which is part of the `train` extra. "
            'In a clone of edge-mtmvis, run: pip install ".[train]"'
        ) from None
