"""Made-up motion as a function of time, so that any device can be simulated at any rate."""

import csv

import numpy as np

# Each activity's pace in Hz, its strength in m/s², and where gravity points.
ACTIVITIES = {
    "sitting": (0.3, 0.08, (0.0, 0.6, 0.8)),
    "walking": (1.8, 2.0, (0.0, 1.0, 0.0)),
    "jogging": (2.8, 7.0, (0.0, 1.0, 0.0)),
    "rowing": (0.6, 3.0, (0.8, 0.6, 0.0)),
    "brushing": (4.5, 1.2, (0.6, 0.0, 0.8)),
}
BRISK_WALK = (2.3, 4.0, (0.0, 1.0, 0.0))
"""A way of walking that a model takes for jogging."""
TAUGHT = ("sitting", "walking", "jogging", "rowing")
STREAMS = (("phone", "acc"), ("phone", "gyro"), ("watch", "acc"))
HEADER = ("subject", "recording", "view", "sensor", "time_s", "x", "y", "z", "label")
ROUTINES = {"commute": ("sitting", "walking"), "workout": ("jogging", "walking", "rowing")}
DAY_HEADER = (*HEADER, "routine")


def motion(activity, time_s, stream=STREAMS[0], person=0):
    """Readings [N, 3]."""
    pace, strength, up = ACTIVITIES[activity]
    rng = np.random.default_rng([person, STREAMS.index(stream), list(ACTIVITIES).index(activity)])
    t = np.asarray(time_s, float)[:, None]
    phase = 2 * np.pi * pace * rng.uniform(0.93, 1.07) * t + 0.8 * np.sin(0.5 * t) + np.array([0, 1.2, 2.9])
    wave = (np.sin(phase) + 0.3 * np.sin(2 * phase)) * np.array([0.5, 1, 0.3]) * rng.uniform(0.8, 1.2, 3)
    tremor = sum(np.sin(2 * np.pi * rng.uniform(0.2, 7, 3) * t + rng.uniform(0, 6, 3)) for _ in range(6))
    moving = strength * (wave * (1 + 0.2 * np.sin(0.23 * t)) + 0.08 * tremor)
    if stream[1] == "gyro":
        return 0.3 * moving
    return moving + 9.81 * (np.array(up) + rng.normal(0, 0.04, 3))


def rows(activities=TAUGHT, people=(0,), seconds=30, rate_hz=20, streams=STREAMS, start_s=0, labels=None):
    """The long table, with a recording for each person and activity. `labels` renames activities."""
    time_s = start_s + np.arange(round(seconds * rate_hz)) / rate_hz
    return [
        [f"p{person}", activity, *stream, round(t, 6), *xyz, (labels or {}).get(activity, activity)]
        for person in people
        for activity in activities
        for stream in streams
        for t, xyz in zip(
            time_s.tolist(), motion(activity, time_s, stream, person).round(4).tolist(), strict=True
        )
    ]


def days(people=(0,), rounds=2, seconds=8):
    """A continuous recording for each person and routine. Walking is part of both routines."""
    table = []
    for person in people:
        for routine, activities in ROUTINES.items():
            for number, activity in enumerate(activities * rounds):
                bout = rows([activity], [person], seconds, start_s=number * seconds)
                table += [[row[0], routine, *row[2:], routine] for row in bout]
    return table


def write(path, table, header=HEADER, without=(), **dialect):
    keep = [place for place, name in enumerate(header) if name not in without]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **dialect).writerows([row[i] for i in keep] for row in (header, *table))
    return path
