"""Budgets, the flights that they cover, and the traffic to expect in them."""

from bidwright.budget.amount import Budget
from bidwright.budget.flight import Flight
from bidwright.budget.traffic import TrafficForecast, hourly_traffic

__all__ = ["Budget", "Flight", "TrafficForecast", "hourly_traffic"]
