"""The live stream, however its sensors deliver."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_mtmvis import InputError, Recognizer, Units
from edge_mtmvis.signals.live.windower import Windower
from edge_mtmvis.signals.track import Repairs
from tests import motion
from tests.conftest import ROOT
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
from tests.live_vectors import answer

VECTORS = ROOT / "export/vectors"
RECOGNIZER = Recognizer.load(VECTORS / "bundle")
LAYOUT = RECOGNIZER.manifest.layout
WAYS = pytest.mark.parametrize("way", [singly, in_chunks])


def each(name):
    cases = json.loads((VECTORS / name).read_text())
    return pytest.mark.parametrize("case", cases, ids=[case["name"] for case in cases])


def push_all(stream, pushes):
    found = []
    for place, time_s, xyz in pushes:
        view, sensor = motion.STREAMS[place]
        one = len(time_s) == 1
        found += stream.push(sensor, time_s[0] if one else time_s, xyz[0] if one else xyz, view)
    return found


def live(pushes, views=("phone",), **options):
    stream = RECOGNIZER.stream(views, **options)
    return push_all(stream, pushes) + stream.flush()


def predicted(table, folder):
    lines = [[*motion.STREAMS[stream], time_s, *xyz] for stream, time_s, xyz in table]
    found = RECOGNIZER.predict(motion.write(folder / "delivered.csv", lines, motion.HEADER[2:-1]))
    return [p._replace(start_s=p.start_s + p.clock_s) for p in found]


def assert_same(found, expected, from_s=-np.inf):
    found, expected = ([p for p in answers if p.start_s >= from_s] for answers in (found, expected))
    assert expected
    assert [p.start_s for p in found] == pytest.approx([p.start_s for p in expected], abs=1e-5, rel=0)
    np.testing.assert_allclose([p.unknown for p in found], [p.unknown for p in expected], atol=1e-3)
    np.testing.assert_allclose(
        [p.probabilities for p in found], [p.probabilities for p in expected], atol=1e-4
    )
    assert [p.label for p in found] == [p.label for p in expected]


@each("windows.json")
def test_the_windower_gives_the_reference_windows(case):
    windower = Windower(LAYOUT, dict.fromkeys(range(3), False), 2.0, Repairs())
    cuts = []
    for readings in case["readings"]:
        feed = windower.feeds[LAYOUT.find((readings["view"], readings["sensor"]))]
        cuts += windower.add(feed, np.array(readings["time_us"]) / 1e6, np.float32(readings["xyz"]))
    cuts += windower.flush()
    assert [cut.first + row for cut in cuts for row in range(len(cut.signal))] == case["numbers"]
    assert [cut.present[0].tolist() for cut in cuts for _ in cut.signal] == case["present"]
    np.testing.assert_allclose(np.concatenate([cut.signal for cut in cuts]), case["windows"], atol=1e-4)


@each("live.json")
def test_the_windower_gives_the_reference_live_answers(case):
    found = answer(LAYOUT, case["streams"], case["pushes"])
    assert found["refusal"] == case["refusal"]
    for ours, theirs in zip(found["windows"], case["windows"], strict=True):
        np.testing.assert_allclose(ours["means"], theirs["means"], atol=1e-4)
        assert ours | {"means": 0} == theirs | {"means": 0}


@pytest.mark.parametrize("views", [["phone"], None], ids=["named", "with a silent view"])
@pytest.mark.parametrize(("batch_s", "rate_hz", "swap"), [(5, 50, False), (10, 20, True), (30, 20, False)])
@WAYS
def test_after_the_first_batch_the_answers_are_those_of_predict(folder, way, batch_s, rate_hz, swap, views):
    table = rows(4 * batch_s, rate_hz)
    assert_same(live(way(batched(table, batch_s, swap)), views), predicted(table, folder), 100 + batch_s)


def test_minutes_in_one_push_give_the_answers_of_predict(folder):
    table = rows(200, 45)
    assert_same(live(in_chunks(batched(table, 200))), predicted(table, folder))


def test_batches_are_answered_as_they_come_and_a_pause_loses_nothing(folder):
    table = rows(25) + rows(35, start_s=1000)
    stream = RECOGNIZER.stream(["phone"])
    pushes = singly(batched(shifted(table, -875, lambda _, t: t >= 1000), 10))
    pushes = [(s, [t + 875 * (t >= 125)], xyz) for s, [t], xyz in pushes]
    assert_same(push_all(stream, pushes), predicted(table, folder), 110)
    assert not stream.flush()


def test_a_view_that_is_always_late_is_waited_for(folder):
    table = rows(30, streams=(ACC, GYRO, WATCH))
    assert_same(live(singly(delayed(table, WATCH, 5)), None), predicted(table, folder), 107)


@pytest.mark.parametrize(("steady_s", "longest_s"), [(0, 12.2), (70, 2.2)])
def test_a_sensor_that_stops_after_a_batch_is_waited_for_once_and_only_for_a_minute(steady_s, longest_s):
    stream, stops_s = RECOGNIZER.stream(["phone"]), 110 + steady_s
    table = rows(steady_s + 40)
    push_all(stream, singly(batched(table[:400], 10)))
    later = [row for row in table[400:] if row[0] == ACC or row[1] < stops_s]
    delays = [row[1] - p.end_s for row in later for p in push_all(stream, singly([row]))]
    assert longest_s - 0.4 < max(delays) < longest_s
    assert delays[-1] < 2.1


@given(
    row=st.integers(2, 799),
    by_s=st.sampled_from([30, 50, 3600, 1e9, -50, -3600]),
    count=st.sampled_from([1, 2, 6]),
    chunk=st.sampled_from([0, 5, 25, 400]),
)
def test_wild_times_cost_only_their_own_readings(row, by_s, count, chunk):
    table, wild = rows(20), slice(row, row + count)
    faulty, clean = table.copy(), table.copy()
    faulty[wild] = shifted(table[wild], by_s)
    del clean[wild]
    if chunk:
        faulty = [faulty[row] for row in sorted(range(800), key=lambda row: (row // (2 * chunk), row % 2))]
    assert_same(live(in_chunks(faulty) if chunk else singly(faulty)), live(singly(clean)))


@pytest.mark.parametrize("by_s", [50, 3600, -50, -3600])
def test_a_wild_first_reading_costs_one_reading_and_is_counted(by_s):
    table, stream = rows(10), RECOGNIZER.stream(["phone"])
    found = push_all(stream, singly(shifted(table[:1], by_s) + table[1:])) + stream.flush()
    assert_same(found, live(singly(table[1:])))
    assert str(stream.repairs) == "1 dropped for a time far from the others"


@pytest.mark.parametrize("by_s", [50, 3600, 1.7e9, -10, -115, -3600])
@pytest.mark.parametrize("batch_s", [0.001, 1, 4])
def test_a_clock_that_leaps_or_restarts_carries_on(by_s, batch_s):
    table = rows(35)
    pushes = singly(shifted(batched(table, batch_s), by_s, lambda _, t: t >= 115))
    before, after = table[:600], shifted(table[600:], by_s)
    found, expected = live(pushes), live(singly(before)) + live(singly(after))
    assert len(found) == len(expected)
    assert_same(found[5:], expected[5:])


def test_one_sensor_with_a_wrong_batch_costs_seconds():
    table = shifted(batched(rows(40), 5), 3600, lambda s, t: s == ACC and 115 <= t < 120)
    assert_same(live(in_chunks(table))[-10:], live(singly(rows(40)))[-10:])


@WAYS
def test_readings_that_are_sent_again_change_nothing(way):
    table = rows(20)
    again = [row for row in table[:400] if row[0] == GYRO]
    assert_same(live(way(table[:400] + again + table[400:])), live(singly(table)))


@pytest.mark.parametrize("by_s", [5, -5, 3600])
@pytest.mark.parametrize("from_s", [0, 110])
@pytest.mark.parametrize("chunk_s", [0.001, 1])
def test_a_sensor_on_another_clock_is_named(by_s, from_s, chunk_s):
    table = shifted(batched(rows(25), chunk_s), by_s, lambda s, t: s == GYRO and t >= from_s)
    ahead, behind = ("gyro", "acc") if by_s > 0 else ("acc", "gyro")
    with pytest.raises(
        InputError, match=rf"clock of phone/{ahead} is [\d.]+ s ahead of that of phone/{behind}"
    ):
        live(in_chunks(table))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: np.float32(t + 1.7e9), "float32 are rounded to steps of 128 s"),
        (lambda t: np.float32(t + 1e6), "float32 are rounded"),
        (lambda t: float(np.float32(t + 1.7e9)), "rounded, as float32"),
        (lambda t: float(np.float32(t + 2e6)), "rounded, as float32"),
        (int, "rounded"),
        (lambda t: t * 1000, "in seconds"),
        (lambda t: t / 3600, "in seconds"),
    ],
)
@WAYS
def test_times_that_are_rounded_or_in_another_unit_are_named(way, change, cause):
    with pytest.raises(InputError, match=cause):
        live(way(retimed(batched(rows(20, 50), 1), change)))


def test_float32_times_are_fine_while_they_are_small():
    assert {p.label for p in live(singly(retimed(rows(10), np.float32)))} == {"jogging"}


@WAYS
def test_a_wrong_unit_is_refused_whenever_it_shows(way):
    table = batched(rows(20), 1)
    degrees = way(still_then_in_degrees(table, 10))
    with pytest.raises(InputError, match="deg/s"):
        live(degrees)
    assert live(degrees, units=Units(gyro="deg/s"))[-1].label == "jogging"
    asleep_then_g = [(s, t, [0, 0, 0] if t < 105 else v) for s, t, v in scaled(table, ACC, 1 / 9.81)]
    with pytest.raises(InputError, match="is in g"):
        live(way(asleep_then_g))


def test_a_glitch_or_a_fall_is_no_wrong_unit():
    table = rows(20)
    table[300] = GYRO, table[300][1], [900.0, 0.0, 0.0]
    table[500:600] = scaled(table[500:600], ACC, 0.1)
    assert len(live(singly(table))) == 15


def test_a_stream_goes_on_after_a_refusal():
    stream = RECOGNIZER.stream(["phone"])
    with pytest.raises(InputError):
        push_all(stream, singly(scaled(rows(10), GYRO, 57)))
    assert_same(push_all(stream, singly(rows(10))), live(singly(rows(10))))


@pytest.mark.parametrize(
    ("sensor", "by", "units", "cause"),
    [
        ("gyro", 180 / np.pi, Units(gyro="deg/s"), "deg/s"),
        ("acc", 1 / 9.80665, Units(acc="g"), "is in g"),
        ("acc", 1000 / 9.80665, Units(acc="mg"), "real unit"),
    ],
)
def test_windows_in_a_wrong_unit_are_refused_or_converted(sensor, by, units, cause):
    name, time_s = f"phone/{sensor}", np.arange(50) / 20
    windows = np.stack([motion.motion(a, time_s, ("phone", sensor)) for a in ["sitting"] * 300 + ["jogging"]])
    with pytest.raises(InputError, match=cause):
        RECOGNIZER.predict_windows({name: windows * by})
    converted = RECOGNIZER.predict_windows({name: windows * by}, units)
    np.testing.assert_allclose(converted, RECOGNIZER.predict_windows({name: windows}), atol=1e-4)
