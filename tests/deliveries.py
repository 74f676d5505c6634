"""The ways in which sensors deliver their readings, right and wrong.

A row is (stream, time_s, xyz), where the stream is a place in `motion.STREAMS`. A push is the same with
lists of times and values.
"""

from itertools import groupby

import numpy as np

from tests import motion

ACC, GYRO, WATCH = range(3)


def rows(seconds, rate_hz=20, streams=(ACC, GYRO), start_s=100.0, activity="jogging"):
    """In order of time. The gyroscope ticks just before the accelerometer."""
    table = []
    for stream in streams:
        time_s = start_s + np.arange(round(seconds * rate_hz)) / rate_hz + 0.004 * (stream != GYRO)
        xyz = motion.motion(activity, time_s, motion.STREAMS[stream], person=9).round(2).tolist()
        table += [(stream, round(t, 6), v) for t, v in zip(time_s.tolist(), xyz, strict=True)]
    return sorted(table, key=lambda row: row[1])


def batched(table, batch_s, swap=False):
    """A batch of one sensor and then of the other. With `swap`, they take turns to go first."""

    def arrival(row):
        batch = (row[1] - table[0][1]) // batch_s
        return batch, -row[0] if swap and batch % 2 else row[0]

    return sorted(table, key=arrival)


def shifted(table, by_s, when=lambda stream, time_s: True):
    """The same order of arrival, with other times."""
    return [(s, round(t + by_s, 6) if when(s, t) else t, v) for s, t, v in table]


def scaled(table, stream, by, from_s=0):
    return [(s, t, [round(by * x, 3) for x in v] if s == stream and t >= from_s else v) for s, t, v in table]


def retimed(table, change):
    return [(s, change(t), v) for s, t, v in table]


def delayed(table, stream, by_s):
    """The same times, with one stream arriving later."""
    return sorted(table, key=lambda row: row[1] + by_s * (row[0] == stream))


def singly(table):
    return [(stream, [time_s], [xyz]) for stream, time_s, xyz in table]


def in_chunks(table):
    """Each stretch of one stream's rows is one push."""
    stretches = [list(stretch) for _, stretch in groupby(table, lambda row: row[0])]
    return [(part[0][0], [row[1] for row in part], [row[2] for row in part]) for part in stretches]


def still_then_in_degrees(table, still_s):
    moves_s = table[0][1] + still_s
    resting = [(s, t, [0.1, -0.2, 0.05] if s == GYRO and t < moves_s else v) for s, t, v in table]
    return scaled(resting, GYRO, 180 / np.pi, moves_s)
