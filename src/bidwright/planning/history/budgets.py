"""Budgets in a table that did not set what their stages spent.

Taken as written, they would pass for experiments, and so mislead a planner about what more money buys.
"""

import numpy as np

from bidwright.planning.rounds import Rounds

_OVERSPENT = 1.25
"""A bidder that keeps to a budget misses it by less than this factor."""
_WHOLE_ROUND = 0.9
"""The share of a round's own budget that a bidder spends, at least."""


def as_followed(past: Rounds) -> tuple[Rounds, list[str]]:
    """The rounds with the budgets that were in force, and a note for each kind of change."""
    budget, notes = past.budget, []
    most, least = (pick.reduce(budget, axis=2, keepdims=True) for pick in (np.fmax, np.fmin))
    cost = np.nansum(past.cost, axis=2, keepdims=True)

    # The round's budget may stand in all its rows. If only one stage spent, it may be that stage's own.
    shared = (most == least) & ((past.cost > 0).sum(axis=2, keepdims=True) > 1) & (cost < _OVERSPENT * most)
    if (shared | ~(most > 0)).all() and cost[shared].sum() > _WHOLE_ROUND * most[shared].sum():
        budget = np.where(shared, np.nan, budget)
        notes.append("Each `budget` is about its whole round's cost, so the stages are read as having none.")
    if (unset := (most == 0) & (cost > 0)).any():
        budget = np.where(unset, np.nan, budget)
        notes.append("A round that spent money with every `budget` at 0 is read as having had no plan.")
    if (passed := past.cost > _OVERSPENT * budget).any():
        budget = np.where(passed, past.cost, budget)
        notes.append(f"Where `cost` is far above `budget`, it stands for the budget. Rows: {passed.sum():,}.")
    return past._replace(budget=budget), notes
