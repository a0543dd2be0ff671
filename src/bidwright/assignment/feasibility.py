"""Whether eligibility lets the quotas be met, and if not, which campaigns are to blame."""

from functools import partial

import numpy as np

from bidwright.arrays import Floats, Integers
from bidwright.assignment.blocks import Block
from bidwright.assignment.problem import Problem
from bidwright.assignment.shortlists import Choices
from bidwright.errors import InputError

_NONE = np.iinfo(np.int16).max


def check_each(problem: Problem) -> None:
    """Refuse a campaign with too few eligible users, and a user with no campaign to go to."""
    for campaign in np.flatnonzero(problem.eligible < problem.quotas):
        raise _too_few(problem, np.array([campaign]), problem.eligible[campaign])
    if not ((problem.eligible == problem.users) & (problem.quotas > 0)).any():
        stranded = np.flatnonzero(_first_eligible(problem, np.flatnonzero(problem.quotas)) == _NONE)
        if len(stranded):
            others = f" {len(stranded):,} users have this fault." if len(stranded) > 1 else ""
            raise InputError(
                f"{problem.scores.name}: user `{problem.scores.users[int(stranded[0])]}` is eligible only "
                f"for campaigns that are due no users. Remove the user, or raise such a budget.{others}"
            )


def check_cheapest(problem: Problem, prices: Floats) -> None:
    """Refuse a set of campaigns that together have too few eligible users (Hall's condition).

    The prices of such a set fall without end, so only the k cheapest campaigns need be tried, for each k.
    """
    order = np.argsort(prices, kind="stable")
    order = order[problem.quotas[order] > 0]
    reached = np.cumsum(np.bincount(_first_eligible(problem, order), minlength=len(order)))
    for last in np.flatnonzero(reached < np.cumsum(problem.quotas[order])):
        short, rest = np.sort(order[: last + 1]), np.sort(order[last + 1 :])
        if len(short) <= max(len(rest), 3):
            raise _too_few(problem, short, reached[last])
        raise InputError(
            f"{problem.scores.name}: {problem.users - reached[last]:,} users are eligible only for "
            f"{problem.campaigns.listed(rest)}, with room for {problem.quotas[rest].sum():,}. "
            "Raise the budget there, or make those users eligible for other campaigns."
        )


def _first_eligible(problem: Problem, order: Integers) -> Choices:
    """For each user, the first place in `order` of a campaign that may have them."""
    ranks = np.full(len(problem.quotas), _NONE, np.int16)
    ranks[order] = np.arange(len(order))
    parts = problem.scores.map(problem.executor, "Checking eligibility", partial(_lowest_rank, ranks=ranks))
    return np.concatenate(list(parts))


def _lowest_rank(block: Block, ranks: Choices) -> Choices:
    lowest = np.full(block.size, _NONE, np.int16)
    for column, rank in zip(block.columns(), ranks, strict=True):
        np.minimum(lowest, rank, out=lowest, where=~np.isnan(column))
    return lowest


def _too_few(problem: Problem, short: Integers, eligible: int) -> InputError:
    return InputError(
        f"{problem.scores.name}: the budget of {problem.campaigns.listed(short)} calls for "
        f"{problem.quotas[short].sum():,} users, and the number eligible is only {eligible:,}. "
        "Lower the budget, or make more users eligible."
    )
