"""The planner's decision process. All money is scaled by m / B, so that a plan sums to the m stages."""

import numpy as np

from bidwright.arrays import Floats
from bidwright.planning.allocation import project
from bidwright.planning.rounds import Rounds, mean_where


def observe(past: Rounds) -> Floats:
    """For each advertiser and round: the plan, value and cost of each stage, and the budget.

    An unplanned stage's spend stands for its plan, and a missing stage takes that stage's mean.
    """
    seen = np.isfinite(past.cost)
    plan = np.where(np.isnan(past.budget), past.cost, past.budget)
    state = np.concatenate(
        [
            np.where(seen, part, mean_where(part, seen, 1, 0.0)[:, None])
            for part in (plan, past.value, past.cost)
        ],
        axis=2,
    )
    budget = state[..., : past.stages].sum(axis=2, keepdims=True)
    return np.asarray(np.append(state, budget, axis=2) * past.stages / np.where(budget > 0, budget, np.inf))


def plan_of(states: Floats) -> Floats:
    return states[..., : states.shape[-1] // 3]


def value_of(states: Floats) -> Floats:
    stages = states.shape[-1] // 3
    return np.asarray(states[..., stages : 2 * stages].sum(axis=-1))


def act(states: Floats, actions: Floats) -> Floats:
    """The projection of plan + a - mean(a). It takes off a constant itself, so the mean need not be."""
    return project(plan_of(states) + actions, actions.shape[-1])


def action_behind(states: Floats, plans: Floats, means: Floats) -> Floats:
    """Of the actions that lead from these states to these plans, the one nearest to the policy's mean."""
    moves, funded = plans - plan_of(states), plans > 0
    # Any constant may be added, and an unfunded stage may be pushed lower. Each pass settles at least one.
    held = np.ones_like(funded)
    for _ in range(plans.shape[-1]):
        moves += mean_where(means - moves, held, -1, 0.0)[..., None]
        held = funded | (moves < means)
    return np.where(funded, moves, np.minimum(moves, means))
