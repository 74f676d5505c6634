"""Which episodes found which true intervals."""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

ANY_OVERLAP = 0.0
CLOSE_OVERLAP = 0.3
"""Of overlap over union. An episode that lies within its interval must cover 30% of it."""


class Span(NamedTuple):
    """A true interval or an episode, on its recording's clock."""

    start_s: float
    end_s: float
    label: str


def overlap_s(one: Span, other: Span) -> float:
    return max(min(one.end_s, other.end_s) - max(one.start_s, other.start_s), 0.0)


def _agree(truth: Span, episode: Span, least_overlap: float) -> bool:
    union_s = max(truth.end_s, episode.end_s) - min(truth.start_s, episode.start_s)
    shared_s = overlap_s(truth, episode)
    return shared_s > 0 and shared_s >= least_overlap * union_s


def match(
    truths: Sequence[Span], episodes: Sequence[Span], least_overlap: float = ANY_OVERLAP
) -> list[tuple[int, int]]:
    """Pairs of a place in `truths` and one in `episodes`, which have the same label and overlap enough.

    Each is in one pair at most, so a second episode within an interval is a false one. Both lists are of
    one recording and in order of time. Taking the earliest partner then gives as many pairs as there can be.
    """
    waiting: dict[str, deque[int]] = defaultdict(deque)
    for place, episode in enumerate(episodes):
        waiting[episode.label].append(place)
    pairs = []
    for place, truth in enumerate(truths):
        candidates = waiting[truth.label]
        while candidates and episodes[candidates[0]].start_s < truth.end_s:
            episode = episodes[candidates[0]]
            if _agree(truth, episode, least_overlap):
                pairs.append((place, candidates.popleft()))
                break
            if episode.end_s > truth.end_s:
                break  # It may still suit the next interval.
            candidates.popleft()
    return pairs
