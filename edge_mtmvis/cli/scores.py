"""The results of `evaluate`, for people to read. `label` comes first, and `best` beside it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from edge_mtmvis.cli.output import say, table

if TYPE_CHECKING:
    from edge_mtmvis.evaluation.comparison import Comparison, ModelReport
    from edge_mtmvis.evaluation.held_out import HeldOutReport
    from edge_mtmvis.evaluation.label_scores import LabelScore, LabelScores
    from edge_mtmvis.evaluation.metrics import Scores
    from edge_mtmvis.evaluation.personalise import Outcome, PersonaliseReport
    from edge_mtmvis.evaluation.scorecard import Scorecard
    from edge_mtmvis.evaluation.stream import StreamReport


def _side_by_side(title: str, label: Mapping[str, LabelScore], best: Mapping[str, Scores]) -> None:
    rows = []
    for name, ours in label.items():
        alone = best.get(name)  # Somebody whose every label is `unknown` has no `best`.
        beside = [alone.accuracy, alone.macro_f1, alone.precision, alone.auc] if alone else [None] * 4
        rows.append([name, ours.windows, ours.accuracy, ours.macro_f1, ours.unknown, *beside])
    best_columns = ["best right", "best F1", "best precision", "best AUC"]
    table([title, "windows", "label right", "label F1", "unknown", *best_columns], rows)
    say()


def _matrix(
    activities: Sequence[str], stages: Sequence[str], matrix: Sequence[Sequence[float | None]]
) -> None:
    numbered = ", ".join(f"{number} {name}" for number, name in enumerate(activities, 1))
    say(f"Accuracy of best after each stage on: {numbered}")
    rows = (
        [stage, *(None if x is None else round(x) for x in row)]
        for stage, row in zip(stages, matrix, strict=True)
    )
    table(["stage", *map(str, range(1, len(activities) + 1))], rows)
    say()


def _notes(notes: Iterable[str]) -> None:
    for text in notes:
        say(f"Note: {text}")


def _headline(label: LabelScores, best: Scores) -> None:
    overall = label.overall
    say(f"label: {overall.accuracy:.1f}% right, macro-F1 {overall.macro_f1:.1f}")
    say(f"best, each window alone: {best.accuracy:.1f}% right, macro-F1 {best.macro_f1:.1f}")
    shares = {
        "taught windows": overall.unknown,
        "unlabelled time": label.unlabelled.unknown,
        "windows labelled unknown": label.none_of_these.unknown,
        "activities never trained": label.untaught.unknown,
    }
    say("unknown: " + ", ".join(f"{x:.1f}% of {what}" for what, x in shares.items() if x is not None))
    say()


def _episodes(report: Scorecard) -> None:
    if found := report.episodes:
        rules = {"any overlap": found.any_overlap, "overlap of 0.3": found.close_overlap}
        rows = (
            [
                rule,
                m.true_intervals,
                m.found,
                m.false,
                m.precision,
                m.recall,
                m.f1,
                m.false_an_hour,
                m.median_delay_s,
            ]
            for rule, m in rules.items()
        )
        counts = ["true", "found", "false"]
        table(["episodes", *counts, "precision", "recall", "F1", "false an hour", "delay, s"], rows)
    if (live := report.continuity) and live.mean_delay_s is not None:
        say(f"Changes: noticed after {live.mean_delay_s:.1f} s, {live.missed} of {live.changes} missed")


def _scorecard(report: Scorecard) -> None:
    if label := report.label:
        _headline(label, report.overall)
        _side_by_side("activity", label.by_activity, report.by_activity)
        _side_by_side("person", label.by_person, report.by_person)
        _side_by_side("", {"overall": label.overall}, {"overall": report.overall})
        _episodes(report)
    if routines := report.routines:
        say()
        scores = [*routines.by_activity.items(), ("routines overall", routines.overall)]
        rows = ((name, *vars(each).values()) for name, each in scores)
        table(["routine", "windows", "macro-F1", "accuracy", "precision", "AUC"], rows)


def _held_out(report: HeldOutReport) -> None:
    say(f"{report.protocol}, in {len(report.folds)} splits")
    _scorecard(report)
    _notes(report.notes)


def _streamed(report: StreamReport) -> None:
    _scorecard(report)
    say()
    _matrix(report.activities, report.stages, report.matrix)
    say(f"Forgetting: {report.forgetting:.1f} points.")
    _notes(report.notes)


def _gain(title: str, outcome: Outcome) -> None:
    say(title)
    for name, gain in (("label", outcome.label), ("best", outcome)):
        say(
            f"  {name}: {gain.accuracy_before:.1f}% right before, {gain.accuracy_after:.1f}% after "
            f"({gain.error_removed:.0f}% of errors removed)"
        )
    label = outcome.label
    shares = {
        "taught windows": (label.unknown_before, label.unknown_after),
        "unlabelled time": (label.unlabelled_unknown_before, label.unlabelled_unknown_after),
    }
    for what, (before, after) in shares.items():
        if before is not None and after is not None:
            say(f"  unknown: {before:.1f}% of {what} before, {after:.1f}% after")
    say(f"  Untaught activities, halfway: {outcome.untaught:+.1f}. Forgetting: {outcome.forgetting:.1f}.")
    say()


def _personalised(report: PersonaliseReport) -> None:
    outcomes = {
        "Taught in one session, tested in the others": report.other_sessions,
        "On the next recording": report.next_recording,
        "Within a recording": report.same_recording,
    }
    shown = [(title, outcome) for title, outcome in outcomes.items() if outcome]
    for title, outcome in shown:
        _gain(title, outcome)
    title, headline = shown[0]
    say(f"{title}, by person")
    for person in headline.newcomers:
        label = {"before": person.label_before.overall, "after": person.label_after.overall}
        _side_by_side(person.subject, label, {"before": person.before, "after": person.after})
        _matrix(report.activities, [f"({person.subject}, at first)", *person.stages], person.matrix)
    _notes(report.notes)


def _one_model(report: ModelReport) -> None:
    _scorecard(report)
    _notes(report.notes)


def _compared(report: Comparison) -> None:
    names = [each.model for each in report.models]
    table(["", *names], ([figure, *values] for figure, values in report.figures().items()))
    say()
    table(["label right", *names], ([name, *values] for name, values in report.by_activity().items()))
    for each in report.models:
        _notes(f"{each.model}: {text}" for text in each.notes)


PRINTERS: dict[str, Callable[[Any], None]] = {
    "new-people": _held_out,
    "new-recordings": _held_out,
    "stream": _streamed,
    "personalise": _personalised,
    "model": _one_model,
    "models": _compared,
}
