import csv
import gc
import json
import shutil
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_mtmvis import BundleError, InputError, Recognizer, Units
from edge_mtmvis.bundle.storage import Bundle
from edge_mtmvis.disk import commit
from edge_mtmvis.runtime.table import save_csv
from tests import motion
from tests.conftest import ROOT
from tests.motion import STREAMS


def run_stream(stream, readings, chunk_s=1.0):
    """Push `{stream: (time_s, xyz)}` in the order in which the chunks would arrive."""
    chunks = []
    for (view, sensor), (time_s, xyz) in readings.items():
        edges = np.flatnonzero(np.diff(time_s // chunk_s)) + 1
        chunks += [
            (t[0] // chunk_s, sensor, t, v, view)
            for t, v in zip(np.split(time_s, edges), np.split(xyz, edges), strict=True)
        ]
    return [
        p for _, *chunk in sorted(chunks, key=lambda c: c[0]) for p in stream.push(*chunk)
    ] + stream.flush()


def readings_of(activity, rate_hz=20, seconds=15, streams=STREAMS, jitter=0.0):
    rng, count = np.random.default_rng(0), round(seconds * rate_hz)
    clocks = {s: ((np.arange(count) + rng.uniform(0, jitter, count)) / rate_hz).round(6) for s in streams}
    return {s: (t, motion.motion(activity, t, s, person=9)) for s, t in clocks.items()}


def test_a_new_person_is_recognised_on_both_engines(bundle, newcomer_data):
    onnx, tflite = (Recognizer.load(bundle, engine).predict(newcomer_data) for engine in ("onnx", "tflite"))
    assert len(onnx) == 4 * 15
    assert all(p.best == p.label == p.true_label == p.recording for p in onnx)
    np.testing.assert_allclose([p.probabilities for p in onnx], [p.probabilities for p in tflite], atol=1e-4)


@given(
    chunk_s=st.sampled_from([0.04, 0.3, 1.25, 7, 100]),
    rate_hz=st.sampled_from([17, 20, 22.5, 50]),
    streams=st.sets(st.sampled_from(STREAMS), min_size=1).map(sorted),
    gap=st.tuples(st.floats(1, 12), st.floats(0, 6), st.booleans()),
)
def test_a_stream_in_any_chunking_gives_the_batch_answers(recognizer, folder, chunk_s, rate_hz, streams, gap):
    readings = readings_of("walking", rate_hz, 22, streams, jitter=0.6)
    for stream in streams if gap[2] else streams[:1]:
        time_s, xyz = readings[stream]
        kept = (time_s < gap[0]) | (time_s > gap[0] + gap[1])
        readings[stream] = time_s[kept], xyz[kept]
    table = [[*s, t, *v] for s, (times, xyz) in readings.items() for t, v in zip(times, xyz, strict=True)]
    batch = recognizer.predict(motion.write(folder / "chunked.csv", table, motion.HEADER[2:-1]))
    live = run_stream(recognizer.stream(), readings, chunk_s)
    origin_s = min(time_s[0] for time_s, _ in readings.values())
    np.testing.assert_allclose([p.start_s - origin_s for p in live], [p.start_s for p in batch], atol=1e-6)
    np.testing.assert_allclose([p.probabilities for p in live], [p.probabilities for p in batch], atol=1e-5)
    assert [p.label for p in live] == [p.label for p in batch]


@given(rates=st.lists(st.sampled_from([18, 20, 45, 100]), min_size=3, max_size=3), seed=st.integers(0, 9))
def test_sensors_at_their_own_changing_rates_give_the_batch_answers_reading_by_reading(
    recognizer, folder, rates, seed
):
    rng, table = np.random.default_rng(seed), []
    for stream, rate_hz in zip(STREAMS, rates, strict=False):
        steps = rng.uniform(0.7, 1.3, 16 * rate_hz) / rate_hz
        steps[len(steps) // 2 :] *= rng.choice([0.5, 1])
        time_s = steps.cumsum()
        values = motion.motion("walking", time_s).tolist()
        table += [[*stream, t, *v] for t, v in zip(time_s.tolist(), values, strict=True)]
    table.sort(key=lambda row: row[2])
    batch = recognizer.predict(motion.write(folder / "rates.csv", table, motion.HEADER[2:-1]))
    stream = recognizer.stream()
    live = [p for view, sensor, t, *v in table for p in stream.push(sensor, t, v, view)] + stream.flush()
    np.testing.assert_allclose([p.probabilities for p in live], [p.probabilities for p in batch], atol=1e-4)


@pytest.mark.parametrize("rate_hz", [19, 47, 53, 100, 200])
def test_the_rate_that_the_phone_really_gives_changes_no_label(recognizer, rate_hz):
    for activity in motion.TAUGHT:
        predictions = run_stream(recognizer.stream(), readings_of(activity, rate_hz, jitter=0.4))
        assert {p.label for p in predictions} == {activity}


def test_a_silent_view_delays_the_answer_by_the_wait_and_a_named_one_not_at_all(recognizer):
    time_s, xyz = readings_of("rowing")[STREAMS[2]]
    for stream, delay_s in ((recognizer.stream(wait_s=3), 3), (recognizer.stream(["watch"]), 0)):
        answered = [
            (t, p) for t, v in zip(time_s, xyz, strict=True) for p in stream.push("acc", t, v, "watch")
        ]
        assert {p.label for _, p in answered} == {"rowing"}
        assert all(abs(t - p.end_s - delay_s) < 0.06 for t, p in answered)


def test_a_stream_counts_what_it_repairs(recognizer):
    time_s, xyz = readings_of("walking")[STREAMS[2]]
    expected = run_stream(recognizer.stream(["watch"]), {STREAMS[2]: (time_s, xyz)})
    stream = recognizer.stream(["watch"])
    found = stream.push("acc", [*time_s[::-1], time_s[-1], 3.01], [*xyz[::-1], xyz[-1], [np.nan] * 3])
    found += stream.push("acc", 0.01, xyz[0]) + stream.push("acc", [], [])
    np.testing.assert_allclose(
        [p.probabilities for p in found], [p.probabilities for p in expected], atol=1e-5
    )
    assert (stream.repairs.invalid, stream.repairs.repeated, stream.repairs.late) == (1, 1, 1)


@given(chunk=st.sampled_from([1, 5, 25]), faults=st.lists(st.tuples(st.integers(60, 380), st.integers(0, 3))))
def test_faults_within_a_steady_stream_are_repaired_as_in_a_file(recognizer, folder, chunk, faults):
    time_s, xyz = readings_of("walking", seconds=20, jitter=0.5)[STREAMS[2]]
    for row, fault in dict(faults).items():
        if fault == 0:
            xyz[row, 1] = np.nan if row % 2 else 1e9
        elif fault == 1:
            time_s[row], xyz[row] = time_s[row - 1], xyz[row - 1]
        elif fault == 2 and chunk > 1 and row % chunk:
            time_s[[row - 1, row]], xyz[[row - 1, row]] = time_s[[row, row - 1]], xyz[[row, row - 1]]
    time_s += 1.7e9
    table = [[*STREAMS[2], t, *v] for t, v in zip(time_s, xyz, strict=True)]
    batch = recognizer.predict(motion.write(folder / "faulty.csv", table, motion.HEADER[2:-1]))
    stream, reused, live = recognizer.stream(["watch"]), np.empty((chunk, 3), np.float32), []
    for low in range(0, 400, chunk):
        reused[:] = xyz[low : low + chunk]
        live += stream.push("acc", time_s[low : low + chunk], reused)
    live += stream.flush()
    np.testing.assert_allclose([p.probabilities for p in live], [p.probabilities for p in batch], atol=1e-4)


@pytest.mark.parametrize("settle", [lambda s: s.repairs, lambda s: s.push("acc", np.nan, [0, 0, 0])])
def test_a_straggler_within_a_chunk_counts_in_the_next_window(recognizer, settle):
    time_s, xyz = readings_of("walking", seconds=10, jitter=0.3)[STREAMS[2]]
    answers = []
    for act in (settle, id):
        stream = recognizer.stream(["watch"])
        for row in range(127):
            stream.push("acc", time_s[row], xyz[row])
        stream.push("acc", [time_s[127], time_s[0] + 110 / 20, time_s[128]], [xyz[127], [40, 0, 0], xyz[128]])
        act(stream)
        answers.append(stream.push("acc", time_s[129:155], xyz[129:155])[0].probabilities)
    np.testing.assert_allclose(*answers, atol=1e-6)


def test_a_stream_keeps_constant_memory_while_a_view_is_silent(recognizer):
    stream, xyz, used = recognizer.stream(), motion.motion("walking", np.arange(200) / 20), []
    tracemalloc.start()
    for chunk in range(400):
        stream.push("acc", 10 * chunk + np.arange(200) / 20, xyz, "phone")
        if chunk in (100, 399):
            gc.collect()  # It also empties Python's free lists, which hold up to 120 kB.
            used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[1] - used[0] < 60_000  # Keeping the readings would add 1.2 MB.


def test_a_stream_refuses_wrong_units_names_shapes_and_clocks(recognizer):
    time_s, xyz = readings_of("walking")[STREAMS[2]]
    wrong = {
        "is in g": ("acc", time_s, xyz / 9.81),
        "in seconds": ("acc", time_s * 1000, xyz),
        "watch/acc": ("gyro", time_s, xyz),
        r"\[N, 3\]": ("acc", time_s, xyz.T),
    }
    for cause, arguments in wrong.items():
        with pytest.raises(InputError, match=cause):
            recognizer.stream(["watch"]).push(*arguments)
    stream = recognizer.stream(["Watch"], units=Units(acc="g"))
    assert stream.push("Accelerometer", time_s + 1000, xyz / 9.81)[0].label == "walking"
    assert stream.push("acc", time_s, xyz / 9.81)[0].start_s == 0


def test_windows_are_bound_by_name_and_nan_in_an_absent_view_changes_nothing(recognizer):
    phone, watch = (motion.motion(a, np.arange(50) / 20)[None] for a in ("jogging", "rowing"))
    run = recognizer.predict_windows
    both = run({"phone/acc": phone, "watch/acc": watch})
    np.testing.assert_array_equal(run({"watch/acc": watch, "phone/acc": phone}), both)
    assert np.abs(run({"phone/acc": watch, "watch/acc": phone}) - both).max() > 1e-3
    np.testing.assert_array_equal(
        run({"watch/acc": watch, "phone/acc": phone * np.nan}), run({"watch/acc": watch})
    )


def test_many_windows_get_the_answers_that_each_gets_alone(recognizer):
    watch = np.stack([motion.motion("rowing", start + np.arange(50) / 20) for start in range(150)])
    phone = watch[::-1].copy()
    phone[[3, 140], 7, 1] = np.nan, 3e38
    together = recognizer.predict_windows({"phone/acc": phone, "watch/acc": watch})
    for row in (0, 3, 64, 140, 149):
        alone = {"watch/acc": watch[row, None]} | ({} if row in (3, 140) else {"phone/acc": phone[row, None]})
        np.testing.assert_allclose(together[row], recognizer.predict_windows(alone)[0], atol=1e-5)
    for windows, cause in (({"phone/acc": phone}, "no NaN"), ({}, "must be a window")):
        with pytest.raises(InputError, match=cause):
            recognizer.predict_windows(windows)


@pytest.mark.parametrize("kind", ["zeros", "table", "noise", "loud noise"])
def test_junk_is_unknown_or_still(recognizer, kind):
    rng, readings = np.random.default_rng(1), {}
    for stream in STREAMS:
        gravity = [0, 0, 9.81 * (stream[1] == "acc" and kind != "zeros")]
        loudness = {"zeros": 0, "table": 0.01, "noise": 1, "loud noise": 8}[kind]
        readings[stream] = np.arange(400) / 20, gravity + loudness * rng.standard_normal((400, 3))
    assert {p.label for p in run_stream(recognizer.stream(), readings)} <= {"unknown", "sitting"}


def test_threads_may_share_a_recognizer(recognizer):
    def probabilities(activity):
        return [p.probabilities for p in run_stream(recognizer.stream(), readings_of(activity, seconds=60))]

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(probabilities, motion.TAUGHT))
    np.testing.assert_array_equal(together, [probabilities(activity) for activity in motion.TAUGHT])


def test_data_that_does_not_fit_the_model_is_refused(recognizer, tmp_path):
    with pytest.raises(InputError, match=r"short\.csv has no stretch"):
        recognizer.predict(motion.write(tmp_path / "short.csv", motion.rows(seconds=1)))
    with pytest.raises(InputError, match=r"unnamed\.csv has acc, but the model takes phone/acc"):
        recognizer.predict(
            motion.write(tmp_path / "unnamed.csv", motion.rows(streams=STREAMS[:1]), without=["view"])
        )


def edit(name, change):
    return lambda bundle: (bundle / name).write_bytes(change((bundle / name).read_bytes()))


DAMAGE = {
    "no manifest.json": lambda bundle: (bundle / "manifest.json").unlink(),
    "not JSON": edit("manifest.json", lambda text: text[:200]),
    "newer": edit("manifest.json", lambda text: text.replace(b'"format_version": 3', b'"format_version": 4')),
    "rate_hz": edit("manifest.json", lambda text: text.replace(b'"rate_hz"', b'"rate"')),
    "was edited": edit("manifest.json", lambda text: text.replace(b"jogging", b"jumping")),
    "model.onnx is damaged": edit("model.onnx", lambda content: content[:-1]),
    "model.tflite is damaged": edit("model.tflite", lambda c: c[:5000] + bytes([c[5000] ^ 1]) + c[5001:]),
    "is missing": lambda bundle: [path.unlink() for path in bundle.glob("model.*")],
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_or_newer_bundle_is_refused_with_the_cause(bundle, tmp_path, cause):
    DAMAGE[cause](copy := shutil.copytree(bundle, tmp_path / "bundle"))
    with pytest.raises(BundleError, match=cause):
        Recognizer.load(copy)


def test_a_device_may_keep_one_format_and_windows_line_ends(bundle, tmp_path):
    (shutil.copytree(bundle, tmp_path / "bundle") / "model.tflite").unlink()
    edit("manifest.json", lambda text: text.replace(b"\n", b"\r\n"))(tmp_path / "bundle")
    assert Recognizer.load(tmp_path / "bundle").engine == "onnx"
    assert Recognizer.load(bundle).engine == "tflite"


def test_an_engine_that_computes_otherwise_fails_the_self_check(bundle):
    good = Bundle.read(bundle)
    check = good.manifest.self_check.model_copy(update={"unknown": good.manifest.self_check.unknown + 0.1})
    with pytest.raises(BundleError, match="self-check"):
        Recognizer(Bundle(good.manifest.model_copy(update={"self_check": check}), good.files))


@pytest.mark.parametrize("writes", [1, 2, 3])
def test_a_crash_while_a_bundle_is_replaced_leaves_a_whole_one(bundle, tmp_path, monkeypatch, writes):
    new = Bundle.read(ROOT / "export/vectors/bundle")
    shutil.copytree(bundle, tmp_path / "bundle")
    real, done = commit.write_atomically, []

    def crashing(path, content):
        done.append(real(path, content))
        if len(done) == writes:
            raise KeyboardInterrupt

    monkeypatch.setattr(commit, "write_atomically", crashing)
    with pytest.raises(KeyboardInterrupt):
        new.write(tmp_path / "bundle")
    assert Bundle.read(tmp_path / "bundle").files == (new if writes == 3 else Bundle.read(bundle)).files


def test_labels_stay_text_in_csv_and_a_recording_is_never_overwritten(recognizer, newcomer_data, tmp_path):
    names = ["eating, seated", "=1+1", "<b>", "-1", '@"x"']
    first = recognizer.predict(newcomer_data)[0]
    save_csv([first._replace(label=name) for name in names], tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        assert [row["label"] for row in csv.DictReader(file)] == [
            "eating, seated",
            "'=1+1",
            "<b>",
            "-1",
            '\'@"x"',
        ]
    assert save_csv([first], tmp_path / "out.csv") == 1
    with pytest.raises(InputError, match="does not hold predictions"):
        save_csv([first], newcomer_data)


def test_onnx_runtime_keeps_no_id_of_the_device(bundle, tmp_path):
    program = f"import edge_mtmvis; edge_mtmvis.Recognizer.load({str(bundle)!r}, 'onnx')"
    subprocess.run([sys.executable, "-c", program], env={"HOME": str(tmp_path)}, cwd=ROOT, check=True)
    assert not list(tmp_path.iterdir())


def test_a_general_bundle_names_nobody(bundle):
    manifest = json.loads((bundle / "manifest.json").read_text())
    assert manifest["subject"] is None
    assert '"p0"' not in json.dumps(manifest)
    assert b"offsets" not in (bundle / "model.onnx").read_bytes()
