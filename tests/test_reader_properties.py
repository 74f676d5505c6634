"""How a motion is written down, and in what pieces it is read, changes no window."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_mtmvis.recordings import spool, spooled, text
from edge_mtmvis.recordings.reader import open_recordings
from edge_mtmvis.signals.layout import Layout, StreamSpec
from edge_mtmvis.signals.windows import cut_windows, label_windows
from tests import motion

LAYOUT = Layout(tuple(StreamSpec(*stream) for stream in motion.STREAMS), 20.0, 50, 25)
CLOCKS = {"time_s": 6, "Time (ms)": 3, "time [µs]": 0, "timestamp_ns": -3}
UNITS = {
    "acc": {"m/s2": 1, "m/s²": 1, "M/S^2": 1, "m s-2": 1, "g": 9.80665, "mg": 0.00980665},
    "gyro": {"rad/s": 1, "rad/sec": 1, "deg/s": np.pi / 180, "°/s": np.pi / 180, "DPS": np.pi / 180},
}


def readings(seed):
    """Streams at their own jittery rates, with gaps, repeats, and labels that come back."""
    rng, rows = np.random.default_rng(seed), []
    for stream in motion.STREAMS:
        steps = rng.uniform(0.7, 1.3, 900) * 1e6 / rng.choice([17, 20, 50, 90])
        steps[rng.integers(0, 900, 3)] = rng.uniform(2e5, 3e6, 3)
        time_us = np.cumsum(steps).astype(int)
        for t, xyz in zip(time_us.tolist(), motion.motion("walking", time_us / 1e6, stream), strict=True):
            rows += [(*stream, t, xyz, ["a", "b,\nc", ""][t // 5_000_000 % 3])] * (1 + (t % 50 == 0))
    return rows


def save(path, rows, clock="time_s", offset_us=0, units=("m/s2", "rad/s")):
    unit_of, power = dict(zip(UNITS, units, strict=True)), CLOCKS[clock]
    table = [
        [
            view,
            sensor,
            f"{t + offset_us}e{-power}",
            *xyz / UNITS[sensor][unit_of[sensor]],
            unit_of[sensor],
            label,
        ]
        for view, sensor, t, xyz, label in rows
    ]
    return motion.write(path, table, ["view", "sensor", clock, "x", "y", "z", "unit", "label"])


def joined(blocks):
    windows, labels = zip(*blocks, strict=True)
    return [*map(np.concatenate, zip(*windows, strict=True)), np.concatenate(labels)]


def whole(path):
    with open_recordings(path) as (stored,):
        recording = stored.load()
    tracks, origin_us = recording.bind(LAYOUT)
    return recording.repairs, joined(
        (windows, recording.label_names(label_windows(LAYOUT, tracks, origin_us, windows.number)))
        for windows in cut_windows(LAYOUT, tracks, origin_us)
    )


def assert_same_windows(found, expected):
    """To float32's rounding: the filter adds in an order that depends on the size of a block."""
    np.testing.assert_allclose(found.pop(1), expected.pop(1), atol=1e-5)
    for column, wanted in zip(found, expected, strict=True):
        np.testing.assert_array_equal(column, wanted)


@settings(max_examples=20)
@given(st.integers(0, 99), st.sampled_from(["stream", "time", "reversed", "shuffled"]), st.integers(1, 60))
def test_row_order_and_chunking_change_no_window(tmp_path_factory, seed, order, size):
    path, rows = tmp_path_factory.mktemp("order") / "a.csv", readings(seed)
    repairs, expected = whole(save(path, rows))
    keys = {"stream": np.arange(len(rows)), "time": np.array([row[2] for row in rows])}
    keys |= {"reversed": -keys["time"], "shuffled": np.random.default_rng(seed).random(len(rows))}
    save(path, [rows[i] for i in np.argsort(keys[order])])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK_CHARACTERS", 20_000 + 1000 * size)
        patch.setattr(spool.Spool, "STRIDE", 8)
        patch.setattr(spool, "HELD_READINGS", 500)
        patch.setattr(spooled, "PIECE_READINGS", 16 * size)
        with open_recordings(path) as (stored,):
            blocks = list(stored.windows(LAYOUT))
    assert len(blocks) > 1
    assert stored.repairs.repeated == repairs.repeated > 0
    assert bool(stored.repairs.out_of_order) == (order in ("reversed", "shuffled"))
    assert_same_windows(joined(blocks), expected)


@settings(max_examples=20)
@given(
    st.integers(0, 99),
    st.sampled_from(list(CLOCKS)),
    st.one_of(st.integers(-(10**12), 10**12), st.integers(17 * 10**14, 18 * 10**14)),
    st.tuples(*(st.sampled_from(list(spellings)) for spellings in UNITS.values())),
)
def test_time_offset_and_unit_spelling_change_no_window(tmp_path_factory, seed, clock, offset_us, units):
    path, rows = tmp_path_factory.mktemp("units") / "a.csv", readings(seed)
    expected = whole(save(path, rows))[1]
    assert_same_windows(whole(save(path, rows, clock, offset_us, units))[1], expected)
