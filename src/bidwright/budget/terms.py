"""What a buyer asks of a flight, whatever the strategy."""

import math
from dataclasses import dataclass, field
from typing import Literal, get_args

from bidwright.arguments import require_choice
from bidwright.arrays import Flags
from bidwright.budget.day_plans import DayPlanner
from bidwright.budget.dayparts import ALWAYS
from bidwright.errors import InputError
from bidwright.money import Nanos

Pacing = Literal["value", "even", "ahead", "asap"]


@dataclass(frozen=True)
class Terms:
    """At least one of `total` and `daily` is set."""

    total: Nanos | None = None
    daily: Nanos | None = None
    changes: tuple[tuple[float, Nanos], ...] = ()
    """Times, in rising order, at which `total` takes a new value; or `daily`, if there is no total."""
    pacing: Pacing = "value"
    dayparts: Flags = field(default_factory=lambda: ALWAYS)
    planner: DayPlanner | None = None
    """Splits each day's money over its hours, from the results of earlier days."""

    def __post_init__(self) -> None:
        require_choice("pacing", self.pacing, get_args(Pacing))
        if self.planner is not None and self.pacing != "value":
            raise InputError(f"A planner and {self.pacing} pacing each say when to spend. Choose one.")

    def budgets_at(self, time: float) -> tuple[float, float]:
        """The total and the daily budget in force, in nanos. One that is not set is infinite."""
        total, daily = (math.inf if budget is None else budget for budget in (self.total, self.daily))
        for changed_at, budget in self.changes:
            if changed_at <= time:
                total, daily = (total, budget) if self.total is None else (budget, daily)
        return total, daily

    def paced_share(self, elapsed: float) -> float:
        """The share of a period's budget that should be spent when this share of its time has gone."""
        if self.pacing == "even":
            return elapsed
        if self.pacing == "ahead":
            # A quarter faster than even at the start, and a quarter slower at the end.
            return elapsed + elapsed * (1 - elapsed) / 4
        return 1.0
