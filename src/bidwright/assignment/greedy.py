"""OTTO's five methods, which give each user a campaign in turn, in random order.

| Method | Each user gets |
|---|---|
| `m1` | A random campaign |
| `m2` | The highest raw score |
| `m3` | The highest raw score among campaigns not yet full |
| `m4` | The highest value v among those |
| `m5` | The highest v / Psi(fill) among those |

Psi(f) = (U e / L)^f (L / e) is Chakrabarty, Zhou and Lukose's threshold for the online knapsack, with
values between L = 1 and U = 7. OTTO names it but does not print its rule, so `m5` is a reconstruction.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bidwright.arrays import Floats, Integers
from bidwright.assignment.blocks import Block, Column
from bidwright.assignment.normalisation import MIDDLE, REACH, value_of
from bidwright.assignment.problem import Problem
from bidwright.assignment.shortlists import Choices
from bidwright.compiled import kernel

BATCH_CELLS = 1 << 26

_STEEPNESS = float(np.log((MIDDLE + REACH) * np.e / (MIDDLE - REACH)))


class _Rule(NamedTuple):
    at_random: bool = False
    keeps_quotas: bool = False
    normalises: bool = False
    steepness: float = 0.0
    """ln Psi rises by this much as a campaign fills."""


RULES = {
    "m1": _Rule(at_random=True),
    "m2": _Rule(),
    "m3": _Rule(keeps_quotas=True),
    "m4": _Rule(keeps_quotas=True, normalises=True),
    "m5": _Rule(keeps_quotas=True, normalises=True, steepness=_STEEPNESS),
}


def assign_in_turn(problem: Problem, methods: Sequence[str], seed: int) -> dict[str, Choices]:
    """Each method's choices, for one order of users.

    That order is random over all users however the file is sorted, so each batch of it takes a pass.
    """
    if not methods:
        return {}
    order_rng, lots = np.random.default_rng(seed).spawn(2)
    order, size = order_rng.permutation(problem.users), BATCH_CELLS // len(problem.quotas)
    choices = {method: np.empty(problem.users, np.int16) for method in methods}
    counts = {method: np.zeros_like(problem.quotas) for method in methods}
    means, scales = problem.normalisation.means, problem.normalisation.scales
    for users in np.split(order, range(size, problem.users, size)):
        places, rows = problem.scores.locate(users)
        batch = np.vstack(list(problem.scores.map(problem.executor, "Assigning in turn", _take, rows)))
        turns = np.argsort(np.concatenate(places))
        for method in methods:
            choices[method][users] = _choose(
                RULES[method], batch, turns, means, scales, problem.quotas, counts[method], lots
            )
    return choices


def _take(block: Block, rows: Integers) -> Column:
    return np.ascontiguousarray(np.array([column.take(rows) for column in block.columns()]).T)


@kernel
def _choose(
    rule: _Rule,
    scores: Column,
    turns: Integers,
    means: Floats,
    scales: Floats,
    quotas: Integers,
    counts: Integers,
    lots: np.random.Generator,
) -> Choices:
    choices = np.empty(len(turns), np.int16)
    discounts = np.exp(-rule.steepness * counts / quotas)
    for turn, row in enumerate(turns):
        chosen, best = 0, (False, -np.inf)
        for campaign in range(len(quotas)):
            appeal = float(scores[row, campaign])
            if np.isnan(appeal) or not quotas[campaign]:
                continue
            if rule.at_random:
                appeal = lots.random()
            elif rule.normalises:
                appeal = value_of(appeal, means[campaign], scales[campaign]) * discounts[campaign]
            # A user who is eligible only for full campaigns must still go to one.
            rank = (rule.keeps_quotas and counts[campaign] < quotas[campaign], appeal)
            if rank > best:
                chosen, best = campaign, rank
        choices[turn] = chosen
        counts[chosen] += 1
        discounts[chosen] = np.exp(-rule.steepness * counts[chosen] / quotas[chosen])
    return choices
