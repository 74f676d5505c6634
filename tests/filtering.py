"""Runs a case of export/vectors/labels.json through the filter."""

from edge_mtmvis.bundle.manifest import FilterSettings
from edge_mtmvis.runtime.filter import LabelFilter


def filtered(case):
    threshold = case["unknown_threshold"]
    settings = FilterSettings(**case["filter"]) if case["filter"] else FilterSettings.for_distances(threshold)
    rule, belief, following = LabelFilter(case["labels"], settings, threshold), None, None
    for number, *outputs in zip(case["numbers"], case["probabilities"], case["unknown"], strict=True):
        belief, following = rule.step(belief if number == following else None, *outputs), number + 1
        yield rule.answer(belief)
