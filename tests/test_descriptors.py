"""Descriptors of definition 2: their values, how they follow a turn, and their files."""

import numpy as np
import pytest
import torch

from edge_mtmvis.exporting.onnx_file import onnx_bytes
from edge_mtmvis.exporting.onnx_graph import to_onnx
from edge_mtmvis.exporting.tflite_lowering import tflite_bytes
from edge_mtmvis.networks.descriptors.parts import PARTS
from edge_mtmvis.networks.descriptors.second import SecondDescriptors
from edge_mtmvis.runtime.engines import Engine
from edge_mtmvis.signals.layout import Layout, StreamSpec
from edge_mtmvis.training.augment import random_turns
from edge_mtmvis.training.optimise import reproducibly

MIXED = (
    "phone/gyro",
    "phone/acc",
    "phone/mag",
    "phone/euler",
    "watch/linear_acc",
    "watch/gravity",
    "ring/gyro",
)
SECONDS = (torch.arange(125) + 0.5) / 50
UP = torch.tensor([0.0, 0.0, 9.8])[:, None]


def layout_of(*names, rate_hz=50.0, samples=125):
    return Layout(tuple(StreamSpec(*name.split("/")) for name in names), rate_hz, samples, samples // 2)


def parts_of(**windows):
    """The named parts of the last sensor's descriptors."""
    layout = layout_of(*(f"wrist/{sensor}" for sensor in windows))
    values = SecondDescriptors(layout)(torch.stack(list(windows.values()))[None])[0, -1].flatten()
    return dict(zip(PARTS, values.split(list(PARTS.values())), strict=True))


def wave(hz, direction):
    return torch.tensor(direction)[:, None] * (2 * torch.pi * hz * SECONDS).cos()


def wandering(count, layout):
    shape = (count, len(layout.streams), 3)
    return 0.3 * torch.randn(*shape, layout.window_samples).cumsum(-1) + 5 * torch.randn(*shape, 1)


def test_a_bounce_and_a_sway_are_what_theory_says():
    parts = parts_of(acc=UP + wave(2.0, [0, 0, 4.0]) + wave(0.4, [3.0, 0, 0]))
    np.testing.assert_allclose(parts["mean"], [0, 0, 9.8], atol=1e-5)
    np.testing.assert_allclose(parts["levels"][1:], [9.8, 3 * 2 / np.pi, 9.8], atol=0.02)
    np.testing.assert_allclose(parts["log_spread"].exp(), 5 / 2**0.5, rtol=1e-5)
    np.testing.assert_allclose(parts["spread_shares"][1], 0.8, atol=1e-3)
    np.testing.assert_allclose([parts["skew"][1], parts["deviation"][1]], [0, 8**0.5 / np.pi], atol=5e-3)
    np.testing.assert_allclose(parts["covariance"].reshape(3, 3), np.diag([0.36, 0, 0.64]), atol=1e-4)
    np.testing.assert_allclose(parts["covariance_size"], np.hypot(0.36, 0.64), atol=1e-3)
    sway, bounce = 0.6 * np.eye(8)[0], 0.8 * np.eye(8)[3]
    np.testing.assert_allclose(parts["bands"].reshape(3, 8)[1:], [bounce, sway], atol=0.03)
    assert parts["bands"][3] > 0.99, "the magnitude bounces too"
    np.testing.assert_allclose(parts["cosines"].reshape(3, -1)[:, 1], [0.6, 0, 0], atol=1e-4)


def test_a_stroke_to_the_left_is_the_opposite_of_one_to_the_right():
    stroke = torch.tensor([5.0, 0, 0])[:, None] * (SECONDS - 1.25) * (-8 * (SECONDS - 1.25) ** 2).exp()
    left, right = (parts_of(acc=UP + sign * stroke)["cosines"] for sign in (1, -1))
    assert left.norm() > 0.4
    np.testing.assert_allclose(left, -right, atol=1e-5)


@pytest.mark.parametrize(
    ("others", "along"),
    [
        ({"acc": UP.expand(3, 125)}, 0),
        ({"gravity": UP.expand(3, 125)}, 0),
        ({"acc": torch.zeros(3, 125)}, 2),
        ({}, 2),
    ],
    ids=["acc", "gravity", "absent acc", "no acc"],
)
def test_up_comes_from_the_accelerometer_or_else_from_the_streams_own_mean(others, along):
    rolling = torch.tensor([2.0, 0, 0])[:, None] + wave(2.0, [1.0, 0, 0])
    np.testing.assert_allclose(parts_of(**others, gyro=rolling)["levels"][1], along, atol=5e-3)


@pytest.mark.parametrize(("rate_hz", "samples"), [(50.0, 125), (20.0, 50), (100.0, 8), (1.0, 30)])
def test_descriptors_follow_any_turn_exactly(rate_hz, samples):
    layout = layout_of(*MIXED, rate_hz=rate_hz, samples=samples)
    describe = SecondDescriptors(layout)
    with reproducibly(0):
        windows, turns = wandering(50, layout), random_turns(50, layout, 0, layout.views)
    windows[::2, MIXED.index("phone/acc")] = 0
    expected = describe(turns @ windows)
    np.testing.assert_allclose(describe.turned(describe(windows), turns), expected, atol=1e-3)


def test_spreads_are_those_of_the_axes():
    window = (UP + wave(2.0, [1.0, 0, 4.0]))[None, None]
    describe = SecondDescriptors(layout_of("wrist/acc"))
    np.testing.assert_allclose(describe.spreads(describe(window)), window.std(-1, correction=0), atol=1e-3)
    assert describe.spreads(describe(0 * window)).max() < 1e-4


class Alone(torch.nn.Module):
    def __init__(self, layout):
        super().__init__()
        self.features = SecondDescriptors(layout)

    def forward(self, windows):
        return {"descriptors": self.features(windows)}


@pytest.mark.parametrize("names", [MIXED, ["wrist/acc"]], ids=["mixed", "one stream"])
@pytest.mark.parametrize("kind", ["onnx", "tflite"])
def test_both_engines_give_the_same_descriptors_even_of_degenerate_windows(kind, names):
    layout = layout_of(*names)
    with reproducibly(0):
        windows = wandering(17, layout)
    windows[0], windows[1], windows[2] = 0, UP, UP + wave(2.0, [0, 0, 4.0])
    graph = to_onnx(Alone(layout), {"windows": windows[:1]})
    content = {"onnx": onnx_bytes, "tflite": tflite_bytes}[kind](graph, {})
    found = Engine(kind, content, outputs=["descriptors"]).run({"windows": windows.numpy()})["descriptors"]
    expected = SecondDescriptors(layout)(windows)
    assert np.isfinite(found).all()
    np.testing.assert_allclose(found[:3], expected[:3], atol=5e-3)
    np.testing.assert_allclose(found[3:], expected[3:], atol=1e-4)
