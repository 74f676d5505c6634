"""The answers that every score starts from, and episodes against true intervals."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from edge_mtmvis.evaluation.answers import answer_with_bundle, answer_with_learner
from edge_mtmvis.evaluation.events import Stretch, score_episodes, stretches_of
from edge_mtmvis.evaluation.matching import CLOSE_OVERLAP, Span, match, overlap_s
from edge_mtmvis.recordings.loading import load_dataset
from edge_mtmvis.training.model import Model
from tests import motion


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    """Two recordings, with 5 bouts of 20 s. Jogging has no label."""
    table = [[*row[:8], row[8].replace("jogging", ""), row[9]] for row in motion.days([9], 1, 20)]
    return motion.write(tmp_path_factory.mktemp("events") / "day.csv", table, motion.DAY_HEADER)


def test_a_dataset_is_answered_as_predict_answers_its_recordings(trained_model, recognizer, day):
    expected, dataset = recognizer.predict(day), load_dataset(day, keep_unlabelled=True)
    backwards = dataset.select(slice(None, None, -1))
    for answers in (
        answer_with_learner(Model(trained_model).shared, backwards),
        answer_with_bundle(recognizer.classifier, backwards),
    ):
        assert list(zip(answers.label, answers.best, answers.truth, strict=True))[::-1] == [
            (p.label, p.best, p.true_label) for p in expected
        ]
        assert answers.confidence[::-1] == pytest.approx([p.confidence for p in expected], abs=0.01)


def test_an_episode_in_unlabelled_time_is_false(recognizer, day):
    answers = answer_with_bundle(recognizer.classifier, load_dataset(day, keep_unlabelled=True))
    scores = score_episodes(list(stretches_of(answers)))
    assert (scores.close_overlap.true_intervals, scores.close_overlap.found) == (4, 4)
    assert scores.by_activity["jogging"].false == scores.any_overlap.false == 1
    assert 5 < scores.by_activity["sitting"].median_delay_s < 15


def test_episodes_against_a_case_worked_by_hand():
    truths = [Span(0, 10, "a"), Span(20, 30, "a"), Span(40, 50, "b")]
    found = [Span(1, 6, "a"), Span(7, 9, "a"), Span(29, 35, "a"), Span(40, 50, "a"), Span(61, 69, "b")]
    stretch = Stretch(0, 0, 1800, truths, [Span(60, 70, "never taught")], found, [11, 12, 37, 52, 70])
    scores = score_episodes([stretch])
    assert list(vars(scores.any_overlap).values()) == [3, 2, 2, 50, 66.67, 57.14, 4, 4, 6.4]
    assert list(vars(scores.close_overlap).values()) == [3, 1, 3, 25, 33.33, 28.57, 6, 1, 1]
    assert (scores.by_activity["b"].recall, scores.by_activity["b"].precision) == (0, None)


@st.composite
def spans(draw):
    edges = sorted(draw(st.sets(st.integers(0, 40), min_size=2, max_size=12)))
    return [Span(*pair, draw(st.sampled_from("aab"))) for pair in pairwise(edges)]


@given(spans(), spans(), st.sampled_from([0, CLOSE_OVERLAP]))
def test_matching_finds_as_many_pairs_as_there_can_be(truths, found, least):
    def agree(one, other):
        shared = overlap_s(one, other)
        union = one.end_s - one.start_s + other.end_s - other.start_s - shared
        return one.label == other.label and shared > 0 and shared >= least * union

    allowed = np.array([[agree(truth, episode) for episode in found] for truth in truths])
    pairs = match(truths, found, least)
    assert all(allowed[pair] for pair in pairs)
    most = allowed[linear_sum_assignment(allowed, maximize=True)].sum()
    assert len({t for t, _ in pairs}) == len({e for _, e in pairs}) == len(pairs) == most
