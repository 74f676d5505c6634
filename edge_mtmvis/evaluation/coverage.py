"""What a split could not score, because its model never learned it or its test never showed it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from edge_mtmvis.evaluation.answers import Answers
from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.signals.windows import UNLABELLED

_MOST_NAMED = 12


@dataclass(frozen=True)
class Unscored:
    """Activities and routines. `split` is empty where the protocol has only one."""

    split: str
    never_trained: list[str]
    never_tested: list[str]


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def unscored_in(split: str, parts: Iterable[Answers]) -> list[Unscored]:
    """One entry, or none if the split scores everything."""
    trained, tested, never_trained = set[str](), set[str](), set[str]()
    for part in parts:
        dataset, known = part.dataset, {*part.activities, *part.routines} - {UNKNOWN}
        shown = set(part.truth) - {"", UNKNOWN}
        if part.routines:
            shown |= {dataset.routines[code] for code in np.unique(dataset.routine) if code != UNLABELLED}
        trained |= known
        tested |= shown
        never_trained |= shown - known
    found = Unscored(split, sorted(never_trained), sorted(trained - tested))
    return [found] if found.never_trained or found.never_tested else []


def unscored_notes(unscored: Iterable[Unscored]) -> Iterator[str]:
    for each in unscored:
        where = f" in {each.split}" if each.split else ""
        if each.never_trained:
            yield f"Never trained{where}, so left out of the scores: {listed(each.never_trained)}."
        if each.never_tested:
            yield f"Never tested{where}: {listed(each.never_tested)}."
