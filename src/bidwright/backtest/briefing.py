"""What a strategy is told before a flight, whether that is replayed or live."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from bidwright.backtest.coarse_times import grain_s
from bidwright.backtest.scored import Rules, in_seconds
from bidwright.backtest.training import PastAuctions
from bidwright.bidding import Briefing
from bidwright.budget import Flight, Terms, TrafficForecast, TrafficHistory
from bidwright.budget.flight import HOUR_S, QUARTER_HOUR_S
from bidwright.logs import AuctionLog, ShardedLog
from bidwright.money import Nanos, to_currency

Renewal = Literal["flight", "day", "episode"]


class Money(NamedTuple):
    renewal: Renewal
    periods: int
    per_period: Nanos
    """The most that one period may spend."""
    total: Nanos


def money_of(flight: Flight, terms: Terms) -> Money:
    """A budget that changes counts at its last value if it is a total, and day by day if it is daily."""
    total, _ = terms.budgets_at(flight.end - 1e-3)
    if terms.daily is None:
        return Money("flight", 1, Nanos(int(total)), Nanos(int(total)))
    days = [terms.budgets_at(end - 1e-3)[1] for end in (*flight.midnights(), flight.end)]
    return Money("day", len(days), Nanos(int(max(days))), Nanos(int(min(total, sum(days)))))


def brief_by_count(money: Money, auctions: int, past: PastAuctions | None, rules: Rules) -> Briefing:
    """For periods whose length in auctions is told."""
    return replace(_briefing(money, auctions, past, rules), auctions=auctions)


def brief_by_clock(
    flight: Flight, terms: Terms, past: PastAuctions | None, traffic: TrafficHistory | None, rules: Rules
) -> Briefing:
    """Knows nothing of a later change of budget."""
    money = money_of(flight, replace(terms, changes=()))
    # With no times to go by, the best guess is that the flight is as long as the training log.
    auctions = float(past.auctions) if past else 0.0
    if past is not None and traffic is not None:
        forecast = TrafficForecast(flight, traffic, terms.dayparts)
        [auctions] = forecast.expected(np.array([flight.start, flight.end]))
    return _briefing(money, auctions / money.periods, past, rules)


def traffic_of(log: ShardedLog) -> TrafficHistory | None:
    if not (log.has("time") and len(log)):
        return None
    quarters = pl.concat(log.select("time", "weight").map(_by_quarter_hour))
    grain = max(grain_s(log), 1)
    hours = np.arange(0, grain, HOUR_S)
    times = np.add.outer(quarters["first"].to_numpy(), hours)
    weights = np.repeat(quarters["auctions"].to_numpy() / len(hours), len(hours))
    # The log's last moment stands for no auction, but shows how far it goes.
    last = quarters["last"].to_numpy().max() + grain - 1
    return TrafficHistory.of(np.append(times, last), log.outline.timezone, np.append(weights, 0))


def _by_quarter_hour(shard: AuctionLog) -> pl.DataFrame:
    """Every zone is a whole number of quarter hours from UTC, so none of them spans two local hours."""
    time, auctions = pl.col("time"), pl.col("weight").sum() if shard.has("weight") else pl.len()
    quarters = shard.frame.group_by(time.dt.epoch("s") // QUARTER_HOUR_S, maintain_order=True)
    return quarters.agg(first=in_seconds(time.min()), last=in_seconds(time.max()), auctions=auctions)


def _briefing(money: Money, auctions: float, past: PastAuctions | None, rules: Rules) -> Briefing:
    budget = Nanos(money.total // money.periods)
    training = past.training(rules, budget, max(auctions, 1)) if past else None
    return Briefing(to_currency(budget), None, training, rules.cost_cap)
