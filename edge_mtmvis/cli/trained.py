"""The report of `train`, for people to read."""

from __future__ import annotations

from typing import TYPE_CHECKING

from edge_mtmvis.cli.output import say

if TYPE_CHECKING:
    from edge_mtmvis.training.findings import Estimate, UnlabelledTime
    from edge_mtmvis.training.train import TrainReport

_SET_ASIDE = {
    "people": "people whom a first fit had not met",
    "sessions": "sessions that a first fit had not seen",
    "recordings": "recordings that a first fit had not seen",
    "time": "the last quarter of each recording",
}


def events_found(report: TrainReport) -> None:
    lengths = ", ".join(f"{label} ({length_s:.1f} s)" for label, length_s in report.events.items())
    say(f"Events, with their typical lengths: {lengths}.")
    say(
        f"  So there is a window of {report.window_s:g} s every {report.hop_s:.2g} s, labelled by one moment "
        "in it. --window, --hop and --events override this."
    )
    if report.clips:
        say(f"  {report.clips:,} clips were joined by made-up pauses, which are learned as `unknown`.")
    say("  `predict --episodes` gives one row for each event, and `evaluate` counts those found and false.")


def unlabelled_time(found: UnlabelledTime) -> None:
    background = found.used_as == "background"
    verdict = "were learned as background, which is answered `unknown`" if background else "were ignored"
    say(f"{found.windows:,} unlabelled windows {verdict}.")
    if found.told_apart is not None:
        other = "ignore" if background else "background"
        share = f"{found.told_apart:.0f}%"
        say(f"  {share} of them could be told from the activities. --unlabelled {other} overrides this.")


def estimated(estimate: Estimate | None) -> None:
    if estimate is None:
        say("There is too little data to estimate how good the model is.")
        return
    say(
        f"Estimate: `label` is right {estimate.accuracy:.0f}% of the time, "
        f"and `unknown` {estimate.unknown:.0f}%, on {_SET_ASIDE[estimate.by]} ({estimate.windows:,} windows)."
    )
    if estimate.by == "time":
        say("  This flatters, since the rest of those recordings was fitted. Record another day to know.")
    for each in estimate.confusions:
        say(f"  {each.share:.0f}% of {each.activity} was answered as {each.answered}.")
    if estimate.not_tested:
        say(f"  Not tested: {', '.join(estimate.not_tested)}.")
