"""Everything that the strategies of one backtest share, and how one of them is run on it."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self
from zoneinfo import ZoneInfo

import numpy as np

from bidwright.backtest.briefing import Money, brief_by_clock, brief_by_count, money_of
from bidwright.backtest.coarse_times import DAY_S, grain_s, spread_evenly
from bidwright.backtest.evidence import Evidence
from bidwright.backtest.scored import Rules, market_of
from bidwright.bidding import BatchBidder, Bidder, Briefing
from bidwright.budget import Flight, Terms
from bidwright.errors import InputError
from bidwright.market.delivery import Allowances, Clock, deliver
from bidwright.market.exchange import Outcome
from bidwright.market.market import Market, read_only
from bidwright.market.optimum import Optimum, hindsight_optimum
from bidwright.market.replay import replay
from bidwright.money import Nanos
from bidwright.paged import long_array, runs

_ONE_DAY = Flight(0.0, float(DAY_S), ZoneInfo("UTC"))


@dataclass(frozen=True)
class Stage:
    evidence: Evidence
    rules: Rules
    market: Market
    clock: Clock | None
    """None with episodes, which renew the budget by count."""
    grain_s: int
    """What the log's times were rounded to before they were spread out again, or 0."""

    @classmethod
    def of(cls, evidence: Evidence, rules: Rules, episode: int | None) -> Self:
        count = len(evidence.log)
        edges = np.append(np.arange(0, count, episode or count), count)
        market = market_of(evidence.log, rules, edges)
        if evidence.win_curves is not None:
            market = market._replace(win_curves=read_only(evidence.win_curves))
        if (grain := grain_s(evidence.log)) and evidence.flight is not None:
            times = read_only(spread_evenly(market.auctions.time, grain, evidence.flight.end))
            market = market._replace(auctions=market.auctions._replace(time=times))
        if episode:
            clock = None
        elif evidence.flight is None:
            # Laid evenly over one day, so that slots and pacing still mean something.
            times = long_array(count)
            for run in runs(0, count):
                times[run] = np.arange(run.start, run.stop) * (_ONE_DAY.end / count)
            clock = Clock(_ONE_DAY, times, None, told=True)
        else:
            clock = Clock(evidence.flight, market.auctions.time, evidence.traffic)
        return cls(evidence, rules, market, clock, grain)

    def without_columns(self) -> Self:
        """Lighter to send. The market holds all that a replay reads of the log."""
        return replace(self, evidence=replace(self.evidence, log=self.evidence.log.select()))

    @property
    def share_of_log(self) -> Fraction:
        """That a total budget covers."""
        return Fraction(int(self.market.period_edges[1]), len(self.evidence.log))

    def money(self, terms: Terms) -> Money:
        if self.clock is None:
            episodes, each = len(self.market.period_edges) - 1, Nanos(terms.total or 0)
            return Money("episode", episodes, each, Nanos(each * episodes))
        return money_of(self.clock.flight, terms)

    def optimum(self, terms: Terms) -> Optimum:
        money, market = self.money(terms), self.market
        if self.clock is None or money.renewal == "flight":
            return hindsight_optimum(market, money.per_period)
        days = np.searchsorted(self.clock.times, [-math.inf, *self.clock.flight.midnights(), math.inf])
        return hindsight_optimum(
            market._replace(period_edges=read_only(np.unique(days))), money.per_period, money.total
        )

    def briefing(self, terms: Terms) -> Briefing:
        clock, past = self.clock, self.evidence.past
        if clock is None or clock.told:
            briefing = brief_by_count(self.money(terms), int(self.market.period_edges[1]), past, self.rules)
        else:
            briefing = brief_by_clock(clock.flight, terms, past, clock.history, self.rules)
        return replace(briefing, seed=self.evidence.seed)

    def play(self, bidder: Bidder | BatchBidder, terms: Terms) -> tuple[Outcome, Allowances]:
        appraiser = self.evidence.appraisers() if self.evidence.appraisers else None
        if self.clock is not None:
            return deliver(self.market, bidder, terms, self.clock, appraiser)
        if bidder.slots is not None:
            raise InputError("Slot allocators split a budget over time, so they cannot go with --episode.")
        budget, starts = self.money(terms).per_period, self.market.period_edges[:-1]
        budgets = np.full(len(starts), budget)
        return replay(self.market, bidder, budget, appraiser), Allowances(starts, budgets, budgets)
