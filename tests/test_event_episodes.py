"""Labels to one episode for each event."""

import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_mtmvis import episodes
from tests.conftest import ROOT
from tests.event_vectors import case_of, found_in, predictions_of

CASES = json.loads((ROOT / "export/vectors/events.json").read_text())


def spans(text, **options):
    return [(e.label, e.start_s, e.end_s) for e in episodes(predictions_of(case_of(text)), **options)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_reference_vectors_hold(case):
    assert found_in(case) == case["found"]


def test_an_event_is_reported_at_the_first_window_after_it_with_its_own_time():
    (event,) = found_in(case_of("..ppp...."))
    assert (event["at"], event["start_s"], event["end_s"]) == (5, 1.625, 2.375)


@pytest.mark.parametrize(("text", "count"), [(".pp..pp.", 1), (".pp...pp.", 2), (".p...p.", 0), ("pp pp", 2)])
def test_breaks_and_lengths_decide_how_many_there_are(text, count):
    assert len(spans(text)) == count


def test_an_event_ends_a_bout_and_a_flicker_does_not():
    found = spans("w" * 30 + "p" + "w" * 10 + "ppp" + "w" * 30 + "." * 40)
    assert found == [("walking", 1.125, 11.375), ("punch", 11.375, 12.125), ("walking", 12.125, 19.625)]


@given(st.text("pppfffww. ", max_size=60))
def test_episodes_never_overlap_and_have_the_finders_events_on_any_clock(text):
    found = list(episodes(predictions_of(case_of(text), origin_s=1.7e9 + 0.1), min_s=0.3))
    assert all(one.end_s <= other.start_s + 1e-6 for one, other in pairwise(found))
    assert [e.label for e in found if e.label != "walking"] == [e["label"] for e in found_in(case_of(text))]
