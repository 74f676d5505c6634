"""How long jobs report their progress: silently in the API, as a bar on the command line."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

Advance = Callable[[], None]
Progress = Callable[[str, int | None], AbstractContextManager[Advance]]
"""Called with a job's name and its number of steps, if that is known."""


@contextmanager
def silent(name: str, total: int | None) -> Iterator[Advance]:
    yield lambda: None


@contextmanager
def bar(name: str, total: int | None) -> Iterator[Advance]:
    """A bar on standard error, which leaves standard output to the result."""
    from tqdm import tqdm

    seconds = 0.1 if sys.stderr.isatty() else 10  # A log keeps every redraw.
    with tqdm(desc=name, total=total, leave=False, unit="", mininterval=seconds) as shown:
        yield shown.update  # type: ignore[misc]
