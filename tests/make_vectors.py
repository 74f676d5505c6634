"""Writes the schema and the reference vectors in export/: python -m tests.make_vectors

It runs the released bundles in export/vectors, and never writes them or anything in tests/stored.
"""

import json
import shutil
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np

import edge_mtmvis
from edge_mtmvis.bundle.manifest import FilterSettings, Manifest
from edge_mtmvis.bundle.storage import Bundle
from edge_mtmvis.runtime.engines import Engine, joined
from edge_mtmvis.signals.track import Repairs, Track, drop_invalid, put_in_order
from edge_mtmvis.signals.windows import cut_windows
from tests import motion
from tests.conftest import ROOT
from tests.event_vectors import event_cases
from tests.filtering import filtered
from tests.live_vectors import live_cases

VECTORS = ROOT / "export/vectors"
EPOCH_S = 1_700_000_000


def save(name, cases):
    lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases)
    (VECTORS / name).write_text(f"[\n{lines}\n]\n")


def rounded(values, digits):
    return np.asarray(values, float).round(digits).tolist()


def clocks():
    """Each case's activity, and the times of its readings for each stream."""
    rng = np.random.default_rng(0)

    def ticks(rate_hz, seconds):
        return (np.arange(round(rate_hz * seconds)) + rng.uniform(0, 0.4, round(rate_hz * seconds))) / rate_hz

    long = ticks(20, 9)
    yield "at the model's rate", "walking", dict.fromkeys(range(3), np.arange(80) / 20)
    yield (
        "slower, a little faster, and filtered",
        "jogging",
        {0: ticks(17, 5), 1: ticks(21, 5), 2: ticks(90, 5)},
    )
    yield "a gap in one view", "rowing", {0: long[(long < 3) | (long > 4.5)], 2: long}
    yield "a gap in the only view", "sitting", {2: long[(long < 3) | (long > 4.5)]}
    yield "out of order and repeated", "brushing", {2: rng.permutation(np.tile(long[:80], 2))[:150]}


def window_cases(layout):
    for name, activity, times in clocks():
        readings, tracks, repairs = [], {}, Repairs()
        for index, time_s in times.items():
            time_us = np.rint(time_s * 1e6) + EPOCH_S * 1e6
            xyz = motion.motion(activity, time_s, motion.STREAMS[index], person=9).round(3)
            tracks[index] = put_in_order(drop_invalid(Track(time_us, np.float32(xyz.T)), repairs), repairs)
            view, sensor = motion.STREAMS[index]
            readings.append(
                {"view": view, "sensor": sensor, "time_us": time_us.astype(int).tolist(), "xyz": xyz.tolist()}
            )
        origin_us = min(track.time_us[0] for track in tracks.values())
        number, signal, present = map(
            np.concatenate, zip(*cut_windows(layout, tracks, origin_us), strict=True)
        )
        yield {
            "name": name,
            "readings": readings,
            "repairs": asdict(repairs),
            "numbers": number.tolist(),
            "present": present.astype(int).tolist(),
            "windows": rounded(signal, 5),
        }


def output_cases(bundle, cases):
    spec = bundle.manifest.specification
    engine = Engine("onnx", bundle.files["onnx"], outputs=list(spec.outputs))
    shown = [name for name in spec.outputs if name not in spec.state.values()]
    for case in cases:
        rows, following = [], None
        for number, window, present in zip(case["numbers"], case["windows"], case["present"], strict=True):
            inputs = {"windows": np.float32([window]), "present": np.float32([present])}
            if number == following:
                inputs |= {port: rows[-1][source] for port, source in spec.state.items()}
            rows.append(engine.run_one(inputs))
            following = number + 1
        outputs = joined(rows)
        yield {"name": case["name"], **{name: rounded(outputs[name], 6) for name in shown}}


def label_cases():
    """A `filter` of null stands for a manifest that has none."""
    a, b, certain = [0.8, 0.1, 0.1], [0.3, 0.6, 0.1], [0.0, 0.0, 1.0]
    fitted = FilterSettings(
        switch_chance=0.02, sharpness=1.2, unknown_sharpness=1, confidence_slope=0.7, confidence_offset=-0.4
    ).model_dump()
    for name, settings, threshold, numbers, probabilities, unknown in (
        ("one odd window is passed over", None, 2, range(8), [a, a, b, a, b, b, b, b], [1] * 8),
        ("a skipped window starts afresh", None, 2, [0, 1, 3], [a, a, b], [1] * 3),
        ("unknown comes and goes", None, 2, range(7), [a] * 7, [1, 2.5, 5, 5, 1, 1, 1]),
        ("fitted settings and negative scores", fitted, -0.5, range(6), [a, b] * 3, [-4, -2, 3, 2, -3, -3]),
        ("certainty and a huge score", fitted, 1, range(5), [certain] * 3 + [a] * 2, [-9, -9, 1e6, -9, -9]),
        ("unknown is turned off", fitted, 1e9, range(3), [b] * 3, [50] * 3),
    ):
        case = {
            "name": name,
            "labels": ["eating, seated", "=1+1", "<b>"],
            "filter": settings,
            "unknown_threshold": threshold,
            "numbers": list(numbers),
            "probabilities": probabilities,
            "unknown": unknown,
        }
        labels, confidences = zip(*filtered(case), strict=True)
        yield case | {"label": labels, "confidence": rounded(confidences, 6)}


def compact_bundle(folder, precision):
    """A bundle of today's `compact`, with a background."""
    with tempfile.TemporaryDirectory() as scratch:
        table = motion.rows(motion.ACTIVITIES, range(3), labels={"brushing": "unknown"})
        edge_mtmvis.train(motion.write(Path(scratch, "a.csv"), table), Path(scratch, "model"))
        edge_mtmvis.export(Path(scratch, "model"), Path(scratch, "bundle"), precision=precision)
        shutil.copytree(Path(scratch, "bundle"), folder, ignore=shutil.ignore_patterns(".*"))
    return Bundle.read(folder)


def main():
    if not (VECTORS / "second").exists():
        bundle = compact_bundle(VECTORS / "second/bundle", "fp16")
        save("second/outputs.json", output_cases(bundle, json.loads((VECTORS / "windows.json").read_text())))
    if not (VECTORS / "integers").exists():  # It has no outputs, since engines round near ties differently.
        compact_bundle(VECTORS / "integers/bundle", "int8")
    if (
        "--windows" in sys.argv
    ):  # Their last digits differ between processors, so write them only for a new case.
        save("windows.json", window_cases(Bundle.read(VECTORS / "bundle").manifest.layout))
        cases = json.loads((VECTORS / "windows.json").read_text())
        for path in VECTORS.rglob("outputs.json"):
            save(path, output_cases(Bundle.read(path.with_name("bundle")), cases))
    if "--live" in sys.argv:
        save("live.json", live_cases(Bundle.read(VECTORS / "bundle").manifest.layout))
    save("labels.json", label_cases())
    save("events.json", event_cases())
    (ROOT / "export/manifest.schema.json").write_text(
        json.dumps(Manifest.model_json_schema(), indent=2) + "\n"
    )


if __name__ == "__main__":
    main()
