"""Rows are put in order, but two recordings never mix."""

import numpy as np
import pytest

from edge_mtmvis import InputError
from edge_mtmvis.recordings import spooled, text
from edge_mtmvis.recordings.reader import read_recordings
from tests.real import save, table, takes, xyz

HEADER = f"time_ms|{xyz('acc_{}', 'gyro_{}')}|label"


def read(folder, time_ms, values, labels):
    return list(read_recordings(save(folder, {"a.csv": table(HEADER, time_ms, values, labels)})))


def joined(rng):
    """Real recordings end to end, on a clock that restarts, steps back or wraps. Labels tell them apart."""
    times, values, labels, start = [], [], [], int(rng.choice([0, 60_000, 1_710_000_000_000]))
    tick = int(rng.choice([1, 1, 100]))
    for number, take in enumerate(rng.choice(len(takes()), rng.integers(2, 5), replace=False)):
        count = rng.integers(40, 600)
        times.append((start + 20 * np.arange(count) + rng.integers(0, 8, count)) // tick * tick)
        values.append(np.hstack(takes()[take])[:count])
        labels += [f"take{number}"] * count
        back = rng.choice([times[-1][-1] - times[0][0], rng.integers(300, 20 * count), 65_536, 3_600_000])
        start = times[-1][-1] - max(back, 300)
    return np.concatenate(times), np.concatenate(values), np.array(labels)


@pytest.mark.parametrize("seed", range(40))
def test_recordings_that_were_joined_never_mix(tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", int(rng.choice([9_000, 1 << 23])))
    monkeypatch.setattr(spooled, "PIECE_READINGS", int(rng.choice([400, 1 << 19])))
    time_ms, values, labels = joined(rng)
    rows = slice(None, None, rng.choice([1, -1]))  # Or newest first.
    recordings = read(tmp_path, time_ms[rows], values[rows], labels[rows])
    assert len(recordings) == len(set(labels))
    for number, recording in enumerate(recordings):
        acc, gyro = recording.tracks.values()
        assert set(recording.label_names(acc.label)) == {f"take{number}"}
        np.testing.assert_allclose(
            np.vstack([acc.xyz, gyro.xyz]).T, values[labels == f"take{number}"], atol=1e-4
        )


@pytest.mark.parametrize("arrangement", ["alternating", "sorted by time", "shuffled", "same times"])
@pytest.mark.parametrize("seed", range(5))
def test_devices_that_share_a_file_are_refused(tmp_path, arrangement, seed):
    rng = np.random.default_rng(seed)
    values = np.hstack([np.hstack(takes()[take]) for take in rng.choice(len(takes()), 2, replace=False)])
    offset = {"alternating": 3001, "same times": 0}.get(arrangement, 7)
    time_ms = (20 * np.arange(600)[:, None] + [0, offset]).ravel()
    rows = rng.permutation(1200) if arrangement == "shuffled" else np.arange(1200)
    with pytest.raises(InputError, match="several devices"):
        read(tmp_path, time_ms[rows], values.reshape(-1, 6)[rows], "a")


ROWS = np.arange(600)
ORDERS = {
    "newest first": ROWS[::-1],
    "shuffled": np.random.default_rng(0).permutation(600),
    "a few late readings": np.argsort(ROWS + 30 * (ROWS % 90 == 5), kind="stable"),
    "late packets": np.argsort(ROWS + 70 * (ROWS % 200 // 20 == 3), kind="stable"),
    "sorted by label": np.argsort(ROWS // 75 % 3, kind="stable"),
    "two halves swapped": np.roll(ROWS, 250),
    "a part sent twice": np.r_[:400, 250:600],
}


@pytest.mark.parametrize("order", ORDERS)
def test_one_recording_in_any_order_stays_one(tmp_path, order):
    values, rows = np.hstack(takes()[5]), ORDERS[order]
    (recording,) = read(tmp_path, 20 * rows, values[rows], "a")
    np.testing.assert_allclose(recording.tracks["", "acc"].xyz.T, values[:, :3], atol=1e-4)
    assert recording.repairs.out_of_order


def test_a_step_is_named_and_streams_that_disagree_about_it_are_refused(tmp_path, caplog):
    (acc, gyro), (other, _) = takes()[:2]
    rows = table("time_ms|sensor|x|y|z", 20 * ROWS, "acc", acc) + table("", 20 * ROWS + 4000, "acc", other)
    assert [r.name for r in read_recordings(save(tmp_path, {"a.csv": rows}))] == ["a#1", "a#2"]
    assert "steps back by 7.98 s at 11.98 s" in caplog.text
    with pytest.raises(InputError, match="that of another stream does not"):
        list(read_recordings(save(tmp_path, {"a.csv": rows + table("", 20 * ROWS, "gyro", gyro)})))
