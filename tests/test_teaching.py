"""Teaching on the device, and episodes."""

import json
import re
import shutil
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_mtmvis import BundleError, InputError, Prediction, Recognizer, episodes
from edge_mtmvis.bundle.storage import Bundle
from edge_mtmvis.evaluation.continuous import continuity
from edge_mtmvis.evaluation.events import stretch_of
from tests import motion
from tests.conftest import ROOT, cli
from tests.test_runtime import readings_of, run_stream

VECTORS = ROOT / "export/vectors"


@pytest.fixture(params=["bundle", "fcm-pnn/bundle"])
def own(request, tmp_path):
    return shutil.copytree(VECTORS / request.param, tmp_path / "bundle")


@pytest.fixture(scope="module")
def brushing(folder):
    return motion.write(folder / "unlabelled.csv", motion.rows(["brushing"], [9]), without=["label"])


@pytest.fixture(scope="module")
def later(folder):
    return motion.write(folder / "later.csv", motion.rows(motion.ACTIVITIES, [9], 15, start_s=100))


def wrong(recognizer, data):
    return {p.true_label for p in recognizer.predict(data) if p.label != p.true_label}


def test_a_taught_activity_is_kept_survives_a_new_model_and_can_be_undone(own, brushing, later):
    recognizer = Recognizer.load(own)
    stream = recognizer.stream()
    report = recognizer.teach(brushing, "brushing")
    assert (report.new_activities, report.accuracy_before, report.accuracy_after) == (["brushing"], 0, 100)
    assert {p.label for p in run_stream(stream, readings_of("brushing"), 1.25)} == {"brushing"}
    Bundle.read(VECTORS / "bundle").write(own, "somebody")  # As `pull` does.
    again = Recognizer.load(own, "onnx")
    assert wrong(again, later) == set()
    again.undo()
    assert wrong(Recognizer.load(own), later) == {"brushing"}
    with pytest.raises(InputError, match="no teaching to undo"):
        again.undo()


def test_a_wearers_way_of_an_old_activity_from_one_view(own, later, tmp_path):
    recognizer, rows = Recognizer.load(own), motion.rows(["brushing"], [9], streams=motion.STREAMS[2:])
    assert recognizer.teach(motion.write(tmp_path / "a.csv", rows), "ROWING").new_activities == []
    answers = {(p.true_label, p.label) for p in recognizer.predict(later)}
    assert answers == {("brushing", "rowing"), *zip(motion.TAUGHT, motion.TAUGHT, strict=True)}
    phone = readings_of("walking", streams=motion.STREAMS[:2])
    assert {p.label for p in run_stream(recognizer.stream(["phone"]), phone)} == {"walking"}


def test_what_cannot_be_taught_changes_nothing(own, brushing, tmp_path):
    with pytest.raises(InputError, match="needs 3"):
        Recognizer.load(own).teach(motion.write(tmp_path / "short.csv", motion.rows(["brushing"], seconds=3)))
    with pytest.raises(InputError, match="`aroma`, which cannot be taught"):
        Recognizer.load(VECTORS / "routines/bundle").teach(brushing, "brushing")
    assert not list(own.glob("taught*"))
    (own / f"taught-{Recognizer.load(own).manifest.descriptor_id}.json").write_text("{")
    with pytest.raises(BundleError, match="Without it"):
        Recognizer.load(own)


def test_teaching_in_format_1_still_answers(own, later):
    shutil.copy(next((ROOT / "tests/stored").glob("taught-*.json")), own)
    assert wrong(Recognizer.load(own), later) == set()


def test_the_commands_need_no_torch(tmp_path, brushing):
    own = shutil.copytree(VECTORS / "bundle", tmp_path / "bundle")
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "edge_mtmvis",
        "teach",
        own,
        brushing,
        "--label",
        "=1+1",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not re.search(r"\| +torch$", done.stderr, re.MULTILINE)
    rows = motion.rows(["walking"], [9], 60, start_s=0) + motion.rows(["brushing"], [9], 30, start_s=60)
    noon = [[*row[2:4], row[4] + 1_735_732_800, *row[5:8]] for row in rows]
    data = motion.write(tmp_path / "noon.csv", noon, motion.HEADER[2:8])
    first, second = json.loads(cli("predict", own, data, "--episodes", "--json").stdout)
    assert (first["label"], first["start"], second["label"]) == ("walking", "2025-01-01 12:00:00", "=1+1")
    assert first["end_s"] == second["start_s"] == pytest.approx(60, abs=2.5)
    assert "=1+1" not in json.loads(cli("teach", own, "--undo", "--json").stdout)


def answers(labels, truths=None):
    """A window of 2 s every second. A space is a missing window, and in `truths` an unlabelled one."""
    return [
        Prediction(n, n + 2, label, label, 1.0, np.ones(1), 0, true_label=truth.strip())
        for n, (label, truth) in enumerate(zip(labels, truths or labels, strict=True))
        if label != " "
    ]


def test_a_short_interruption_joins_its_bout_and_a_gap_ends_it():
    found = [(e.label, e.start_s, e.end_s) for e in episodes(answers("aaaabaaacccc   ccccab"), 4)]
    assert found == [("a", 0, 8.5), ("c", 8.5, 13), ("c", 15, 20)]


@given(st.text("aaab ", max_size=60), st.floats(0, 8))
def test_episodes_are_in_order_apart_and_long_enough(labels, min_s):
    found = list(episodes(answers(labels), min_s))
    assert all(a.end_s <= b.start_s for a, b in pairwise(found))
    assert all(e.end_s - e.start_s >= min_s - 1e-6 for e in found)


def test_false_episodes_and_delays():
    run = answers("aaaaaaaaabbbbbccccccbbbbb", "aaaaaa bbbbbbbbbbbbbbbddd")
    found = continuity([stretch_of(run, "abcd")], hop_s=150)
    assert (found.hours, found.false_episodes_an_hour) == (1, 1)
    assert (found.changes, found.missed, found.mean_delay_s) == (2, 1, 4)
