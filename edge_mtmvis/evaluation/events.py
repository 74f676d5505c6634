"""Episodes against the true intervals: how many are found, how many are false, and how late they come."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from edge_mtmvis.evaluation.answers import Answers
from edge_mtmvis.evaluation.matching import ANY_OVERLAP, CLOSE_OVERLAP, Span, match, overlap_s
from edge_mtmvis.evaluation.metrics import percent_of
from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.runtime.episodes import episodes
from edge_mtmvis.runtime.labels import Prediction
from edge_mtmvis.signals.events import Interval, lag_s

_MOSTLY = 0.5


class Stretch(NamedTuple):
    """A part of a recording with no gap. A live stream would give `episodes[i]` at `reported_s[i]`.

    `truths` are of the model's activities, and `untaught` of others. In `predictions`, the windows of
    those others have no `true_label`.
    """

    recording: int
    start_s: float
    end_s: float
    truths: list[Span]
    untaught: list[Span]
    episodes: list[Span]
    reported_s: list[float]
    predictions: Sequence[Prediction] = ()


@dataclass(frozen=True)
class Matches:
    """Precision, recall and F1 are in percent, and None where there is nothing to divide by.

    A delay runs from the end of a true interval until a live stream would give its episode.
    """

    true_intervals: int
    found: int
    false: int
    precision: float | None
    recall: float | None
    f1: float | None
    false_an_hour: float
    median_delay_s: float | None
    p90_delay_s: float | None


@dataclass(frozen=True)
class EpisodeScores:
    """`close_overlap` asks for an overlap over union of 0.3. `by_activity` is for any overlap."""

    hours: float
    any_overlap: Matches
    close_overlap: Matches
    by_activity: dict[str, Matches]


def _true_intervals(run: Sequence[Prediction]) -> Iterator[Span]:
    for name, group in groupby(run, lambda p: p.true_label):
        if name not in ("", UNKNOWN):
            windows = list(group)
            yield Span(windows[0].start_s, windows[-1].end_s, name)


def _live_episodes(run: Sequence[Prediction]) -> Iterator[tuple[Span, float]]:
    """Each episode of an activity, and the end of the last window that had to arrive for it."""
    now_s = 0.0

    def arriving() -> Iterator[Prediction]:
        nonlocal now_s
        for prediction in run:
            now_s = prediction.end_s
            yield prediction

    for episode in episodes(arriving()):
        if episode.label != UNKNOWN:
            yield Span(episode.start_s, episode.end_s, episode.label), now_s


def stretch_of(run: Sequence[Prediction], activities: Collection[str], recording: int = 0) -> Stretch:
    """`run` has consecutive predictions with their `true_label`, from a model of those activities."""
    intervals, live = list(_true_intervals(run)), list(_live_episodes(run))
    scored = {*activities, UNKNOWN, ""}
    return Stretch(
        recording,
        run[0].start_s,
        run[-1].end_s,
        truths=[span for span in intervals if span.label in scored],
        untaught=[span for span in intervals if span.label not in scored],
        episodes=[span for span, _ in live],
        reported_s=[time_s for _, time_s in live],
        predictions=[p if p.true_label in scored else p._replace(true_label="") for p in run],
    )


def _with_own_truths(stretch: Stretch, intervals: Iterable[Interval], answers: Answers) -> Stretch:
    """With the intervals of the readings' own labels, since windows blur an event's ends.

    Where a split cuts through an event, it counts on the side that has its middle.
    """
    layout, first = answers.dataset.layout, stretch.predictions[0]
    early_s = lag_s(layout) + layout.hop_us / 2e6
    from_s = first.end_s - early_s if first.start_s else 0
    to_s = stretch.end_s - early_s + layout.hop_us / 1e6
    truths, others = list[Span](), list[Span]()
    for span in (Span(*interval) for interval in intervals):
        if span.end_s > from_s and span.start_s < to_s:
            is_here = from_s <= (span.start_s + span.end_s) / 2 < to_s
            (truths if is_here and span.label in answers.activities else others).append(span)
    return stretch._replace(truths=truths, untaught=others)


def stretches_of(answers: Answers) -> Iterator[Stretch]:
    """Those of recordings that have labels. In the others, nobody knows what happened."""
    dataset = answers.dataset
    labelled = set(dataset.recording[answers.truth != ""].tolist())
    for rows, run in zip(dataset.runs(), answers.runs(), strict=True):
        if not run or (recording := int(dataset.recording[rows[0]])) not in labelled:
            continue
        if dataset.events is None:
            yield stretch_of(run, answers.activities, recording)
        elif run[0].start_s < dataset.events.repeats_from_s[recording]:
            stretch = stretch_of(run, answers.activities, recording)
            yield _with_own_truths(stretch, dataset.events.intervals[recording], answers)


def _excused(episode: Span, untaught: Iterable[Span]) -> bool:
    """Whether it lies mostly in activities that the model was never given, which are not scored."""
    return sum(overlap_s(episode, span) for span in untaught) > _MOSTLY * (episode.end_s - episode.start_s)


class _Outcomes(NamedTuple):
    """The label of each true interval and of each false episode, and each found one's with its delay."""

    true: list[str]
    false: list[str]
    found: list[tuple[str, float]]

    def of(self, activity: str) -> "_Outcomes":
        true, false = ([name for name in names if name == activity] for names in (self.true, self.false))
        return _Outcomes(true, false, [pair for pair in self.found if pair[0] == activity])


def _outcomes(stretches: Iterable[Stretch], least_overlap: float) -> _Outcomes:
    outcomes = _Outcomes([], [], [])
    for stretch in stretches:
        outcomes.true.extend(truth.label for truth in stretch.truths)
        truth_of = {e: stretch.truths[t] for t, e in match(stretch.truths, stretch.episodes, least_overlap)}
        for place, episode in enumerate(stretch.episodes):
            if truth := truth_of.get(place):
                outcomes.found.append((truth.label, max(stretch.reported_s[place] - truth.end_s, 0)))
            elif not _excused(episode, stretch.untaught):
                outcomes.false.append(episode.label)
    return outcomes


def _matches(outcomes: _Outcomes, hours: float) -> Matches:
    true, false, found = len(outcomes.true), len(outcomes.false), len(outcomes.found)
    delays = [delay_s for _, delay_s in outcomes.found]
    median_s, p90_s = np.quantile(delays, [0.5, 0.9]).round(2).tolist() if delays else (None, None)
    precision, recall = percent_of(found, found + false), percent_of(found, true)
    f1 = percent_of(2 * found, true + found + false)
    return Matches(true, found, false, precision, recall, f1, round(false / hours, 2), median_s, p90_s)


def score_episodes(stretches: Sequence[Stretch]) -> EpisodeScores | None:
    """An episode in unlabelled time is a false one. None if nothing has a label."""
    if not stretches:
        return None
    hours = sum(stretch.end_s - stretch.start_s for stretch in stretches) / 3600
    loose, close = _outcomes(stretches, ANY_OVERLAP), _outcomes(stretches, CLOSE_OVERLAP)
    by_activity = {name: _matches(loose.of(name), hours) for name in sorted({*loose.true, *loose.false})}
    return EpisodeScores(round(hours, 2), _matches(loose, hours), _matches(close, hours), by_activity)
