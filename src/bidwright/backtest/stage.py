"""Everything that the strategies of one backtest share, and how one of them is run on it."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal, NamedTuple, Self
from zoneinfo import ZoneInfo

import numpy as np

from bidwright.backtest.evidence import Evidence
from bidwright.backtest.scored import Rules, market_of
from bidwright.bidding import BatchBidder, Bidder, Briefing
from bidwright.budget import Flight, Terms, TrafficForecast
from bidwright.errors import InputError
from bidwright.market.delivery import Allowances, Clock, deliver
from bidwright.market.exchange import Outcome
from bidwright.market.market import Market, read_only
from bidwright.market.optimum import Optimum, hindsight_optimum
from bidwright.market.replay import replay
from bidwright.money import Nanos, to_currency

Renewal = Literal["flight", "day", "episode"]

_ONE_DAY = Flight(0.0, 86_400.0, ZoneInfo("UTC"))


class Money(NamedTuple):
    renewal: Renewal
    periods: int
    per_period: Nanos
    """The most that one period may spend."""
    total: Nanos


@dataclass(frozen=True)
class Stage:
    evidence: Evidence
    rules: Rules
    market: Market
    clock: Clock | None
    """None with episodes, which renew the budget by count."""

    @classmethod
    def of(cls, evidence: Evidence, rules: Rules, episode: int | None) -> Self:
        count = len(evidence.log)
        edges = np.append(np.arange(0, count, episode or count), count)
        market = market_of(evidence.log, rules, edges)
        if evidence.win_curves is not None:
            market = market._replace(win_curves=read_only(evidence.win_curves))
        if episode:
            clock = None
        elif (
            evidence.flight is None
        ):  # Laid evenly over one day, so that slots and pacing still mean something.
            clock = Clock(_ONE_DAY, np.linspace(0, _ONE_DAY.end, count, endpoint=False), None, told=True)
        else:
            clock = Clock(evidence.flight, market.auctions.time, evidence.traffic)
        return cls(evidence, rules, market, clock)

    @property
    def share_of_log(self) -> Fraction:
        """That a total budget covers."""
        return Fraction(int(self.market.period_edges[1]), len(self.evidence.log))

    def money(self, terms: Terms) -> Money:
        """A budget that changes counts at its last value if it is a total, and day by day if it is daily."""
        if self.clock is None:
            episodes, each = len(self.market.period_edges) - 1, Nanos(terms.total or 0)
            return Money("episode", episodes, each, Nanos(each * episodes))
        flight = self.clock.flight
        total, _ = terms.budgets_at(flight.end - 1e-3)
        if terms.daily is None:
            return Money("flight", 1, Nanos(int(total)), Nanos(int(total)))
        days = [terms.budgets_at(end - 1e-3)[1] for end in (*flight.midnights(), flight.end)]
        return Money("day", len(days), Nanos(int(max(days))), Nanos(int(min(total, sum(days)))))

    def optimum(self, terms: Terms) -> Optimum:
        money, market = self.money(terms), self.market
        if self.clock is None or money.renewal == "flight":
            return hindsight_optimum(market, money.per_period)
        days = np.searchsorted(self.clock.times, [-math.inf, *self.clock.flight.midnights(), math.inf])
        return hindsight_optimum(
            market._replace(period_edges=read_only(np.unique(days))), money.per_period, money.total
        )

    def briefing(self, terms: Terms) -> Briefing:
        """Knows nothing of a later change of budget."""
        money, clock, past = self.money(replace(terms, changes=())), self.clock, self.evidence.past
        budget = Nanos(money.total // money.periods)
        told = int(self.market.period_edges[1]) if clock is None or clock.told else None
        training = None
        if past is not None:
            # With no times to go by, the best guess is that the flight is as long as the training log.
            expected = told or past.auctions / money.periods
            if told is None and clock is not None and clock.history is not None:
                traffic = TrafficForecast(clock.flight, clock.history, terms.dayparts)
                expected = (
                    traffic.expected(np.array([clock.flight.start, clock.flight.end]))[0] / money.periods
                )
            training = past.training(self.rules, budget, max(expected, 1))
        return Briefing(to_currency(budget), told, training, self.rules.cost_cap)

    def play(self, bidder: Bidder | BatchBidder, terms: Terms) -> tuple[Outcome, Allowances]:
        appraiser = self.evidence.appraisers() if self.evidence.appraisers else None
        if self.clock is not None:
            return deliver(self.market, bidder, terms, self.clock, appraiser)
        if bidder.slots is not None:
            raise InputError("Slot allocators split a budget over time, so they cannot go with --episode.")
        budget, starts = self.money(terms).per_period, self.market.period_edges[:-1]
        budgets = np.full(len(starts), budget)
        return replay(self.market, bidder, budget, appraiser), Allowances(starts, budgets, budgets)
