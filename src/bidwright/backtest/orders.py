"""The buyer's side of a backtest, as given: budgets, pacing and limits."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from bidwright.arguments import listed, require_positive
from bidwright.backtest.sources import Goal
from bidwright.budget import Budget, Flight, Pacing, Terms
from bidwright.budget.day_plans import DayPlanner
from bidwright.budget.dayparts import parse_dayparts
from bidwright.budget.flight import Moment
from bidwright.errors import InputError
from bidwright.money import Nanos

Share = float | str | Fraction


@dataclass(frozen=True)
class Orders:
    """The arguments of `backtest` that have these names."""

    budget: float | Sequence[float] | None
    budget_share: Share | Sequence[Share] | None
    daily_budget: float | Sequence[float] | None
    budget_changes: Mapping[Moment, float]
    episode: int | None
    pacing: Pacing
    dayparts: Sequence[str]
    max_cpc: float | None
    max_cpa: float | None
    planner: str | None = None

    def __post_init__(self) -> None:
        totals, days = self._totals, self._days
        if not (totals or days) or (listed(self.budget) and listed(self.budget_share)):
            raise InputError(
                "Give one of --budget and --budget-share, such as --budget-share 1/8, or --daily-budget."
            )
        if len(totals) > 1 and len(days) > 1:
            raise InputError("Repeat either the total budget or --daily-budget, not both.")
        if self.episode is not None and (self.episode < 1 or self.timed_option or self.pacing != "value"):
            raise InputError(
                "--episode takes a number of auctions above 0, with --budget or --budget-share. "
                "It has no clock, so it cannot go with a daily budget, a budget change, dayparts, a planner "
                "or --pacing."
            )
        require_positive(max_cpc=self.max_cpc, max_cpa=self.max_cpa)
        Terms(pacing=self.pacing, dayparts=parse_dayparts(self.dayparts), planner=self._day_planner)

    @property
    def timed_option(self) -> str | None:
        """One that needs the log to have times, if any was given."""
        given = {
            "--daily-budget": self._days,
            "--budget-change": self.budget_changes,
            "--daypart": self.dayparts,
            "--planner": self.planner,
        }
        return next((option for option, value in given.items() if value), None)

    def cost_cap(self, goal: Goal) -> float:
        """The most that a unit of the goal may cost, on average."""
        cap, other = (self.max_cpc, self.max_cpa) if goal == "click" else (self.max_cpa, self.max_cpc)
        if other is not None:
            raise InputError("--max-cpc goes with --goal click, and --max-cpa with --goal conversion.")
        return cap or math.inf

    def terms(self, cost_nanos: Fraction, flight: Flight | None) -> list[Terms]:
        """One for each budget. `cost_nanos` is what the log's own bidder paid in the flight or an episode."""
        changes: list[tuple[float, Nanos]] = []
        if flight is not None:
            changes = sorted(
                (flight.moment(moment, "--budget-change"), Budget.of_amount(amount).per_period(cost_nanos))
                for moment, amount in self.budget_changes.items()
            )
        return [
            Terms(
                total=total.per_period(cost_nanos) if total else None,
                daily=daily.per_period(cost_nanos) if daily else None,
                changes=tuple(changes),
                pacing=self.pacing,
                dayparts=parse_dayparts(self.dayparts),
                planner=self._day_planner,
            )
            for total in self._totals or [None]
            for daily in self._days or [None]
        ]

    @cached_property
    def _day_planner(self) -> DayPlanner | None:
        if self.planner is None:
            return None
        from bidwright.planning.days import planner_for_hours  # Only a planner pays for its imports.

        return planner_for_hours(self.planner)

    @property
    def _totals(self) -> Sequence[Budget | None]:
        return [*map(Budget.of_amount, listed(self.budget)), *map(Budget.of_share, listed(self.budget_share))]

    @property
    def _days(self) -> Sequence[Budget | None]:
        return [*map(Budget.of_amount, listed(self.daily_budget))]
