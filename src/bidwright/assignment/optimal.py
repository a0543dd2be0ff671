"""The best assignment that meets every quota.

It is a transportation problem, whose dual has one price q_j for each campaign:

    minimise  sum_i max_j (v_ij - q_j) + sum_j quota_j q_j

Prices are solved on ever larger samples, and then on all users. Each time, one pass shortlists the campaigns
that each user could prefer while prices stay in a box around the last ones, and the small problem that is
left is solved exactly. If its prices meet the quotas inside the box, that is the optimum of the whole.
Otherwise the box moves and widens (the boxstep method of Marsten, Hogan and Blankenship).
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bidwright.arrays import Flags, Floats, Integers
from bidwright.assignment import boxes
from bidwright.assignment.blocks import Block
from bidwright.assignment.campaigns import apportion
from bidwright.assignment.feasibility import check_cheapest, check_each
from bidwright.assignment.flow import Solution, solve
from bidwright.assignment.normalisation import Normalisation
from bidwright.assignment.problem import Problem
from bidwright.assignment.shortlists import (
    Box,
    Choices,
    Numbers,
    Shortlists,
    deal,
    grouped,
    merged,
    shortlist,
)
from bidwright.assignment.thinning import Lottery, is_harmless, thin
from bidwright.assignment.ties import tie_weights
from bidwright.assignment.twins import first_twins

MAX_ENTRIES = 12_000_000
"""How long all shortlists together should be at most. An entry takes about 70 bytes."""

_GROWTH = 4
_SMALLEST_SAMPLE = 64
_ROUNDS_ON_A_SAMPLE = 3
"""A sample's quotas may be impossible where those of all users are not."""
_FEWEST_TIES_KEPT = 3


class Optimum(NamedTuple):
    choices: Choices
    prices: Floats
    """Infinite for a campaign that is due no users."""
    tie_weights: Floats


class _Round(NamedTuple):
    lists: Shortlists
    groups: Numbers
    solution: Solution

    def tie_weights(self) -> Floats:
        return tie_weights(self.lists, self.solution.flows, self.solution.prices)


def optimise(problem: Problem, rng: np.random.Generator) -> Optimum:
    check_each(problem)
    twins = first_twins(problem)
    quotas = np.bincount(twins, problem.quotas, len(twins)).astype(np.int64)
    box, lottery = _rehearse(problem, quotas)
    last = _settle(problem, quotas, box, lottery, twins)

    choices = deal(last.lists, last.solution.flows, last.groups, rng)
    for first in np.flatnonzero(quotas > problem.quotas):
        family = np.flatnonzero(twins == first)
        choices[choices == first] = rng.permutation(
            np.repeat(family.astype(np.int16), problem.quotas[family])
        )
    weights = (lottery.weights if lottery else last.tie_weights()) / np.maximum(quotas, 1)
    return Optimum(choices, last.solution.prices[twins], weights[twins] * problem.quotas)


def _rehearse(problem: Problem, quotas: Integers) -> tuple[Box, Lottery | None]:
    """From samples, the box for all users, and a lottery if their ties would be too many to hold."""
    sizes, size = [problem.users], min(len(problem.sample), problem.users // _GROWTH)
    while size >= max(_SMALLEST_SAMPLE, len(quotas)):
        sizes.insert(0, size)
        size //= _GROWTH
    guess, last = boxes.first_guess(quotas), None
    for size, following in pairwise(sizes):
        last = _approach(problem, apportion(quotas, size), guess.box)
        guess = boxes.next_guess(guess, last.solution.prices, quotas, size, following)
    if last and boxes.tied_entries(problem, guess.box.centres, problem.users) > MAX_ENTRIES:
        return guess.box, Lottery(
            last.tie_weights(), max(_FEWEST_TIES_KEPT, MAX_ENTRIES // problem.users // 2)
        )
    return guess.box, None


def _settle(problem: Problem, quotas: Integers, box: Box, lottery: Lottery | None, twins: Integers) -> _Round:
    """Solve for all users in one box after another, until the prices are proved optimal."""
    allowed_entries = float(MAX_ENTRIES)
    while True:
        inner = boxes.affordable(problem, box, problem.users, allowed_entries)
        lists, groups, dropped = _sift_all(problem, problem.users, inner, lottery)
        solution = solve(lists, quotas, inner, box)
        if lottery and not is_harmless(dropped, box.centres, solution.prices):
            lottery = lottery._replace(keep=3 * lottery.keep)
        elif solution.meets_quotas and inner.holds(solution.prices):
            return _Round(lists, groups, solution)
        else:
            if problem.scores.sparse and not solution.meets_quotas:
                check_cheapest(problem, solution.prices[twins])
            box = boxes.widened(box, solution.prices, solution.confined)
            allowed_entries *= 1.1  # So that the box can always widen in the end.
        del lists, groups, solution  # The next round needs their memory.


def _approach(problem: Problem, quotas: Integers, box: Box) -> _Round:
    """Solve for as large a sample as the quotas add up to. Its prices are only a guess, and need no proof."""
    users = int(quotas.sum())
    for _ in range(_ROUNDS_ON_A_SAMPLE):
        inner = boxes.affordable(problem, box, users, MAX_ENTRIES)
        lists, groups = _sift_all(problem, users, inner, lottery=None)[:2]
        solution = solve(lists, quotas, inner, box)
        if solution.meets_quotas:
            break
        box = boxes.widened(box, solution.prices, solution.confined)
    return _Round(lists, groups, solution)


def _sift_all(
    problem: Problem, users: int, box: Box, lottery: Lottery | None
) -> tuple[Shortlists, Numbers, Flags]:
    sift = partial(_sift, normalisation=problem.normalisation, box=box, lottery=lottery)
    if users < problem.users:
        results = problem.executor.map(sift, problem.sample.first(users))
    else:
        results = problem.scores.map(problem.executor, "Pricing campaigns", sift)
    parts, dropped = [], np.zeros((len(box.centres),) * 2, np.bool_)
    for lists, groups, own in results:
        parts.append((lists, groups))
        dropped |= own
    return *merged(parts), dropped


def _sift(
    block: Block, normalisation: Normalisation, box: Box, lottery: Lottery | None
) -> tuple[Shortlists, Numbers, Flags]:
    lists, dropped = shortlist(block, normalisation, box), np.array(False)
    if lottery:
        lists, dropped = thin(lists, box.centres, lottery)
    return *grouped(lists), dropped
