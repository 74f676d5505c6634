"""The cases of export/vectors/events.json."""

import numpy as np

from edge_mtmvis.bundle.manifest import EventSettings, FilterSettings
from edge_mtmvis.runtime.events import EventFinder
from edge_mtmvis.runtime.filter import LabelFilter
from edge_mtmvis.runtime.labels import Grounds, Prediction

NAMES = {"p": "punch", "f": "__proto__", "w": "walking", ".": "unknown"}
EVENTS = {
    "lag_s": 0.75,
    "activities": [
        {"label": "punch", "least_s": 0.5, "least_gap_s": 0.75},
        {"label": "__proto__", "least_s": 0.7, "least_gap_s": 1.0},
    ],
}


def case_of(text):
    """A letter is a window's label, and a space is a skipped window."""
    numbers = [number for number, letter in enumerate(text) if letter != " "]
    return {
        "rate_hz": 20,
        "window_samples": 40,
        "hop_samples": 5,
        "events": EVENTS,
        "numbers": numbers,
        "label": [NAMES[text[number]] for number in numbers],
        "confidence": [round(0.5 + number % 5 / 10, 1) for number in numbers],
    }


def predictions_of(case, origin_s=0.0):
    rule = LabelFilter([], FilterSettings.for_distances(1), 1, EventSettings(**case["events"]))
    hop_s, window_s = case["hop_samples"] / case["rate_hz"], case["window_samples"] / case["rate_hz"]
    for number, label, confidence in zip(case["numbers"], case["label"], case["confidence"], strict=True):
        start_s, grounds = origin_s + number * hop_s, Grounds(rule, None, [], hop_s)
        yield Prediction(
            start_s, start_s + window_s, label, label, confidence, np.ones(1), 0, grounds=grounds
        )


def found_in(case):
    finder = EventFinder()
    reports = [(at, finder.add(prediction)) for at, prediction in enumerate(predictions_of(case))]
    return [
        {"at": at, "label": e.label}
        | {name: round(getattr(e, name), 6) for name in ("start_s", "end_s", "confidence")}
        for at, e in [*reports, (None, finder.flush())]
        if e
    ]


def event_cases():
    for name, text in (
        ("one event, and one that is too short", "..ppp.....p....ff.."),
        ("two like events", ".pp...pp."),
        ("a short break does not make a second", ".ppp..ppp..pp...."),
        ("pieces add up", ".f.f..f."),
        ("one straight after another", "ppfffww"),
        ("one within another starts after it", ".fppff."),
        ("long activities are no events", "wwwwppwwww"),
        ("a skipped window ends an event and starts afresh", ".pp pp.f ff."),
        ("the recording ends within one", "..fff"),
    ):
        case = case_of(text)
        yield {"name": name, **case, "found": found_in(case)}
