"""The truth beside the episodes, over time, for the recordings that a report draws."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from edge_mtmvis.evaluation.events import Stretch
from edge_mtmvis.evaluation.matching import Span, match
from edge_mtmvis.signals.dataset import Dataset

MOST_RECORDINGS = 12
MOST_SPANS = 1000
"""Of one timeline. It ends where its true intervals and episodes together reach this number."""


@dataclass(frozen=True)
class Timeline:
    """The tested part of one recording. Times count from its first reading."""

    subject: str
    recording: str
    start_s: float
    end_s: float
    truths: list[Span]
    episodes: list[Span]


def _mistakes(stretches: Sequence[Stretch]) -> int:
    """Missed intervals and false episodes."""
    return sum(len(s.truths) + len(s.episodes) - 2 * len(match(s.truths, s.episodes)) for s in stretches)


def _timeline(subject: str, recording: str, stretches: Sequence[Stretch]) -> Timeline:
    truths = sorted(span for stretch in stretches for span in (*stretch.truths, *stretch.untaught))
    episodes = sorted(span for stretch in stretches for span in stretch.episodes)
    starts = sorted(span.start_s for span in (*truths, *episodes))
    end_s = starts[MOST_SPANS] if len(starts) > MOST_SPANS else max(stretch.end_s for stretch in stretches)
    truths, episodes = ([span for span in spans if span.start_s < end_s] for spans in (truths, episodes))
    return Timeline(subject, recording, min(s.start_s for s in stretches), end_s, truths, episodes)


def timelines_of(stretches: Sequence[Stretch], dataset: Dataset) -> list[Timeline]:
    """Those of the recordings with the most mistakes, worst first."""
    by_recording = defaultdict(list)
    for stretch in stretches:
        by_recording[stretch.recording].append(stretch)
    worst = sorted(by_recording, key=lambda code: (-_mistakes(by_recording[code]), code))
    return [_timeline(*dataset.recordings[code][:2], by_recording[code]) for code in worst[:MOST_RECORDINGS]]
