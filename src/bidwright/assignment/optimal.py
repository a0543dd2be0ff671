"""The best assignment that meets every quota.

It is a transportation problem, whose dual has one price q_j for each campaign:

    minimise  sum_i max_j (v_ij - q_j) + sum_j quota_j q_j

Prices are solved on ever larger samples, and then on all users. Each time, one pass shortlists the campaigns
that each user could prefer while prices stay in a box around the last ones, and the small problem that is
left is solved exactly. If the box did not hold any price back, that is the optimum of the whole. Otherwise
the box moves and widens (the boxstep method of Marsten, Hogan and Blankenship).
"""

from collections.abc import Iterator
from functools import partial
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from bidwright.arrays import Floats, Integers
from bidwright.assignment.campaigns import apportion
from bidwright.assignment.feasibility import check_cheapest, check_each
from bidwright.assignment.flow import Solution, solve
from bidwright.assignment.normalisation import REACH, on_grid
from bidwright.assignment.problem import Problem
from bidwright.assignment.shortlists import Box, Choices, Numbers, Shortlists, deal, merged, shortlist
from bidwright.assignment.ties import TOLERANCE, tie_weights
from bidwright.assignment.twins import first_twins

MAX_ENTRIES = 12_000_000
"""Boxes are narrowed until the shortlists should hold no more than this, at about 100 bytes each."""

_GROWTH = 4
_SMALLEST_SAMPLE = 64
_ROUNDS_ON_A_SAMPLE = 3
"""A sample's quotas may be impossible where those of all users are not."""
_STANDARD_ERRORS = 6.0
"""A box that is too narrow costs a whole pass, and one that is too wide only longer lists."""
_PROBED_USERS = 4096


class Optimum(NamedTuple):
    choices: Choices
    prices: Floats
    """Infinite for a campaign that is due no users."""
    tie_weights: Floats


class _Round(NamedTuple):
    lists: Shortlists
    groups: Numbers
    solution: Solution


def optimise(problem: Problem, rng: np.random.Generator) -> Optimum:
    check_each(problem)
    twins = first_twins(problem)
    quotas = np.bincount(twins, problem.quotas, len(twins)).astype(np.int64)
    for last in _rounds(problem, quotas, problem.users, _first_box(problem, quotas)):
        if last.solution.confined.any() and problem.scores.sparse:
            check_cheapest(problem, last.solution.prices[twins])

    prices, flows, _ = last.solution
    choices, weights = deal(last.lists, flows, last.groups, rng), tie_weights(last.lists, flows, prices)
    for first in np.flatnonzero(quotas > problem.quotas):
        family = np.flatnonzero(twins == first)
        choices[choices == first] = rng.permutation(
            np.repeat(family.astype(np.int16), problem.quotas[family])
        )
    return Optimum(choices, prices[twins], weights[twins] * problem.quotas / np.maximum(quotas[twins], 1))


def _first_box(problem: Problem, quotas: Integers) -> Box:
    """Where the prices of all users should lie, judged from samples.

    Between samples of s and t users, a price moves by about scale x sqrt((1/s - 1/t) / share). The scale is
    near 1 for independent campaigns and smaller for alike ones, so it is measured at each step.
    """
    sizes, size = [problem.users], min(len(problem.sample), problem.users // _GROWTH)
    while size >= max(_SMALLEST_SAMPLE, len(quotas)):
        sizes.insert(0, size)
        size //= _GROWTH
    due = quotas > 0
    box = Box(np.where(due, 0.0, np.inf), np.full(len(quotas), REACH))
    noise, scale = np.full(due.sum(), np.inf), 1.0
    for size, following in pairwise(sizes):
        rounds = _rounds(problem, apportion(quotas, size), size, box)
        *_, (_, last) = zip(range(_ROUNDS_ON_A_SAMPLE), rounds, strict=False)
        prices = last.solution.prices
        moves = prices[due] - box.centres[due]
        surprises = np.abs(moves - np.median(moves)) / noise
        scale = max(1.5 * float(np.median(surprises)), scale / 2)
        noise = np.sqrt((1 / size - 1 / following) * problem.users / quotas[due])
        box = Box(prices, np.zeros(len(quotas)))
        box.widths[due] = np.minimum(noise * np.maximum(_STANDARD_ERRORS * scale, 3 * surprises), REACH)
    return box


def _rounds(problem: Problem, quotas: Integers, users: int, box: Box) -> Iterator[_Round]:
    """Solve for so many users in one box after another, until one holds no price back."""
    sample = problem.sample.first(users) if users < problem.users else None
    for number in count():
        # The allowance grows so that the box can always widen in the end.
        box = _affordable(problem, box, users, MAX_ENTRIES * 1.1**number)
        sift = partial(shortlist, normalisation=problem.normalisation, box=box)
        if sample:
            lists, groups = merged(list(problem.executor.map(sift, sample)))
        else:
            lists, groups = merged(list(problem.scores.map(problem.executor, "Pricing campaigns", sift)))
        solution = solve(lists, quotas, box)
        yield _Round(lists, groups, solution)
        if not solution.confined.any():
            return
        # No two optimal prices need differ by more than the range of values, once for each campaign.
        widths = np.minimum(box.widths * np.where(solution.confined, 4, 1), 2 * REACH * len(quotas))
        box = Box(solution.prices, widths)


def _affordable(problem: Problem, box: Box, users: int, allowed_entries: float) -> Box:
    def narrowed(factor: float) -> Box:
        return Box(box.centres, on_grid(np.maximum(box.widths * factor, TOLERANCE)))

    if users * len(box.centres) <= allowed_entries:
        return narrowed(1)
    (probe,) = problem.sample.first(_PROBED_USERS)

    def entries(factor: float) -> float:
        lists, _ = shortlist(probe, problem.normalisation, narrowed(factor))
        lengths = np.diff(lists.starts)
        return float(lengths[(lengths > 1) & (lists.sizes == 1)].sum() * users / probe.size)

    # What ties alone put on the lists, no narrowing takes off.
    factor, unavoidable = 1.0, entries(0)
    while entries(factor) > unavoidable + allowed_entries:
        factor *= 0.7
    return narrowed(factor)
