import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_mtmvis.signals.layout import Layout, StreamSpec
from edge_mtmvis.signals.track import Repairs, Track, drop_invalid, put_in_order
from edge_mtmvis.signals.windows import UNLABELLED, cut_windows, label_windows

LAYOUT = Layout((StreamSpec("phone", "acc"), StreamSpec("watch", "acc")), 50.0, 125, 62)


def track(time_s, signal=lambda t: np.sin(2 * np.pi * t), label=None):
    return Track(np.rint(time_s * 1e6), np.tile(signal(time_s), (3, 1)).astype(np.float32), label)


def cut(tracks, origin_us=0.0):
    return [np.concatenate(part) for part in zip(*cut_windows(LAYOUT, tracks, origin_us), strict=True)]


@pytest.mark.parametrize("rate_hz", [47, 50, 53, 100, 200, 833])
def test_any_rate_with_jitter_gives_the_true_signal(rate_hz):
    time_s = (np.arange(12 * rate_hz) + np.random.default_rng(0).uniform(-0.2, 0.2, 12 * rate_hz)) / rate_hz
    number, signal, _ = cut({0: track(time_s)})
    truth = np.sin(2 * np.pi * (number[:, None] * 62 + np.arange(125)) / 50)
    assert number.tolist() == list(range(8))
    assert np.abs(signal[1:, 0, 0] - truth[1:]).max() < 0.01


@pytest.mark.parametrize(
    ("rate_hz", "hum_hz"), [(100, 27), (100, 48), (200, 40), (200, 51), (200, 98), (400, 149)]
)
def test_vibration_above_nyquist_does_not_alias(rate_hz, hum_hz):
    humming = track(np.arange(12 * rate_hz) / rate_hz, lambda t: np.sin(2 * np.pi * hum_hz * t))
    assert np.abs(cut({0: humming})[1][1:-1]).max() < 0.01


def test_no_window_spans_a_gap_and_the_other_view_goes_on():
    time_s = np.arange(1500) / 50
    broken = time_s[(time_s < 10) | (time_s >= 11)]
    number, signal, present = cut({0: track(broken), 1: track(time_s)})
    start_s = number * 1.24
    touches_gap = (start_s + 2.48 > 10) & (start_s < 11)
    assert present[:, 1].all()
    assert (present[:, 0] == ~touches_gap).all()
    assert not signal[touches_gap, 0].any()
    assert cut({0: track(broken)})[0].tolist() == number[~touches_gap].tolist()


def test_a_gap_of_years_costs_nothing():
    time_s = np.concatenate([np.arange(200) / 50, 1e8 + np.arange(200) / 50])
    assert len(cut({0: track(time_s)})[0]) == 3


@given(st.integers(0, 2**31), st.integers(0, 2 * 10**15))
def test_order_repeats_nan_and_the_clocks_offset_change_no_window(seed, offset_us):
    rng = np.random.default_rng(seed)
    clean = track(np.cumsum(rng.uniform(0.002, 0.03, 500)))
    rows = rng.permutation(np.concatenate([np.arange(500), rng.integers(500, size=20)]))
    messy = Track(
        np.append(clean.time_us[rows], [np.nan, 5.0]) + offset_us,
        np.hstack([clean.xyz[:, rows], np.float32([[0, 0], [0, np.inf], [0, 0]])]),
    )
    repairs = Repairs()
    tidy = put_in_order(drop_invalid(messy, repairs), repairs)
    assert (repairs.invalid, repairs.repeated, repairs.conflicting) == (2, 20, 0)
    assert repairs.out_of_order > 0
    np.testing.assert_array_equal(cut({0: tidy}, tidy.time_us[0])[1], cut({0: clean}, clean.time_us[0])[1])


def test_a_window_has_a_label_only_if_one_label_covers_it():
    time_s = np.arange(750) / 50
    labels = np.select([time_s < 5, time_s < 10], [0, 1], UNLABELLED).astype(np.int32)
    unlabelled = np.full(750, UNLABELLED, np.int32)
    tracks = {0: track(time_s, label=labels), 1: track(time_s, label=unlabelled)}
    assert label_windows(LAYOUT, tracks, 0.0, np.arange(10)).tolist() == [0, 0, 0, -1, -1, 1, 1, -1, -1, -1]
    tracks[1] = track(time_s, label=np.ones(750, np.int32))
    assert label_windows(LAYOUT, tracks, 0.0, np.array([0, 5])).tolist() == [-1, 1]
