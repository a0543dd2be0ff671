"""What a schedule asks of a planner. `planning.days` is one."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from bidwright.arrays import Flags
from bidwright.budget.flight import Flight
from bidwright.budget.traffic import TrafficForecast


class Totals(NamedTuple):
    """Running totals over the flight so far."""

    spent: int
    """In nanos."""
    value: float = 0.0
    auctions: int = 0


class DayPlans(Protocol):
    def allow(self, now: float, ends: float, closes: float, left: int, totals: Totals) -> tuple[int, float]:
        """The nanos for the stretch from `now` to `ends`, and by when to spend them.

        `left` is what may be spent by `closes`.
        """


DayPlanner = Callable[[Flight, Flags, TrafficForecast], DayPlans]
"""Starts on a flight, given its dayparts."""
