"""One reading of DATA: what the user said about it, and what they will be told."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from edge_mtmvis.recordings.needs import Needs
from edge_mtmvis.recordings.sources import Files
from edge_mtmvis.signals.units import Units

_NOTES_OF_A_KIND = 5


@dataclass
class Job:
    files: Files
    units: Units
    note: Callable[[str], None]
    needs: Needs = field(default_factory=Needs)
    _told: Counter[str] = field(default_factory=Counter)

    def note_once(self, text: str, kind: str) -> None:
        """For what is likely to be true of every file."""
        self._told[kind] += 1
        if self._told[kind] == 1:
            self.note(text)

    def note_few(self, text: str, kind: str) -> None:
        """For what may be true of thousands of recordings."""
        self._told[kind] += 1
        if self._told[kind] <= _NOTES_OF_A_KIND:
            self.note(text)
        elif self._told[kind] == _NOTES_OF_A_KIND + 1:
            self.note(f"{text} Any more of this kind are not named.")
