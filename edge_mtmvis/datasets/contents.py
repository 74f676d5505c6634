"""The people and activities that a set should hold, against what its loader found."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Self


@dataclass(frozen=True)
class Contents:
    """`headcount` is for a set whose people's names are not known. `activities` may include routines."""

    people: tuple[str, ...]
    activities: tuple[str, ...]
    headcount: int = 0

    def narrowed(self, keep: Mapping[str, str]) -> Self:
        """To a benchmark's part. Where that narrows the recordings, they are named after their activity."""
        people, recordings = keep.get("subject", ".*"), keep.get("recording", ".*")
        return replace(
            self,
            people=tuple(person for person in self.people if re.fullmatch(people, person)),
            activities=tuple(name for name in self.activities if re.fullmatch(recordings, name)),
        )

    def unread(self, paths: Iterable[PurePath], people: Collection[str]) -> list[str]:
        """Those whose name is in one of the source's `paths`, and who are not among the `people` read."""
        words = {word for path in paths for word in re.split(r"[\W_]", path.as_posix().lower())}
        return [person for person in self.people if person in words and person not in people]

    def lacking(self, people: Collection[str], activities: Collection[str]) -> list[str]:
        """A phrase for the people who were not found, and one for the activities."""
        phrases = []
        if absent := [person for person in self.people if person not in people]:
            phrases.append(f"{len(absent)} of {len(self.people)} people ({', '.join(absent)})")
        if len(people) < self.headcount:
            phrases.append(f"{self.headcount - len(people)} of {self.headcount} people")
        if absent := [name for name in self.activities if name not in activities]:
            phrases.append(f"{len(absent)} of {len(self.activities)} activities ({', '.join(absent)})")
        return phrases


def numbered(pattern: str, first: int, last: int) -> tuple[str, ...]:
    return tuple(pattern.format(number) for number in range(first, last + 1))
