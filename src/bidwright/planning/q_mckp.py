"""Q-MCKP (Li et al. 2018), reconstructed: fit each stage's return curve alone, then solve a knapsack."""

import numpy as np

from bidwright.arrays import Floats
from bidwright.planning.knapsack import best_shares, choices
from bidwright.planning.rounds import Rounds, mean_where

_FIRST_ELASTICITY, _FIRST_WEIGHT = 0.7, 0.1
"""A stage's elasticity until its spend has varied, and the squared change in log spend this counts as."""
_FULL_BELOW = 0.8
"""A stage that spends less than this share of its budget could not have spent more."""


def q_mckp(past: Rounds, budgets: Floats) -> Floats:
    """Value is a x cost^ε, by least squares on the logs, and is flat beyond what a full stage has spent."""
    usable = (past.cost > 0) & (past.value > 0)
    x, y = (np.log(np.where(usable, part, 1)) for part in (past.cost, past.value))
    x, y = ((part - mean_where(part, usable, 1, 0.0)[:, None]) * usable for part in (x, y))
    elasticity = ((x * y).sum(axis=1) + _FIRST_WEIGHT * _FIRST_ELASTICITY) / (
        (x * x).sum(axis=1) + _FIRST_WEIGHT
    )
    elasticity = elasticity.clip(0.1, 1)

    effect = np.nan_to_num(past.cost) ** elasticity[:, None]
    rates = past.value / np.where(effect > 0, effect, 1)
    scale = mean_where(rates, effect, 1, mean_where(rates, effect, (1, 2), 0.0)[:, None])
    full = (past.cost < _FULL_BELOW * past.budget).any(axis=1)
    most = np.where(full, np.nan_to_num(past.cost).max(axis=1), np.inf)

    spend = np.minimum(budgets[:, None, None] * choices(past.stages), most[..., None])
    return best_shares(scale[..., None] * spend ** elasticity[..., None]) * budgets[:, None]
