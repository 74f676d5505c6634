import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_mtmvis.prototypes.fuzzy import adjust, fuzzy_c_means
from edge_mtmvis.prototypes.memory import MAX_MASS, MAX_PROTOTYPES, Key, Memory

CENTRES = np.float32(np.random.default_rng(0).normal(0, 2, (4, 10)))


def blobs(centres, count=50, spread=0.1, seed=0):
    noise = np.random.default_rng(seed).normal(0, spread, (len(centres) * count, centres.shape[1]))
    return np.float32(np.repeat(centres, count, axis=0) + noise)


def assert_found(found, centres):
    assert len(found) == len(centres)
    assert np.linalg.norm(found[:, None] - centres, axis=2).min(axis=0).max() < 0.15


@pytest.mark.parametrize("skipping", [False, True])
def test_centres_settle_on_the_blobs(skipping):
    points = blobs(CENTRES)
    clusters = fuzzy_c_means(points, np.ones(200, np.float32), CENTRES + 0.7, skipping=skipping)
    assert_found(clusters.centres, CENTRES)
    np.testing.assert_allclose(clusters.memberships.sum(axis=1), 1, atol=1e-5)


def test_clusters_split_and_merge_by_their_reconstruction_error():
    points, weights = blobs(CENTRES), np.ones(200, np.float32)
    assert_found(adjust(points, weights, points[:1], limit=12, threshold=0.05).centres, CENTRES)
    assert_found(adjust(points, weights, points[::25], limit=12, threshold=0.05).centres, CENTRES)
    assert len(adjust(points, weights, points[:1], limit=3, threshold=0.05).centres) == 3


def absorb(memory, points, present=(True, True)):
    descriptors = points.reshape(len(points), 2, -1)
    return memory.absorb(
        1, "walking", descriptors, np.tile(present, (len(points), 1)), np.ones((2, 5), np.float32)
    )


@given(st.lists(st.tuples(st.integers(1, 90), st.sampled_from([0, 0.01, 1, 100])), min_size=1, max_size=25))
def test_the_memory_stays_bounded_and_finite_whatever_arrives(stages):
    memory = Memory((0, 0))
    for seed, (count, spread) in enumerate(stages):
        memory = absorb(memory, blobs(CENTRES[seed % 4 :][:1], count, spread, seed))
    (prototypes,) = memory.entries.values()
    assert 1 <= len(prototypes.mass) <= MAX_PROTOTYPES
    assert prototypes.mass.sum() <= MAX_MASS + 91
    assert np.isfinite(prototypes.sample(20, np.random.default_rng(0))).all()


def test_samples_have_the_mean_and_spread_of_all_stages():
    first, second = blobs(CENTRES[:2], spread=0.5), blobs(CENTRES[2:], spread=0.5)
    (prototypes,) = absorb(absorb(Memory((0, 0)), first), second).entries.values()
    samples, everything = prototypes.sample(20_000, np.random.default_rng(0)), np.concatenate([first, second])
    np.testing.assert_allclose(samples.mean(axis=0), everything.mean(axis=0), atol=0.08)
    np.testing.assert_allclose(samples.std(axis=0), everything.std(axis=0), rtol=0.05)


def test_views_are_kept_apart():
    both = absorb(Memory((0, 1)), blobs(CENTRES[:1]))
    later = absorb(both, blobs(CENTRES[1:2]), present=(False, True))
    assert later.entries[Key(1, "walking", (0,))] is both.entries[Key(1, "walking", (0,))]
    assert later.entries[Key(1, "walking", (1,))].mass.sum() == pytest.approx(100, abs=0.5)
