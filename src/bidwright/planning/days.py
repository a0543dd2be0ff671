"""A planner at work in a flight: each day is a round, and each of its hours a stage."""

from functools import partial
from typing import NamedTuple

import numpy as np

from bidwright.arrays import Flags, Floats
from bidwright.budget import Flight, TrafficForecast
from bidwright.budget.day_plans import DayPlanner, Totals
from bidwright.errors import InputError
from bidwright.money import NANOS_PER_UNIT
from bidwright.planning.abplanner import AbPlanner
from bidwright.planning.catalog import NamedPlanner, find_planner
from bidwright.planning.rounds import HOURS, MEMORY, Rounds, plans_for


class _Stretch(NamedTuple):
    hour: int
    """Of the week."""
    totals: Totals
    budget: float
    """Currency; NaN if there was no plan."""


def planner_for_hours(name: str, earlier: Rounds | None = None) -> DayPlanner:
    """For `Terms`, starting from `earlier` days. Refuses at once what could not plan the flight."""
    found = find_planner(name, "value-aware")  # as every strategy but `fixed` is
    if isinstance(found.planner, AbPlanner):
        found.planner.check_stages(HOURS)
    if earlier is not None and earlier.stages != HOURS:
        raise InputError(
            f"A flight is planned by the hour, and the planner's history has {earlier.stages} stages. "
            f"Give it {HOURS}."
        )
    return partial(PlannedDays, found, earlier or Rounds.blank(0, HOURS))


class PlannedDays:
    """Learns from each stretch as the next one opens, and plans each day as its first one does."""

    def __init__(
        self,
        planner: NamedPlanner,
        earlier: Rounds,
        flight: Flight,
        dayparts: Flags,
        traffic: TrafficForecast,
    ) -> None:
        _, self._planner, self._follow = planner
        self._traffic, self._open = traffic, dayparts
        self._hour_edges, self._hours = flight.hours()
        self._days = np.array([flight.start, *flight.midnights(), flight.end])
        # Another bidder, or all of this one's workers together, counted different auctions.
        self._past = earlier._replace(auctions=np.full_like(earlier.auctions, np.nan))
        self._today, self._day = Rounds.blank(1, HOURS), -1
        self._plan: Floats | None = None
        self._last: _Stretch | None = None

    def allow(self, now: float, ends: float, closes: float, left: int, totals: Totals) -> tuple[int, float]:
        """What an hour leaves is shared by all the later ones."""
        self._record(totals)
        day = int(np.searchsorted(self._days, now, "right")) - 1
        if day != self._day:
            self._begin_day(day, now, closes, left)
        share = self._share(now, ends, closes)
        hour = int(self._hours[np.searchsorted(self._hour_edges, now, "right") - 1])
        self._last = _Stretch(hour, totals, share * left / NANOS_PER_UNIT)
        if np.isnan(share):
            return left, closes
        allowed = min(round(share * left), left)
        if self._follow == "reference" and allowed:
            return self._at_the_same_pace(allowed, now, ends, closes, left)
        return allowed, ends

    def _begin_day(self, day: int, now: float, closes: float, left: int) -> None:
        if np.isfinite(self._today.cost).any():
            self._past = self._past.then(self._today).last(MEMORY)
        self._today, self._day, self._plan = Rounds.blank(1, HOURS), day, None
        whole_day, to_come = self._auctions(*self._days[day : day + 2]), self._auctions(now, closes)
        if (self._past.cost > 0).any() and left * whole_day * to_come > 0:
            budget = left / NANOS_PER_UNIT * whole_day / to_come
            [plan] = plans_for(self._planner, self._past, np.array([budget]))
            self._plan = None if np.isnan(plan).any() else plan

    def _share(self, now: float, ends: float, closes: float) -> float:
        """The stretch's share of what is left, or NaN with no plan. A day keeps its traffic's share."""
        if self._plan is None:
            return np.nan
        first, last = np.searchsorted(self._hour_edges, self._days[self._day : self._day + 2])
        edges, hours = self._hour_edges[first : last + 1], self._hours[first:last]
        weights = self._plan[hours % HOURS] * self._open[hours] * np.diff(edges)
        planned = np.cumulative_sum(weights, include_initial=True)
        before, after = np.interp([now, ends], edges, planned)
        later_days = planned[-1] * self._auctions(edges[-1], closes) / self._auctions(edges[0], edges[-1])
        rest = planned[-1] - before + later_days
        return float((after - before) / rest) if rest > 0 else 1.0

    def _at_the_same_pace(
        self, allowed: int, now: float, ends: float, closes: float, left: int
    ) -> tuple[int, float]:
        """As much money and time as keep this stretch's spend per auction, so that its end is no deadline."""
        times = np.append(now, self._hour_edges[(self._hour_edges > now) & (self._hour_edges <= closes)])
        auctions = self._traffic.usual(times)
        money = allowed * (auctions - auctions[0]) / self._auctions(now, ends)
        most = min(money[-1], left)
        return int(most), max(float(np.interp(most, money, times)), ends)

    def _auctions(self, start: float, end: float) -> float:
        return float(np.diff(self._traffic.usual(np.array([start, end])))[0])

    def _record(self, totals: Totals) -> None:
        """An hour that is closed on this weekday alone stays missing, since on another it may do well."""
        if self._last is None:
            return
        hour, before, budget = self._last
        if self._open[hour] or not self._open[hour % HOURS :: HOURS].any():
            spent, value, auctions = (max(new - old, 0) for new, old in zip(totals, before, strict=True))
            cell = 0, 0, hour % HOURS
            for part, amount in zip(
                self._today, (budget, spent / NANOS_PER_UNIT, value, auctions), strict=True
            ):
                part[cell] = np.nan_to_num(part[cell]) + amount
