"""The options that DATA turns out to need. They are gathered, so that one refusal has the whole answer."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from edge_mtmvis.errors import InputError


class Needs:
    """Whoever adds one goes on reading as if the option had been given."""

    def __init__(self) -> None:
        self._reasons: list[tuple[object, str]] = []
        self._options: dict[tuple[str, str], tuple[str, object]] = {}
        self._conflict = ""

    def add(self, where: object, reason: str, options: dict[str, str]) -> None:
        """`options` has each flag's value. One in capitals is for the user to fill in."""
        known = len(self._options)
        for flag, value in options.items():
            target = value.rpartition("=")[0]  # A flag that takes NAME=VALUE may be repeated.
            first_value, first_where = self._options.setdefault((flag, target), (value, where))
            if value != first_value and not self._conflict:
                self._conflict = (
                    f" But {where} needs {flag} {value}, unlike {first_where}. State it in each file's "
                    "header, or read them apart."
                )
        if len(self._options) > known:
            self._reasons.append((where, reason))

    def _refusal(self) -> InputError:
        sentences, last = [], None
        for where, reason in self._reasons:
            sentences.append(reason[0].upper() + reason[1:] if where == last else f"{where}: {reason}")
            last = where
        options = [
            f"{flag} {value}" if re.fullmatch(r"[\w/=,.-]+", value) else f"{flag} '{value}'"
            for (flag, _), (value, _) in self._options.items()
        ]
        return InputError(f"{' '.join(sentences)}{self._conflict} Pass: {' '.join(options)}")

    @contextmanager
    def gathered(self) -> Iterator[None]:
        """Refuse at the end if anything is needed. Another fault may come of a guess, so it waits."""
        try:
            yield
        except InputError:
            if not self._options:
                raise
        if self._options:
            raise self._refusal()
