"""The files in export/ against today's code."""

import hashlib
import json
import math
import re

import jsonschema
import numpy as np
import pytest

from edge_mtmvis.bundle.manifest import Manifest
from edge_mtmvis.bundle.storage import Bundle
from edge_mtmvis.runtime.engines import Engine
from edge_mtmvis.signals.track import Repairs, Track, put_in_order
from edge_mtmvis.signals.windows import cut_windows
from tests.conftest import ROOT
from tests.filtering import filtered

VECTORS = ROOT / "export/vectors"
BUNDLE = Bundle.read(VECTORS / "bundle")
LAYOUT = BUNDLE.manifest.layout
WINDOWS, OUTPUTS, LABELS = (
    json.loads((VECTORS / f"{n}.json").read_text()) for n in ("windows", "outputs", "labels")
)


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=[case["name"] for case in cases])


def test_the_schema_is_todays_and_fits_a_new_bundle(bundle):
    schema = json.loads((ROOT / "export/manifest.schema.json").read_text())
    assert schema["properties"].keys() == Manifest.model_fields.keys()
    text = (bundle / "manifest.json").read_bytes()
    jsonschema.validate(json.loads(text), schema)
    checksum = json.loads(text)["checksum"]
    assert (
        hashlib.sha256(re.sub(rb"[ \t\r\n]", b"", text.replace(checksum.encode(), b"0" * 64))).hexdigest()
        == checksum
    )


@each(WINDOWS)
def test_readings_to_windows(case):
    tracks = {
        LAYOUT.find((r["view"], r["sensor"])): put_in_order(
            Track(np.float64(r["time_us"]), np.float32(r["xyz"]).T), Repairs()
        )
        for r in case["readings"]
    }
    origin_us = min(track.time_us[0] for track in tracks.values())
    number, signal, present = map(np.concatenate, zip(*cut_windows(LAYOUT, tracks, origin_us), strict=True))
    assert (number.tolist(), present.tolist()) == (case["numbers"], case["present"])
    np.testing.assert_allclose(signal, case["windows"], atol=1e-4)


def by_the_document(time_us, xyz, start_us, max_gap_s):
    """One stream's window as export/README.md words it, or None. It shares no code with the product."""
    period, samples = 1e6 / LAYOUT.rate_hz, LAYOUT.window_samples
    last_us = start_us + (samples - 1) * period
    for run in np.split(np.arange(len(time_us)), np.flatnonzero(np.diff(time_us) > max_gap_s * 1e6) + 1):
        times, values = time_us[run], xyz[run]
        if times[0] <= start_us + period and times[-1] >= last_us - period:
            m = min(max(math.ceil(np.sum((times >= start_us) & (times <= last_us)) / samples - 0.1), 1), 256)
            j = np.arange(-10 * m, 10 * m + 1) if m > 1 else np.zeros(1)
            h = np.sinc(0.84 * j / m) * (0.54 + 0.46 * np.cos(np.pi * j / (10 * m)))
            at = [start_us + (i + j / m) * period for i in range(samples)]
            return [[h @ np.interp(t, times, axis) / h.sum() for t in at] for axis in values.T]
    return None


@each(WINDOWS)
def test_the_documented_rules_give_the_reference_windows(case):
    origin_us = min(min(readings["time_us"]) for readings in case["readings"])
    for readings in case["readings"]:
        index = LAYOUT.find((readings["view"], readings["sensor"]))
        time_us, rows = np.unique(np.array(readings["time_us"]) - origin_us, return_index=True)
        for number in range(10):
            window = by_the_document(
                time_us,
                np.array(readings["xyz"])[rows],
                number * LAYOUT.hop_us,
                LAYOUT.streams[index].max_gap_s,
            )
            row = case["numbers"].index(number) if number in case["numbers"] else None
            assert (window is not None) == (row is not None and bool(case["present"][row][index]))
            if window:
                np.testing.assert_allclose(window, case["windows"][row][index], atol=1e-4)


@pytest.mark.parametrize("kind", ["onnx", "tflite"])
@pytest.mark.parametrize("folder", [".", "second"])
def test_windows_to_outputs(kind, folder):
    names = ("probabilities", "unknown", "descriptors")
    engine = Engine(kind, Bundle.read(VECTORS / folder / "bundle").files[kind], outputs=names)
    expected = json.loads((VECTORS / folder / "outputs.json").read_text())
    for windows, outputs in zip(WINDOWS, expected, strict=True):
        found = engine.run({name: np.float32(windows[name]) for name in ("windows", "present")})
        for name, values in found.items():
            np.testing.assert_allclose(values, outputs[name], atol=1e-4 if name == "probabilities" else 1e-3)


@each(LABELS)
def test_outputs_to_labels(case):
    labels, confidences = zip(*filtered(case), strict=True)
    assert list(labels) == case["label"]
    assert confidences == pytest.approx(case["confidence"], abs=1e-5)
