from itertools import permutations, product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import edge_mtmvis
from edge_mtmvis import InputError, Recognizer
from edge_mtmvis.networks.descriptors.first import FirstDescriptors
from edge_mtmvis.networks.mtmvis import Shape
from edge_mtmvis.networks.network import DistanceNetwork, Network
from edge_mtmvis.recordings.loading import load_dataset
from edge_mtmvis.signals.layout import Layout, StreamSpec
from edge_mtmvis.spec import FIRST_DESCRIPTORS
from edge_mtmvis.training.augment import random_turns, remountings, turn
from edge_mtmvis.training.examples import describe
from edge_mtmvis.training.fisher import mean_squared_gradient
from edge_mtmvis.training.model import Model
from edge_mtmvis.training.optimise import Recipe, optimise, reproducibly
from tests import motion


@pytest.fixture(scope="module")
def dataset(training_data):
    return load_dataset(training_data)


def one_stream(rate_hz=50.0, samples=125):
    return Layout((StreamSpec("wrist", "acc"),), rate_hz, samples, samples // 2)


def test_the_descriptors_of_a_circle_are_what_theory_says():
    phase = 2 * torch.pi * 2.0 * torch.arange(125) / 50
    window = torch.stack([1 + 2 * phase.cos(), 2 * phase.sin(), torch.full_like(phase, 9.0)])[None, None]
    x, y, z, _ = FirstDescriptors(one_stream())(window)[0, 0]
    turned = 2 * np.pi * 2.0 * 0.04
    np.testing.assert_allclose(x[[0, 2, 3]], [1, -np.log(2 / 2**0.5), 0], atol=1e-4)
    np.testing.assert_allclose(
        [x[4], x[5], y[4]], [np.cos(turned), -np.sin(turned), np.sin(turned)], atol=0.035
    )
    np.testing.assert_allclose(x[8:], [0, 0, 0, 1, 0, 0, 0, 0], atol=1e-3)
    np.testing.assert_allclose(z, [9, 9, -np.log(1e-5) / 2] + [0] * 13, atol=1e-4)


def test_the_descriptor_id_covers_streams_rate_and_window():
    other = Layout((StreamSpec("wrist", "gyro"),), 50.0, 125, 62)
    assert (
        len(
            {
                FIRST_DESCRIPTORS.id_for(x)
                for x in (one_stream(), one_stream(25.0), one_stream(samples=100), other)
            }
        )
        == 4
    )


def test_the_same_seed_gives_the_same_model_on_any_number_of_threads(training_data, tmp_path):
    def index(name, seed, threads):
        torch.set_num_threads(threads)
        edge_mtmvis.train(training_data, tmp_path / name, seed=seed, steps=20)
        return (tmp_path / name / "model.json").read_text()

    assert index("a", 1, 1) == index("b", 1, 2) != index("c", 2, 2)


@pytest.mark.parametrize("described", [True, False])
def test_every_parameter_gets_a_gradient(dataset, described):
    largest = []
    with reproducibly(0):
        network = (Network if described else DistanceNetwork)(
            dataset.layout, FirstDescriptors(dataset.layout) if described else None, 4, 4, Shape()
        )
        examples = describe(dataset, network.features)

        def note(gradients):
            largest[:] = [float(gradient.abs().max()) for gradient in gradients]

        optimise(network, examples, torch.ones(examples.size), Recipe(2), note)
    assert [
        name for (name, _), size in zip(network.named_parameters(), largest, strict=True) if not size > 0
    ] == []


@pytest.mark.parametrize("pairs", [1, 2, 17])
def test_opposite_gradients_give_their_square_as_the_fisher_value(pairs):
    weight = torch.zeros(1, requires_grad=True)
    losses = [(sign * 3.0 * weight).sum() for sign in (1, -1) * pairs]
    assert mean_squared_gradient(losses, {"weight": weight})["weight"].item() == pytest.approx(9)


def test_what_an_absent_stream_holds_changes_nothing(trained_model, dataset):
    network = Model(trained_model).shared.network
    features = describe(dataset.select(slice(0, None, 20)), network.features).features
    for absent in ([1], [0, 1], [2]):
        present, changed = torch.ones(len(features), 3), features.clone()
        present[:, absent], changed[:, absent] = 0, 1e4
        torch.testing.assert_close(network.answer(changed, present), network.answer(features, present))


@given(st.floats(0.1, 0.9), st.floats(0, 0.1))
def test_splits_in_time_share_no_sample(dataset, cut, pause):
    early, late = dataset.select(dataset.part(0, cut)), dataset.select(dataset.part(cut + pause, 1))
    layout = dataset.layout
    for recording in np.unique(late.recording):
        last_sample = (
            early.index[early.recording == recording].max() * layout.hop_samples + layout.window_samples
        )
        assert late.index[late.recording == recording].min() * layout.hop_samples >= last_sample


def test_a_model_stays_sure_under_any_turn_and_more_so_with_free_orientation(
    trained_model, training_data, dataset, tmp_path
):
    edge_mtmvis.train(training_data, tmp_path / "free", free_orientation=["Phone", "watch"])

    def certainty(folder):
        learner = Model(folder).shared
        with reproducibly(0):
            turned = describe(
                dataset,
                learner.network.features,
                lambda x, _: turn(x, dataset.layout, 0, dataset.layout.views),
            )
        return learner.answer(turned)[0][np.arange(len(dataset)), dataset.label].mean()

    assert certainty(tmp_path / "free") > certainty(trained_model) > 0.9
    with pytest.raises(InputError, match="views are phone, watch"):
        edge_mtmvis.train(training_data, tmp_path / "typo", free_orientation=["pocket"])


def test_devices_are_turned_over_only_where_people_wear_them_differently(dataset, tmp_path):
    assert (remountings(dataset, np.arange(len(dataset))) == 1).all()
    table = motion.rows(["walking"], people=[0, 1])
    for row in table:
        if row[0] == "p1" and row[2] == "phone":
            row[5:7] = -row[5], -row[6]
    mixed = load_dataset(motion.write(tmp_path / "mixed.csv", table))
    with reproducibly(0):
        signs = remountings(mixed, np.arange(len(mixed)))[..., 0]
    assert (signs[:, 0] == signs[:, 1]).all()
    assert 0.2 < (signs[:, 0, 1] < 0).float().mean() < 0.6
    assert (signs[:, 2] == 1).all()


def test_one_unnamed_person_and_sensor_with_awkward_labels(tmp_path):
    names = dict(zip(motion.TAUGHT, ["eating, seated", "=1+1", "<b>", 'Läufer "7"'], strict=True))
    table = motion.rows(streams=motion.STREAMS[:1], labels=names)
    edge_mtmvis.train(
        motion.write(tmp_path / "me.csv", table, without=["subject", "view"]), tmp_path / "model"
    )
    edge_mtmvis.update(tmp_path / "model", tmp_path / "me.csv")
    edge_mtmvis.export(tmp_path / "model", tmp_path / "bundle", subject="wearer")
    later = motion.write(
        tmp_path / "later.csv", motion.rows(streams=motion.STREAMS[:1], labels=names, start_s=60)
    )
    predictions = Recognizer.load(tmp_path / "bundle").predict(later)
    assert {p.best for p in predictions} == set(names.values())
    assert all(p.best == p.true_label for p in predictions)


def test_descriptors_follow_turns_by_right_angles_exactly():
    layout = Layout(
        (StreamSpec("phone", "acc"), StreamSpec("phone", "gyro"), StreamSpec("watch", "acc")), 20, 50, 25
    )
    with reproducibly(0):
        window = torch.randn(1, 3, 3, 50).cumsum(-1) + torch.randn(1, 3, 3, 1)
        describe_windows = FirstDescriptors(layout)
        found = describe_windows.turned(
            describe_windows(window).repeat(300, 1, 1, 1), random_turns(300, layout, 0, ["phone"])
        )
    signed = (
        torch.eye(3)[list(p)] * torch.tensor(s)
        for p in permutations(range(3))
        for s in product((1, -1), repeat=3)
    )
    turned = torch.cat([torch.cat([m @ window[:, :2], window[:, 2:]], 1) for m in signed if m.det() > 0])
    errors, nearest = (found[:, None] - describe_windows(turned)).abs().amax((2, 3, 4)).min(1)
    assert (errors.max() < 1e-4, len(nearest.unique())) == (True, 24)
