"""Histories whose true return curves are known."""

import numpy as np
import polars as pl

from bidwright.planning import Rounds


def history(budget, cost=None, value=None, auctions=np.nan):
    """One advertiser, from (rounds, stages) arrays. By default every budget is spent, and returns itself."""
    cost = budget if cost is None else cost
    parts = np.broadcast_arrays(budget, cost, cost if value is None else value, auctions)
    return Rounds(*np.array(parts, np.float64)[:, None])


def plan_of(planner, past, budget):
    return planner(past, np.array([float(budget)]))[0]


def followed(planner, worth, elasticity, capacity=np.inf, budgets=(120,) * 6, noise=0.03):
    """The plan after these rounds, of which the first is even, where value is `worth` x cost^`elasticity`."""
    rng, past = np.random.default_rng(0), Rounds.blank(0, len(worth))
    shares = np.full(len(worth), 1 / len(worth))
    for budget in budgets:
        cost = np.minimum(shares * budget, capacity)
        value = worth * cost**elasticity * rng.lognormal(0, noise, len(worth))
        past = past.then(history([shares * budget], [cost], [value]))
        shares = plan_of(planner, past, budget) / budget
    return shares * budgets[-1]


def as_table(past):
    rounds, stages = np.indices(past.cost[0].shape)
    columns = {name: part.ravel() for name, part in past._asdict().items()}
    return pl.DataFrame({"round": rounds.ravel() + 1, "stage": stages.ravel() + 1, **columns}).fill_nan(None)
