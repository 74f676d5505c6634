"""The results of `evaluate`, for people to read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from edge_mtmvis.cli.output import say, table

if TYPE_CHECKING:
    from edge_mtmvis.evaluation.metrics import Breakdown, Scores
    from edge_mtmvis.evaluation.new_people import NewPeopleReport
    from edge_mtmvis.evaluation.personalise import Outcome, PersonaliseReport
    from edge_mtmvis.evaluation.stream import StreamReport


def _scores(title: str, scores: Mapping[str, Scores]) -> None:
    rows = ((name, *vars(each).values()) for name, each in scores.items())
    table([title, "windows", "macro-F1", "accuracy", "precision", "AUC"], rows)
    say()


def _matrix(
    activities: Sequence[str], stages: Sequence[str], matrix: Sequence[Sequence[float | None]]
) -> None:
    say("Accuracy after each stage on: " + ", ".join(f"{i + 1} {name}" for i, name in enumerate(activities)))
    rows = (
        [stage, *(None if x is None else round(x) for x in row)]
        for stage, row in zip(stages, matrix, strict=True)
    )
    table(["stage", *map(str, range(1, len(activities) + 1))], rows)
    say()


def broken_down(report: Breakdown) -> None:
    _scores("activity", report.by_activity)
    _scores("person", report.by_person)
    _scores("", {"overall": report.overall})


def on_new_people(report: NewPeopleReport) -> None:
    if live := report.continuity:
        broken_down(report)
        say(f"Smoothed: {live.accuracy:.1f}% right, {live.false_episodes_an_hour:.1f} false episodes an hour")
        if live.mean_delay_s is not None:
            say(f"Changes: noticed after {live.mean_delay_s:.1f} s, {live.missed} of {live.changes} missed")
    if report.routines:
        say()
        _scores("routine", report.routines.by_activity)
        _scores("", {"routines overall": report.routines.overall})


def streamed(report: StreamReport) -> None:
    _matrix(report.activities, report.stages, report.matrix)
    broken_down(report)
    say(f"Forgetting: {report.forgetting:.1f} points.")


def _outcome(title: str, activities: Sequence[str], outcome: Outcome) -> None:
    for person in outcome.newcomers:
        _matrix(activities, [f"({person.subject}, at first)", *person.stages], person.matrix)
        _scores(person.subject, {"before": person.before, "after": person.after})
    say(
        f"{title}: accuracy {outcome.accuracy_before:.1f} before, {outcome.accuracy_after:.1f} after "
        f"({outcome.error_removed:.0f}% of errors removed). Untaught activities, halfway: "
        f"{outcome.untaught:+.1f}. Forgetting: {outcome.forgetting:.1f}."
    )


def personalised(report: PersonaliseReport) -> None:
    _outcome("Within a recording", report.activities, report.same_recording)
    if report.next_recording:
        say()
        _outcome("On the next recording", report.activities, report.next_recording)
