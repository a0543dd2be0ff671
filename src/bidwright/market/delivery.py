"""Takes a bidder through a flight by the clock, on the buyer's terms."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bidwright.arrays import Floats, Integers
from bidwright.bidding.bidder import BatchBidder, Bidder
from bidwright.budget import Flight, Terms, TrafficForecast, TrafficHistory
from bidwright.budget.day_plans import Totals
from bidwright.budget.schedule import Schedule
from bidwright.market.exchange import Outcome
from bidwright.market.market import Market, read_only
from bidwright.market.replay import Appraiser, Replay
from bidwright.paged import long_array, runs


@dataclass(frozen=True)
class Clock:
    """When a market's auctions run."""

    flight: Flight
    times: Floats
    history: TrafficHistory | None
    told: bool = False
    """Whether bidders are told how many auctions are left, rather than given a forecast."""


class Allowances(NamedTuple):
    """What a bidder was allowed to spend in each stretch that holds auctions, in nanos."""

    starts: Integers
    """Each stretch's first auction."""
    budgets: Integers
    period_left: Integers
    """What the flight, day or episode had left, of which a slot's budget is a part."""


def deliver(
    market: Market,
    bidder: Bidder | BatchBidder,
    terms: Terms,
    clock: Clock,
    appraiser: Appraiser | None = None,
) -> tuple[Outcome, Allowances]:
    traffic = TrafficForecast(clock.flight, clock.history, terms.dayparts)
    schedule = Schedule(clock.flight, terms, traffic, bidder.slots)
    rows = np.searchsorted(clock.times, schedule.edges)
    auctions_left = long_array(len(clock.times))
    market = market._replace(period_edges=read_only(np.unique(rows)), auctions_left=read_only(auctions_left))
    run = Replay(market, bidder, appraiser)
    first_ticks = np.searchsorted(run.ticks[:, 1], rows)
    allowed = []
    for stretch, (start, stop) in enumerate(pairwise(rows)):
        allowance = schedule.open(stretch, Totals(run.spent, run.value, int(start)))
        if start == stop:
            continue
        for some in runs(start, stop):
            if clock.told:
                end = np.searchsorted(clock.times, allowance.until)
                auctions_left[some] = end - np.arange(some.start, some.stop)
            else:
                auctions_left[some] = traffic.auctions_left(clock.times[some], allowance.until)
        ticks = run.ticks[first_ticks[stretch] : first_ticks[stretch + 1]]
        run.play(ticks, allowance.budget, allowance.threshold, allowance.period_left - allowance.budget)
        allowed.append((start, allowance.budget, allowance.period_left))
    return run.outcome, Allowances(*np.array(allowed, np.int64).T)
