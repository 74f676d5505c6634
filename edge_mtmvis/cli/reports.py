"""Each report, for people to read."""

from __future__ import annotations

from typing import TYPE_CHECKING

from edge_mtmvis.cli.output import note, say, table
from edge_mtmvis.cli.profile import profiled
from edge_mtmvis.cli.trained import estimated, events_found, unlabelled_time

if TYPE_CHECKING:
    from edge_mtmvis.client.sync import PullReport, UploadReport
    from edge_mtmvis.demo.run import DemoReport
    from edge_mtmvis.exporting.export import ExportReport
    from edge_mtmvis.prototypes.effect import Effect
    from edge_mtmvis.runtime.teaching import TeachReport
    from edge_mtmvis.signals.track import Repairs
    from edge_mtmvis.training.train import TrainReport
    from edge_mtmvis.training.update import UpdateReport
    from edge_mtmvis.wire.messages import Change


def repaired(repairs: Repairs) -> None:
    if str(repairs):
        note(f"Readings: {repairs}.")


def trained(report: TrainReport) -> None:
    repaired(report.repairs)
    people = "1 person" if len(report.subjects) == 1 else f"{len(report.subjects)} people"
    say(f"Trained on {people}, in windows of {report.window_s:g} s at {report.rate_hz:g} Hz.")
    say(f"Streams: {', '.join(report.streams)}")
    if report.left_out:
        say(f"Not used: {', '.join(report.left_out)}.")
    if "mag" in report.left_out:
        say("  A magnetometer learns places, so it must do better on new people. --magnetometer keeps it.")
    table(["activity", "windows"], report.labels.items())
    if report.routines:
        table(["routine", "windows"], report.routines.items())
    if report.events:
        events_found(report)
    if report.unlabelled:
        unlabelled_time(report.unlabelled)
    if report.labels:
        estimated(report.estimate)
    say(f"Saved {report.model}")


def _points(changes: dict[str, float]) -> str:
    return ", ".join(f"{label} {points:g}" for label, points in changes.items())


def _effect(effect: Effect, whose: str = "") -> None:
    if effect.takes_over:
        say(f"Forced: it takes over {effect.takes_over}{whose}.")
    if effect.others_before is None:
        return
    before, after = effect.others_before, effect.others_after
    line = f"Other activities{whose}, on the memory: {before}% before, {after}% after."
    if effect.lost:
        line += f" Points lost: {_points(effect.lost)}."
    if effect.gained:
        line += f" Points gained: {_points(effect.gained)}."
    say(line)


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
    for person in report.people:
        _effect(person, f" for {person.subject}" if len(report.people) > 1 else "")
    say(f"Saved {report.model}. Export a person's model with --subject.")


def taught(report: TeachReport) -> None:
    repaired(report.repairs)
    table(
        ["activity", "windows", "new"],
        ((x, n, x in report.new_activities) for x, n in report.windows.items()),
    )
    say(f"Accuracy on these windows: {report.accuracy_before}% before, {report.accuracy_after}% after.")
    _effect(report)


def changed(change: Change) -> None:
    parts = [f"{change.kind.capitalize()} {change.id}: {change.state}"]
    if change.state == "applied":
        parts[0] += f" as version {change.version}"
    if change.tested:
        parts.append(f"Accuracy on its last {change.tested} windows: {change.accuracy_before}% before")
        parts[-1] += f", {change.accuracy_after}% after"
    if change.new_activities:
        parts.append(f"New: {', '.join(change.new_activities)}")
    say(f"{'. '.join(parts)}. {change.reason or ''}".strip())
    if change.state == "applied":
        _effect(change)


def uploaded(report: UploadReport) -> None:
    repaired(report.repairs)
    for change in report.stages:
        changed(change)
    if not report.stages:
        say("No stage was waiting.")
    elif report.stages[-1].state == "waiting":
        say("What waits is safe on disk. The next `upload` sends it, with or without DATA.")


def pulled(report: PullReport) -> None:
    say(f"{report.bundle} {'is now' if report.changed else 'was already'} at version {report.version}.")
    if report.waiting:
        say(f"Stages that still wait on disk: {report.waiting}. `upload` sends them.")
    if report.set_aside:
        say(f"Stages that the server did not take: {report.set_aside}. `upload --retry` says why.")
    for change in report.unlearned:
        changed(change)
    if report.unlearned:
        say("`remote force ID` learns such a stage, for 7 days from its upload.")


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
    if report.sources:
        say(f"{' and '.join(report.sources)} hold the same graph. `profile --target cortex-m4` checks them.")


def demonstrated(report: DemoReport) -> None:
    say(f"1. Train on smartwatch recordings of shoulder exercises, without {report.new_activity}")
    trained(report.training)
    say()
    say("2. Export and verify")
    exported(report.export)
    say()
    say(f"3. Upload half of a newcomer's recordings, with {report.new_activity}, to a fine-tuner on loopback")
    uploaded(report.upload)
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
