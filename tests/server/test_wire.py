"""A stage's bytes."""

import json
import struct
from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge_mtmvis import InputError
from edge_mtmvis.limits import MAX_STAGE_BYTES
from edge_mtmvis.wire.stage import Described, Upload, described_by, windows_that_fit
from tests.conftest import ROOT

VECTORS = ROOT / "export/vectors"
FIRST, SECOND = ((VECTORS / name).read_bytes() for name in ("stage.bin", "stage-2.bin"))


def reference(name):
    values = json.loads((VECTORS / name).read_text())
    arrays = np.array(values["label"]), np.array(values["present"], bool), np.float32(values["descriptors"])
    return Upload(values["descriptor_id"], values.get("definition", 1), tuple(values["labels"]), *arrays)


def test_the_reference_stage():
    upload = reference("stage-2.json")
    assert upload.encode() == SECOND
    read = Upload.decode(SECOND)
    assert described_by(SECOND) == Described(upload.descriptor_id, 7, 3, 10)
    assert read.descriptors[0, 0, :4].tolist() == [65504, -65504, 2048, 2052]
    assert read.encode() == SECOND


def test_version_1_holds_the_first_descriptors():
    upload = reference("stage.json")
    as_version_2 = FIRST[:4] + struct.pack(">H", 2) + FIRST[6:30] + struct.pack(">HH", 1, 64) + FIRST[30:]
    read = Upload.decode(FIRST)
    assert described_by(FIRST) == Described(upload.descriptor_id, 1, 3, 64)
    assert read.encode() == upload.encode() == as_version_2


def test_a_full_stage_of_wide_descriptors_is_within_the_limit():
    windows = windows_that_fit(streams=15, width=200)
    full = replace(
        reference("stage-2.json"),
        label=np.zeros(windows, int),
        present=np.ones((windows, 15), bool),
        descriptors=np.zeros((windows, 15, 200), np.float32),
    )
    assert 0.99 * MAX_STAGE_BYTES < len(full.encode()) <= MAX_STAGE_BYTES


@given(st.sampled_from([FIRST, SECOND]), st.integers(0, 80), st.binary(max_size=4), st.integers(0, 4))
def test_damaged_bytes_are_a_stage_or_a_clear_error(whole, place, inserted, removed):
    try:
        read = Upload.decode(whole[:place] + inserted + whole[place + removed :])
    except InputError as error:
        assert str(error).endswith(".")
    else:
        assert np.isfinite(read.descriptors).all() and read.present.any(axis=1).all()
