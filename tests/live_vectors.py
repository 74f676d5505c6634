"""The cases of export/vectors/live.json, and how Python answers them."""

import numpy as np

from edge_mtmvis import InputError
from edge_mtmvis.signals.live.windower import Windower
from edge_mtmvis.signals.track import Repairs
from tests.deliveries import (
    ACC,
    GYRO,
    WATCH,
    batched,
    delayed,
    in_chunks,
    retimed,
    rows,
    scaled,
    shifted,
    singly,
    still_then_in_degrees,
)

CAUSES = {
    "ahead of": "clocks differ",
    "share their time": "rounded times",
    "s apart": "too far apart",
    "lie within": "too close",
    "typical magnitude": "acc unit",
    "too fast": "gyro unit",
}


def deliveries():
    """Slow sensors keep the file small."""
    short, long = rows(9, 8), rows(20, 8)

    def at(stream, time_s):
        return lambda s, t: s == stream and time_s <= t < time_s + 0.1

    yield "steady", singly(short)
    yield "filtered, in chunks", in_chunks(batched(rows(6, 50), 0.2))
    yield "a sensor stops", singly([r for r in rows(12, 8) if r[0] == ACC or r[1] < 104])
    yield "a sensor has a gap", singly([r for r in rows(12, 8) if r[0] == ACC or not 104 < r[1] < 105])
    yield "batches of 5 s, a reading at a time", singly(batched(long, 5))
    yield "batches of 10 s that swap their order", singly(batched(rows(30, 4), 10, swap=True))
    yield "batches of 5 s, whole", in_chunks(batched(long, 5))
    yield "a view is always 4 s late", singly(delayed(rows(20, 4, (ACC, GYRO, WATCH)), WATCH, 4))
    yield "a reading is 50 s ahead", singly(shifted(short, 50, at(ACC, 104)))
    yield "a reading is 50 s behind", singly(shifted(short, -50, at(GYRO, 104)))
    yield "the first reading is an hour ahead", singly(shifted(short, 3600, at(GYRO, 100)))
    yield "a chunk ends an hour ahead", in_chunks(shifted(batched(short, 1), 3600, at(ACC, 104.875)))
    yield "the clock leaps an hour", singly(shifted(rows(12, 8), 3600, lambda _, t: t >= 106))
    yield "the clock restarts", singly(shifted(rows(12, 8), -106, lambda _, t: t >= 106))
    yield "it restarts within a batch", singly(shifted(batched(long, 5), -112, lambda _, t: t >= 112))
    again = [r for r in long if r[0] == GYRO and 104 <= r[1] < 110]
    yield "a sensor sends 6 s again", singly(long[:160] + again + long[160:240])
    yield "a clock is 5 s ahead", singly(shifted(short, 5, lambda s, _: s == GYRO))
    yield "one clock restarts", singly(shifted(rows(12, 8), -104, lambda s, t: s == GYRO and t >= 104))
    yield "times in float32", singly(retimed(short, lambda t: float(np.float32(t + 1.7e9))))
    yield "times a thousand times too large", singly(retimed(short[:40], lambda t: round(t * 1000)))
    yield "times a thousand times too small", singly(retimed(rows(4, 100, [ACC]), lambda t: t / 1000))
    yield "acc in g", singly(scaled(short, ACC, 1 / 9.81))
    yield "acc in mg", singly(scaled(short, ACC, 1000 / 9.81))
    yield "deg/s after a still start", singly(still_then_in_degrees(short, 5))


def answer(layout, streams, pushes):
    """The `windows` and the `refusal` of a case."""
    windower = Windower(layout, dict.fromkeys(streams, False), 2.0, Repairs())
    feeds, windows = {feed.place: feed for feed in windower.feeds}, []

    def note(cuts, push):
        for origin_us, first, signal, present in cuts:
            for number, window in enumerate(signal, first):
                start_us = round(origin_us + number * layout.hop_us)
                means = window.mean(axis=2, dtype=float).round(5).tolist()
                marks = present[0].astype(int).tolist()
                windows.append({"push": push, "start_us": start_us, "present": marks, "means": means})

    for push, (stream, time_us, xyz) in enumerate(pushes):
        try:
            note(windower.add(feeds[stream], np.array(time_us) / 1e6, np.float32(xyz)), push)
        except InputError as error:
            [cause] = [cause for words, cause in CAUSES.items() if words in str(error)]
            return {"windows": windows, "refusal": cause}
    note(windower.flush(), None)
    return {"windows": windows, "refusal": None}


def live_cases(layout):
    for name, given in deliveries():
        pushes = [[stream, [round(t * 1e6) for t in time_s], xyz] for stream, time_s, xyz in given]
        streams = sorted({push[0] for push in pushes})
        yield {"name": name, "streams": streams, **answer(layout, streams, pushes), "pushes": pushes}
