"""Each report, for people to read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from edge_mtmvis.cli.output import note, say, table

if TYPE_CHECKING:
    from edge_mtmvis.demo.run import DemoReport
    from edge_mtmvis.evaluation.metrics import Breakdown, Scores
    from edge_mtmvis.evaluation.personalise import Outcome, PersonaliseReport
    from edge_mtmvis.evaluation.stream import StreamReport
    from edge_mtmvis.exporting.export import ExportReport
    from edge_mtmvis.profiling.local import Profile
    from edge_mtmvis.signals.track import Repairs
    from edge_mtmvis.training.train import TrainReport
    from edge_mtmvis.training.update import UpdateReport


def repaired(repairs: Repairs) -> None:
    if str(repairs):
        note(f"Readings: {repairs}.")


def trained(report: TrainReport) -> None:
    repaired(report.repairs)
    people = "1 person" if len(report.subjects) == 1 else f"{len(report.subjects)} people"
    say(f"Trained on {people}, in windows of {report.window_s:g} s at {report.rate_hz:g} Hz.")
    say(f"Streams: {', '.join(report.streams)}")
    table(["activity", "windows"], report.labels.items())
    say(f"Saved {report.model}")


def updated(report: UpdateReport) -> None:
    repaired(report.repairs)
    table(
        ["person", "windows", "tested on", "accuracy before", "after", "new activities"],
        (
            (
                p.subject,
                p.windows,
                p.tested,
                p.accuracy_before,
                p.accuracy_after,
                ", ".join(p.new_activities) or None,
            )
            for p in report.people
        ),
    )
    say(f"Saved {report.model}. Export a person's model with --subject.")


def exported(report: ExportReport) -> None:
    table(
        [report.precision, "size kB", "error", "agreement %", "F1 loss", "µs a window"],
        (
            (
                f.format,
                f.size_bytes / 1e3,
                f"{f.max_error:.0e}",
                f"{f.agreement:.2f}",
                f.f1_loss,
                f.latency_us,
            )
            for f in report.files
        ),
    )
    say(f"Checked against torch on {report.checked_on}.")


def profiled(report: Profile) -> None:
    say(f"{report.hardware}. Times are p50 / p95 / p99 for one window.")
    table(
        [
            "bundle",
            "engine",
            "precision",
            "engine µs",
            "readings to label µs",
            "load ms",
            "memory MB",
            "file kB",
        ],
        (
            (
                m.bundle,
                m.engine_version,
                m.precision,
                *(
                    " / ".join(f"{t:.0f}" for t in vars(x).values())
                    for x in (m.engine_alone, m.readings_to_label)
                ),
                m.load_ms,
                m.memory_mb,
                m.size_bytes / 1e3,
            )
            for m in report.results
        ),
    )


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


def demonstrated(report: DemoReport) -> None:
    say(f"1. Train on smartwatch recordings of shoulder exercises, without {report.new_activity}")
    trained(report.training)
    say()
    say("2. Export and verify")
    exported(report.export)
    say()
    say(f"3. Teach the model a newcomer and {report.new_activity}, from the first half of their recordings")
    updated(report.update)
    say()
    say("4. Predict the second half, before and after (% of windows)")
    table(
        ["", "known activities right", f"{report.new_activity} right", f"{report.new_activity} unknown"],
        (
            (name, *vars(result).values())
            for name, result in (("before", report.before), ("after", report.after))
        ),
    )
    say()
    say("5. Profile")
    profiled(report.profile)
    say()
    say(f"Try: edge-mtmvis predict {report.bundle} {report.test_data}")
