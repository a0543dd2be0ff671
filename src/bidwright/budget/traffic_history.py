"""What a training log says of the traffic to come."""

from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

import numpy as np

from bidwright.arrays import Floats
from bidwright.budget.flight import HOUR_S, Flight
from bidwright.budget.traffic_level import BUSY_HOUR, brought_within

_DAYS_ASSUMED_RUNNING = 0.1
"""So that no hour is ruled out for having been silent on every past day."""
_SMOOTH = 1.25
"""An hour within this factor of its usual traffic adds nothing to the roughness."""


class TrafficHistory(NamedTuple):
    hourly: Floats
    """Mean auctions in each hour of the day, on the days when it had any."""
    weekday: Floats
    """Each day's traffic as a multiple of the mean, from Monday."""
    running: Floats = np.ones(24)
    """For each hour of the day, the share of days on which traffic had not stopped."""
    roughness: float = 0.0
    """The share of auctions by which hours strayed far from `hourly`."""

    @classmethod
    def of(cls, times: Floats, timezone: str, weights: Floats | None = None) -> Self:
        """An hour or weekday that the times do not cover gets the mean of the others."""
        edges, hour_of_week = Flight(times.min(), times.max() + 1, ZoneInfo(timezone)).hours()
        day, hour = np.divmod(hour_of_week, 24)
        seen = np.bincount(np.searchsorted(edges, times, "right") - 1, weights, len(hour)).astype(float)
        watched = np.diff(edges) / HOUR_S
        ran = watched * ((seen > 0) | (seen.sum() < BUSY_HOUR * watched.sum()))
        auctions, days_watched, days_run = (np.bincount(hour, each, 24) for each in (seen, watched, ran))
        # A sliver of an hour says little, so the rest of it is filled in at the overall rate.
        missing = np.maximum(1 - days_run, 0)
        hourly = (auctions + missing * seen.sum() / ran.sum()) / (days_run + missing)
        running = (days_run + _DAYS_ASSUMED_RUNNING) / (days_watched + _DAYS_ASSUMED_RUNNING)
        usual = hourly[hour] * ran
        # One day's excess may be chance, so each weekday also counts half a day of the mean.
        half_day = hourly @ running / 2
        weekday = (np.bincount(day, seen, 7) + half_day) / (np.bincount(day, usual, 7) + half_day)
        strayed = np.abs(seen - brought_within(seen, usual, _SMOOTH)).sum()
        return cls(hourly, weekday, running, float(strayed / seen.sum()))
