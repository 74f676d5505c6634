"""Copies among recordings of real motion."""

from dataclasses import replace

import numpy as np

from edge_mtmvis import inspect
from edge_mtmvis.recordings.copies import find_copies
from edge_mtmvis.recordings.loading import read_all
from tests import motion
from tests.conftest import ROOT

DEMO = ROOT / "edge_mtmvis" / "demo" / "shoulder.parquet"


def test_a_part_that_was_rounded_and_moved_is_found_and_nothing_else():
    recordings = read_all(DEMO)
    assert find_copies(recordings) == []
    original = recordings[3]
    key, track = min(original.tracks.items())
    part = track.take(slice(333, 933))
    part = part._replace(time_us=part.time_us + 9e8, xyz=(part.xyz / 9.81).round(3) * np.float32(9.81))
    (copy,) = find_copies([*recordings, replace(original, subject="other", tracks={key: part})])
    assert (copy.first, copy.second[0]) == (original.identity, "other")
    assert 8 < copy.seconds <= 12


def test_inspect_names_copies(tmp_path):
    track = min(read_all(DEMO)[0].tracks.items())[1]
    for name, low, high in (("a", 0, 800), ("b", 400, 1200), ("c", 1200, 1600)):
        rows = [[i / 50, *xyz] for i, xyz in enumerate(track.xyz.T[low:high].tolist())]
        motion.write(tmp_path / f"{name}.csv", rows, ["time_s", "acc_x", "acc_y", "acc_z"])
    report = inspect(tmp_path)
    assert [(copy.first[1], copy.second[1]) for copy in report.copies] == [("a", "b")]
    assert "hold the same readings" in " ".join(report.warnings)
