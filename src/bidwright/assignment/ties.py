"""How new users who tie between campaigns should be split, so that shares stay on target.

Prices alone do not say: clipping, view campaigns and repeated scores make many users tie at the optimum.
Each campaign gets a weight, and a user who ties goes to one of those campaigns in proportion to it. The
weights are fitted by iterative scaling, until they split the known ties as the optimum did.
"""

import numpy as np

from bidwright.arrays import Floats, Integers
from bidwright.assignment.normalisation import STEPS
from bidwright.assignment.shortlists import Shortlists, grouped
from bidwright.compiled import kernel

TOLERANCE = 2.0**-20
"""Surpluses this close tie, so that a score which went through single precision still does."""

_ENTRIES_TO_VISIT = 200_000_000
_MIN_STEPS, _MAX_STEPS = 20, 5000
_CLOSE_ENOUGH = 1e-4
_LEAST_WEIGHT = 1e-200


def tie_weights(lists: Shortlists, flows: Integers, prices: Floats) -> Floats:
    ties, targets = _ties(lists, flows, prices)
    ties, _ = grouped(ties)
    weights, slack = np.ones(len(prices)), max(_CLOSE_ENOUGH * lists.sizes.sum(), 1e-2)
    for _ in range(np.clip(_ENTRIES_TO_VISIT // (len(ties.campaigns) + 1), _MIN_STEPS, _MAX_STEPS)):
        expected = _split(ties, weights)
        if np.abs(expected - targets).sum() < slack:
            break
        weights *= np.divide(targets, expected, out=np.ones(len(prices)), where=expected > 0)
        weights = np.maximum(weights / weights.max(), _LEAST_WEIGHT)
    return weights


@kernel
def _ties(lists: Shortlists, flows: Integers, prices: Floats) -> tuple[Shortlists, Floats]:
    """The best campaigns of each group that has several, and how many of those users each campaign got."""
    starts, sizes = np.zeros_like(lists.starts), np.empty_like(lists.sizes)
    campaigns, targets, found = np.empty_like(lists.campaigns), np.zeros(len(prices)), 0
    for group, size in enumerate(lists.sizes):
        start, stop, best, at = lists.starts[group], lists.starts[group + 1], -np.inf, starts[found]
        for entry in range(start, stop):
            best = max(best, lists.values[entry] / STEPS - prices[lists.campaigns[entry]])
        for entry in range(start, stop):
            if lists.values[entry] / STEPS - prices[lists.campaigns[entry]] >= best - TOLERANCE:
                campaigns[at] = lists.campaigns[entry]
                at += 1
        if at - starts[found] > 1:
            starts[found + 1], sizes[found] = at, size
            found += 1
            for entry in range(start, stop):
                targets[lists.campaigns[entry]] += flows[entry]
    entries = starts[found]
    return Shortlists(
        starts[: found + 1], campaigns[:entries], np.zeros(entries, np.int64), sizes[:found]
    ), targets


@kernel
def _split(ties: Shortlists, weights: Floats) -> Floats:
    """How many of the tied users each campaign would get."""
    expected = np.zeros(len(weights))
    for group, size in enumerate(ties.sizes):
        total = 0.0
        for entry in range(ties.starts[group], ties.starts[group + 1]):
            total += weights[ties.campaigns[entry]]
        for entry in range(ties.starts[group], ties.starts[group + 1]):
            expected[ties.campaigns[entry]] += size * weights[ties.campaigns[entry]] / total
    return expected
