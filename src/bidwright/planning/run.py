"""`plan`: the next round's budget for each stage."""

import math
from dataclasses import dataclass

import numpy as np

from bidwright.arrays import Floats
from bidwright.logs import LogSource, ReadOptions
from bidwright.logs.options import DEFAULTS
from bidwright.money import NANOS_PER_UNIT, to_nanos
from bidwright.planning.bayes import Bayes
from bidwright.planning.catalog import find_planner
from bidwright.planning.history import History, read_history
from bidwright.planning.rounds import mean_where, plans_for

_NEGLIGIBLE = 1e-6
"""A smaller share of the budget is none."""
_ENOUGH_STAGES = 0.5
"""The share that must have a result, for a verdict on the bidder."""
_FAR_BEYOND = 5
"""A budget of so many times the highest cost of a round."""
_NEEDLESS = (
    "This bidder already spends about where it should, so stage budgets are unlikely to help it. "
    "Leave it one budget for the round, and use the plan as a guide."
)
_IF_BLIND = "If your bidder ignores value, a plan can help it: pass --planner bayes:bidder=value-blind."
_TESTING = (
    "The history does not yet show how value grows with spend, so this plan is partly a test. If your bidder "
    "bids by value, --planner bayes:bidder=value-aware spares it the cost of that."
)


@dataclass(frozen=True)
class Stage:
    name: str
    rounds: int
    """How many past rounds have a result for it."""
    cost: float | None
    """The mean over those, as is `value`."""
    value: float | None
    value_per_cost: float | None


@dataclass(frozen=True)
class Plan:
    plan: list[float]
    """Currency, in stage order. They sum to `budget` exactly, in whatever order they are added."""
    budget: float
    stages: list[Stage]
    planner: str
    history: str
    rounds: int
    elasticity: float | None
    """From `bayes`: the percentage of value that one percent more spend in a stage is expected to bring."""
    needless: bool
    """Whether `bayes` expects the bidder to do as well with no stage budgets at all."""
    notes: list[str]


def plan(
    history: LogSource | None,
    budget: float,
    *,
    planner: str = "bayes",
    stages: int | None = None,
    campaign: str | None = None,
    reading: ReadOptions = DEFAULTS,
) -> Plan:
    """Takes a table of `round`, `stage`, `budget`, `cost`, `value` and perhaps `auctions`; or a log."""
    to_nanos(budget, "budget")
    find_planner(planner)  # Refuses a wrong name before a long log is read.
    read = read_history(history, stages=stages, campaign=campaign, reading=reading)
    # A log's days were not planned, so it cannot show what a budget does. Most bidders go by value.
    chosen = find_planner(planner, "value-aware" if read.from_log else "unknown")
    past, budgets = read.rounds, np.array([max(budget, 1 / NANOS_PER_UNIT)])
    notes, elasticity, needless = [*read.notes, *_caveats(read, budget)], None, False
    if isinstance(chosen.planner, Bayes) and (past.cost > 0).any() and budget > 0:
        [amounts], [elasticity], [needless], [testing] = (
            part.tolist() for part in chosen.planner.advise(past, budgets)
        )
        if not (past.value > 0).any() or np.isfinite(past.cost[0]).any(axis=0).mean() < _ENOUGH_STAGES:
            elasticity, needless, testing = None, False, False  # These would be the prior's alone.
        notes += [_NEEDLESS] * needless
        if chosen.planner.bidder == "unknown":
            notes += [_IF_BLIND] * needless + [_TESTING] * testing
    else:
        [amounts] = plans_for(chosen.planner, past, budgets)
    return Plan(
        plan=summing_exactly(np.array(amounts), budget).tolist(),
        budget=budget,
        stages=_stages(read),
        planner=chosen.name,
        history=read.name,
        rounds=past.length,
        elasticity=elasticity,
        needless=needless,
        notes=notes,
    )


def summing_exactly(amounts: Floats, total: float, unit: float | None = None) -> Floats:
    """Whole units in proportion to `amounts`. With the last bit of `total` as the unit, no sum rounds."""
    if total == 0:
        return np.zeros(len(amounts))
    unit = unit or math.ulp(total)
    amounts = np.where(amounts > _NEGLIGIBLE * amounts.sum(), amounts, 0)
    running = amounts.cumsum()
    return np.asarray(np.diff(np.rint(running / running[-1] * round(total / unit)), prepend=0) * unit)


def _stages(history: History) -> list[Stage]:
    seen = np.isfinite(history.rounds.cost[0])
    costs, values = (
        mean_where(part[0], seen, 0, np.nan) for part in (history.rounds.cost, history.rounds.value)
    )
    return [
        Stage(name, rounds, cost, value, value / cost if cost else None)
        if rounds
        else Stage(name, 0, None, None, None)
        for name, rounds, cost, value in zip(
            history.stages, seen.sum(axis=0).tolist(), costs.tolist(), values.tolist(), strict=True
        )
    ]


def _caveats(history: History, budget: float) -> list[str]:
    past = history.rounds
    if not (past.cost > 0).any():
        shape = "follows the auctions" if (past.auctions > 0).any() else "is even"
        where = " in any stage that the log covers whole" * history.from_log
        return [f"There is no spend with a known value to learn from{where}, so the plan {shape}."]
    notes = []
    if not (past.value > 0).any():
        notes.append("Nothing of value has been bought, so returns cannot guide the plan.")
    if (times := budget / np.nansum(past.cost, axis=2).max()) > _FAR_BEYOND:
        notes.append(f"The budget is {times:,.0f} times the most that a round cost. Stages may not take it.")
    for stages, words in (
        (np.isnan(past.cost[0]).all(axis=0), "have no result, and are taken to be like their neighbours"),
        (past.closed[0], "have had no auctions"),
    ):
        if stages.any():
            notes.append(f"These stages {words}: {', '.join(np.compress(stages, history.stages))}.")
    return notes
