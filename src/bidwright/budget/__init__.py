"""Budgets, the flights that they cover, how they are split over time, and the traffic to expect."""

from bidwright.budget.amount import Budget
from bidwright.budget.flight import Flight
from bidwright.budget.slots import Allocator, SlotPlan, SlotsAhead
from bidwright.budget.terms import Pacing, Terms
from bidwright.budget.traffic import TrafficForecast
from bidwright.budget.traffic_history import TrafficHistory

__all__ = [
    "Allocator",
    "Budget",
    "Flight",
    "Pacing",
    "SlotPlan",
    "SlotsAhead",
    "Terms",
    "TrafficForecast",
    "TrafficHistory",
]
