"""Made-up gestures of a wand. Each is a stroke or two from rest, and no two repetitions are alike."""

import numpy as np

from tests import motion

RATE_HZ = 50
HEADER = ("time_s", "acc_x", "acc_y", "acc_z", "label")
# Each gesture's seconds, and its cycles and strength along each axis. Left and right differ only in order.
GESTURES = {
    "left": (0.9, (1, 1, 1), (9, 0, 1)),
    "right": (0.9, (1, 1, 1), (-9, 0, 1)),
    "punch": (0.7, (1, 1, 2), (1, 14, 3)),
    "shake": (1.2, (4, 1, 4), (2, 1, 12)),
}
TAUGHT = ("left", "right", "punch")


def rest(seconds, rng):
    return rng.normal([0, 0, 9.81], 0.04, (round(seconds * RATE_HZ), 3))


def gesture(name, rng):
    seconds, cycles, strengths = GESTURES[name]
    values = rest(seconds * rng.uniform(0.85, 1.15), rng)
    phase = np.linspace(0, 2 * np.pi, len(values))[:, None]
    return values + np.sin(phase * cycles) * strengths * rng.uniform(0.8, 1.2, 3)


def write(path, pieces):
    """`pieces` are pairs of readings and their label. Returns each labelled one's start, end and label."""
    rows, spans = [], []
    for values, label in pieces:
        first = len(rows)
        rows += [[(first + n) / RATE_HZ, *xyz, label] for n, xyz in enumerate(values.round(3).tolist())]
        spans += [(first / RATE_HZ, len(rows) / RATE_HZ, label)] * bool(label)
    path.parent.mkdir(parents=True, exist_ok=True)
    motion.write(path, rows, HEADER, without=["label"] * (not spans))
    return spans


def write_clips(folder, names=TAUGHT, count=10, rest_s=0.0):
    """A folder for each gesture, with a file for each repetition."""
    rng = np.random.default_rng(1)
    for name in names:
        for number in range(count):
            values = np.vstack([rest(rest_s, rng), gesture(name, rng), rest(rest_s, rng)])
            write(folder / name / f"{number}.csv", [(values, "")])
    return folder


def write_session(path, names, pause_s=2.0, seed=2):
    """A continuous recording. The name `walking` is half a minute of that."""
    rng = np.random.default_rng(seed)
    pieces = [(rest(4, rng), "")]
    for name in names:
        is_long = name in motion.ACTIVITIES
        values = motion.motion(name, np.arange(0, 30, 1 / RATE_HZ)) if is_long else gesture(name, rng)
        pieces += [(values, name), (rest(pause_s, rng), "")]
    return write(path, [*pieces, (rest(10, rng), "")])
