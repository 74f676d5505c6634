"""Writes the schema and the reference vectors in export/: python -m tests.make_vectors

It runs the released bundles in export/vectors, and never writes them or anything in tests/stored.
"""

import json
from dataclasses import asdict

import numpy as np

from edge_mtmvis.bundle.manifest import Manifest
from edge_mtmvis.bundle.storage import Bundle
from edge_mtmvis.runtime.engines import Engine, joined
from edge_mtmvis.runtime.labels import Smoother
from edge_mtmvis.signals.track import Repairs, Track, drop_invalid, put_in_order
from edge_mtmvis.signals.windows import cut_windows
from tests import motion
from tests.conftest import ROOT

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
    labels, smoothing, threshold = ["eating, seated", "=1+1", "<b>"], 0.5, 2.0
    a, b = [0.8, 0.1, 0.1], [0.3, 0.6, 0.1]
    for name, numbers, probabilities, unknown in (
        ("one odd window is smoothed over", [0, 1, 2, 3, 4], [a, b, a, b, b], [1] * 5),
        ("a skipped window starts afresh", [0, 1, 3], [a, a, b], [1] * 3),
        ("unknown comes and goes", [0, 1, 2, 3, 4], [a] * 5, [1, 2.5, 5, 1, 1]),
    ):
        smoother = Smoother(labels, smoothing, threshold)
        steps = [smoother.step(*step) for step in zip(numbers, probabilities, unknown, strict=True)]
        yield {
            "name": name,
            "labels": labels,
            "smoothing": smoothing,
            "unknown_threshold": threshold,
            "numbers": numbers,
            "probabilities": probabilities,
            "unknown": unknown,
            "label": [label for label, _ in steps],
            "confidence": rounded([confidence for _, confidence in steps], 6),
        }


def main():
    cases = list(window_cases(Bundle.read(VECTORS / "bundle").manifest.layout))
    save("windows.json", cases)
    for folder in (".", "routines", "fcm-pnn"):
        save(f"{folder}/outputs.json", output_cases(Bundle.read(VECTORS / folder / "bundle"), cases))
    save("labels.json", label_cases())
    (ROOT / "export/manifest.schema.json").write_text(
        json.dumps(Manifest.model_json_schema(), indent=2) + "\n"
    )


if __name__ == "__main__":
    main()
