"""Shorter lists for users who tie between many campaigns, as they do when scores take few values.

A few of each user's ties, drawn by lot, nearly always leave enough freedom to meet the quotas. What was
dropped is noted, so that the solution can be checked against it afterwards.
"""

from typing import NamedTuple

import numpy as np

from bidwright.arrays import Flags, Floats
from bidwright.assignment.normalisation import STEPS
from bidwright.assignment.shortlists import Shortlists
from bidwright.compiled import kernel

_LEAST_WEIGHT = 1e-4


class Lottery(NamedTuple):
    weights: Floats
    """Each campaign's chance, against the others of a tie."""
    keep: int


def thin(lists: Shortlists, prices: Floats, lottery: Lottery) -> tuple[Shortlists, Flags]:
    """The thinned lists, and a matrix that is true at (j, k) if some user kept j and dropped its equal k."""
    weights = np.maximum(lottery.weights, _LEAST_WEIGHT * lottery.weights.mean())
    return _thin(lists, prices, weights, lottery.keep, np.random.default_rng(0))


def is_harmless(dropped: Flags, before: Floats, after: Floats) -> bool:
    """Whether no dropped campaign has become cheaper against the one that was kept in its place."""
    kept, lost = np.nonzero(dropped)
    return bool((after[lost] - before[lost] >= after[kept] - before[kept]).all())


@kernel
def _thin(
    lists: Shortlists, prices: Floats, weights: Floats, keep: int, rng: np.random.Generator
) -> tuple[Shortlists, Flags]:
    starts, campaigns, values = np.zeros_like(lists.starts), lists.campaigns.copy(), lists.values.copy()
    dropped = np.zeros((len(prices), len(prices)), np.bool_)
    surpluses, chances, at = np.empty(len(prices)), np.empty(len(prices)), 0
    for group in range(len(lists.sizes)):
        start, length = lists.starts[group], lists.starts[group + 1] - lists.starts[group]
        best, total, kept = -np.inf, 0.0, 0
        for own in range(length):
            surpluses[own] = lists.values[start + own] / STEPS - prices[lists.campaigns[start + own]]
            best = max(best, surpluses[own])
        for own in range(length):
            chances[own] = weights[lists.campaigns[start + own]] if surpluses[own] == best else 0.0
            total += chances[own]
        # A draw takes a campaign's chance away, so those that end with one are the ones to drop.
        for _ in range(keep):
            lot, drawn = rng.random() * total, -1
            for own in range(length):
                if chances[own] and (drawn < 0 or lot >= 0):
                    lot, drawn = lot - chances[own], own
            if drawn < 0:
                break
            total, chances[drawn], kept = total - chances[drawn], 0.0, lists.campaigns[start + drawn]
        for own in range(length):
            if chances[own]:
                dropped[kept, lists.campaigns[start + own]] = True
            else:
                campaigns[at], values[at] = lists.campaigns[start + own], lists.values[start + own]
                at += 1
        starts[group + 1] = at
    return Shortlists(starts, campaigns[:at], values[:at], lists.sizes), dropped
