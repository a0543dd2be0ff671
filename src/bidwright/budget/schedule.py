"""Hands out a flight's money: how much a bidder may spend in each stretch of time, and by when."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bidwright.arrays import Floats
from bidwright.budget.day_plans import Totals
from bidwright.budget.flight import Flight
from bidwright.budget.slots import SlotPlan, SlotsAhead
from bidwright.budget.terms import Terms
from bidwright.budget.traffic import TrafficForecast
from bidwright.errors import InputError
from bidwright.money import NANOS_PER_UNIT, Nanos

MAX_SLOTS = 20_000
_PACING_STEPS = 144
"""Even and ahead pacing look at their plan this often in a period, and aim at it two steps on."""


class Allowance(NamedTuple):
    budget: Nanos
    """What may be spent from the stretch's start."""
    until: float
    """The time by which it should be spent, which may lie beyond the stretch."""
    threshold: float
    """The pCTR below which not to bid."""
    period_left: Nanos
    """What the flight or day has left, of which `budget` may be a part."""


class Schedule:
    """Cuts the flight at `edges`, wherever an allowance may change. Open the stretches in order."""

    def __init__(
        self, flight: Flight, terms: Terms, traffic: TrafficForecast, slots: SlotPlan | None
    ) -> None:
        self._terms, self._traffic, self._slots = terms, traffic, slots
        self._periods = np.array([flight.start, *(flight.midnights() if terms.daily else ()), flight.end])
        self._hour_edges, self._hours = flight.hours()
        open_seconds = np.diff(self._hour_edges) * terms.dayparts[self._hours]
        self._open_seconds = np.cumulative_sum(open_seconds, include_initial=True)
        changes = [time for time, _ in terms.changes if flight.start < time < flight.end]
        self.edges = np.unique(np.concatenate([self._periods, changes, self._steps(flight)]))
        self._days = None
        if terms.planner is not None and slots is None:  # A slot allocator is a plan of its own.
            self._days = terms.planner(flight, terms.dayparts, traffic)
            self.edges = np.union1d(self.edges, self._hour_edges)
        self._period, self._resumed = -1, False
        self._spent_before_period = 0
        self._period_budget = 0
        # The share of the period's time, and its spend, when the plan was last set.
        self._paced_from = (0.0, 0)
        self._last_budget: float | None = None

    def resume(self, time: float, spent_before_today: int) -> int:
        """Begin in mid-flight, as a live bidder does. Returns the stretch to open first."""
        self._period = int(np.searchsorted(self._periods, time, "right")) - 1
        self._spent_before_period = spent_before_today if self._terms.daily else 0
        self._resumed = True
        return int(np.searchsorted(self.edges, time, "right")) - 1

    def open_seconds(self, times: Floats) -> Floats:
        """How much of the flight before each of these times lies within its dayparts."""
        return np.interp(times, self._hour_edges, self._open_seconds)

    def open(self, stretch: int, totals: Totals) -> Allowance:
        now, spent = self.edges[stretch], totals.spent
        period = int(np.searchsorted(self._periods, now, "right")) - 1
        opens, closes = self._periods[period : period + 2]
        ahead = self.edges[stretch : np.searchsorted(self.edges, closes) + 1]
        clock = self.open_seconds(np.append(opens, ahead))
        elapsed = (clock[1:] - clock[0]) / max(clock[-1] - clock[0], 1e-9)
        begins, self._resumed = self._resumed or period != self._period, False
        if period != self._period:
            self._period, self._spent_before_period = period, spent
        in_period = spent - self._spent_before_period
        if begins or self._terms.budgets_at(now) != self._terms.budgets_at(self.edges[stretch - 1]):
            self._period_budget = self._budget_of(period, now)
            self._paced_from = (elapsed[0], in_period)
        left = Nanos(max(self._period_budget - in_period, 0))

        if self._days is not None:
            planned, until = self._days.allow(now, ahead[1], closes, left, totals)
            return Allowance(Nanos(planned), until, 0.0, left)
        aim = len(ahead) - 1 if self._terms.pacing == "value" else min(2, len(ahead) - 1)
        aim = 1 if self._slots else aim
        budget = min(left, max(self._paced_spend(elapsed[aim]) - in_period, 0))
        if self._slots is None:
            return Allowance(Nanos(budget), ahead[aim], 0.0, left)
        slots = SlotsAhead(
            budget=self._period_budget / NANOS_PER_UNIT,
            left=left / NANOS_PER_UNIT,
            last_budget=self._last_budget,
            time_shares=np.diff(elapsed),
            auctions=self._traffic.expected(ahead),
            hours=self._hours[np.searchsorted(self._hour_edges, ahead[:-1], "right") - 1],
        )
        budget = min(budget, max(round(self._slots.allocator(slots)[0] * NANOS_PER_UNIT), 0))
        self._last_budget = budget / NANOS_PER_UNIT
        threshold = self._slots.threshold(self._last_budget, slots) if self._slots.threshold else 0.0
        return Allowance(Nanos(budget), ahead[aim], threshold, left)

    def _budget_of(self, period: int, now: float) -> int:
        """With both budgets, a day gets its traffic's share of the total, and more if later days could not
        take the rest.
        """
        total, daily = self._terms.budgets_at(now)
        left = total - self._spent_before_period
        if math.isinf(total) or math.isinf(daily) or self._terms.pacing == "asap":
            return int(min(left, daily))
        weights = np.diff(self.open_seconds(self._periods[period:]))
        if self._terms.pacing == "value":
            rest = self._traffic.expected(np.append(now, self._periods[period + 1 :]))
            weights = rest if now == self._periods[period] else weights
        share = weights[0] / weights.sum() if weights.any() else 1.0
        later_days = int(np.count_nonzero(weights[1:]))
        return int(min(daily, left, max(left * share, left - daily * later_days)))

    def _paced_spend(self, elapsed: float) -> int:
        """What the period should have spent by this share of its time."""
        since, spent = self._paced_from
        then, now = self._terms.paced_share(since), self._terms.paced_share(elapsed)
        if now >= 1:
            return self._period_budget
        return spent + round((self._period_budget - spent) * (now - then) / (1 - then))

    def _steps(self, flight: Flight) -> Floats:
        """Slots keep to the clock: each day's start at its midnight."""
        if self._slots is not None:
            seconds, starts = self._slots.seconds, [flight.start, *flight.midnights(), flight.end]
        elif self._terms.pacing != "value":
            starts = self._periods.tolist()
            seconds = self._open_seconds[-1] / (len(starts) - 1) / _PACING_STEPS
            seconds = max(seconds, (flight.end - flight.start) / MAX_SLOTS)
        else:
            return np.empty(0)
        if (flight.end - flight.start) / seconds > MAX_SLOTS + 1:
            raise InputError(
                f"The flight would have over {MAX_SLOTS:,} slots. Give the strategy more `minutes`."
            )
        return np.concatenate([np.arange(*day, seconds) for day in pairwise(starts)])
