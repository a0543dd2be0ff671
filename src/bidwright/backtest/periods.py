"""How the replayed auctions are cut into periods that each get a fresh budget."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Literal

import numpy as np

from bidwright.backtest.evidence import Evidence
from bidwright.backtest.scored import seconds
from bidwright.bidding.bidder import Floats, Integers
from bidwright.budget import TrafficForecast

Renewal = Literal["flight", "day", "episode"]


@dataclass(frozen=True)
class Periods:
    renewal: Renewal
    edges: Integers
    count: int
    """Budgets to be had. A day with no auction has one, but no place in `edges`."""
    share_of_log: Fraction
    """Of one full period."""
    told: int | None = None
    """The length of a period, where strategies may know it."""
    forecast: Floats | None = None
    """Otherwise, at each auction, a forecast of how many its period has left."""
    expected: float | None = None
    """The length of a period as it could be known beforehand."""


def cut_into_periods(evidence: Evidence, episode: int | None, daily: bool) -> Periods:
    log, flight = evidence.log, evidence.flight
    if daily:
        log.require("time", "--daily-budget")
    times = seconds(log, "time")
    if episode or flight is None or times is None:
        length = min(episode or len(log), len(log))
        edges = np.append(np.arange(0, len(log), length), len(log))
        renewal: Renewal = "episode" if episode else "flight"
        return Periods(
            renewal, edges, len(edges) - 1, Fraction(length, len(log)), told=length, expected=length
        )

    ends = [*flight.midnights(), flight.end] if daily else [flight.end]
    edges = np.append(0, np.searchsorted(times, ends))
    traffic = TrafficForecast(flight, evidence.traffic)
    expected = None if evidence.traffic is None else traffic.expected(flight.end) / len(ends)
    forecast = np.empty(len(log))
    for (start, stop), end in zip(pairwise(edges), ends, strict=True):
        forecast[start:stop] = traffic.auctions_left(times[start:stop], end)
    share = Fraction(1, len(ends))
    return Periods("day" if daily else "flight", np.unique(edges), len(ends), share, None, forecast, expected)
