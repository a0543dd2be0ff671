"""Measures what a strategy bought, and why it did not buy the rest."""

import math
from collections import defaultdict, deque
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.arrays import Flags, Integers
from bidwright.backtest.basket import Basket
from bidwright.backtest.results import Causes, OptimumResult, StrategyResult
from bidwright.backtest.scored import ESTIMATED, known_to_lose
from bidwright.budget import Flight
from bidwright.intervals import Z_95
from bidwright.logs.shards import Matches, ShardedLog
from bidwright.market.delivery import Allowances
from bidwright.market.exchange import Outcome, costs_nanos
from bidwright.market.logged_prices import is_uncertain
from bidwright.market.market import Market
from bidwright.market.optimum import Optimum
from bidwright.money import Nanos, cpm_to_nanos

_TIMELINE_POINTS = 193
_SLICES = 24
"""Smoothness compares spend over this many equal runs of each period's auctions."""


class Scorecard:
    """Goes through a run of auctions at a time, and so makes no array as long as the log for a strategy."""

    def __init__(self, log: ShardedLog, market: Market, flight: Flight | None) -> None:
        self._market = market
        self._clicked = np.sort(market.clicked)
        self._converted = None
        if log.has("conversion"):
            conversions = Matches(log, pl.col("conversion"))
            self._converted = conversions.at(np.arange(len(conversions)))
        self._true_pctr = log.array(pl.col("true_pctr")) if log.has("true_pctr") else None
        self._estimated = log.array(pl.col(ESTIMATED)) if log.has(ESTIMATED) else None
        self._known_to_lose = None
        if log.count(is_uncertain(log)):
            [self._known_to_lose] = log.arrays(lambda shard: {"bid": known_to_lose(shard)}).values()
        edges = market.period_edges
        self._slices = edges[:-1, None] + np.diff(edges)[:, None] * np.arange(_SLICES + 1) // _SLICES
        self.timeline: list[datetime] | list[int]
        if flight is None:
            self._marks = np.unique(np.linspace(0, len(log), _TIMELINE_POINTS).astype(np.int64))
            self.timeline = self._marks.tolist()
        else:
            times = np.linspace(flight.start, flight.end, _TIMELINE_POINTS)
            self._marks = np.searchsorted(market.auctions.time, times)
            self.timeline = [flight.local(round(time)) for time in times]

    def optimum(self, optimum: Optimum) -> OptimumResult:
        basket = Basket(self._market, optimum.bought, self._marks, self._marks)
        deque(basket.fill(self._market.price_nanos.take), maxlen=0)
        whole = basket.purchase(self._clicked)
        return OptimumResult(whole_value=whole.pop("value"), value=optimum.value, **whole)

    def strategy(
        self,
        name: str,
        settings: Mapping[str, float],
        outcome: Outcome,
        allowances: Allowances,
        optimum: Optimum,
        budget: Nanos,
    ) -> StrategyResult:
        value, unbought_clicks = self._market.auctions.value, self._clicked[~outcome.won[self._clicked]]
        basket = Basket(self._market, outcome.won, self._marks, np.append(self._slices, allowances.starts))

        def by_cause(lost: Integers, weights: Any = None) -> NDArray[Any]:
            stretch = np.searchsorted(allowances.starts, lost, "right") - 1
            used = basket.spend.before(lost) - spent_before[stretch]
            left = allowances.period_left[stretch] - used, allowances.budgets[stretch] - used
            causes = self._causes(lost, outcome.bid_nanos[lost], *left, self._undecided(outcome, lost))
            return np.bincount(causes, weights, len(Causes.__struct_fields__))

        sums: defaultdict[str, Any] = defaultdict(int)
        for run, rows in basket.fill(partial(costs_nanos, self._market, outcome)):
            spent_before = basket.spent_by(allowances.starts)
            missed = run.start + np.flatnonzero(optimum.bought[run] & ~outcome.won[run])
            clicks = slice(*np.searchsorted(unbought_clicks, [run.start, run.stop]))
            sums["lost_clicks"] += by_cause(unbought_clicks[clicks])
            sums["missed_value"] = sums["missed_value"] + by_cause(missed, value[missed])
            sums["other_value"] += value[rows[~optimum.bought[rows]]].sum()
            sums["undecided"] += np.count_nonzero(self._undecided(outcome, run))
            if self._true_pctr is not None:
                sums["true_clicks"] += self._true_pctr[rows].sum()
            if self._estimated is not None:
                sums["estimated"] += self._estimated[rows].sum()

        bought = basket.purchase(self._clicked)
        return StrategyResult(
            **bought,
            name=name,
            settings=dict(settings),
            clicks_interval=poisson_interval(bought["clicks"]),
            conversions=None if self._converted is None else int(outcome.won[self._converted].sum()),
            true_clicks=None if self._true_pctr is None else float(sums["true_clicks"]),
            ctr=_ratio(bought["clicks"], bought["impressions"]),
            cpc=_ratio(bought["spend"], bought["clicks"]),
            cpm=_ratio(1000 * bought["spend"], bought["impressions"]),
            budget_used=basket.spend.total / budget,
            smoothness=self._smoothness(basket),
            # The two sums add the same numbers in different orders when everything is bought.
            share_of_optimum=_ratio(bought["value"], max(optimum.value, bought["value"])),
            lost_clicks=Causes(*sums["lost_clicks"].tolist()),
            missed_value=Causes(*sums["missed_value"].tolist()),
            other_value=float(sums["other_value"]),
            estimated_impressions=int(sums["estimated"]),
            undecided_auctions=int(sums["undecided"]),
        )

    def _undecided(self, outcome: Outcome, rows: Integers | slice) -> Flags:
        """Which of these were not bought, though the log cannot say that the bid would have lost."""
        if self._known_to_lose is None:
            return np.zeros(len(outcome.won[rows]), np.bool_)
        bid, floor = outcome.bid_nanos[rows], cpm_to_nanos(self._market.auctions.floor[rows])
        undecided: Flags = ~outcome.won[rows] & (bid > self._known_to_lose[rows]) & (bid >= floor)
        return undecided

    def _causes(
        self, lost: Integers, bid: Integers, left: Integers, slot_left: Integers, undecided: Flags
    ) -> Integers:
        """Each lost auction's place among the fields of `Causes`."""
        place = Causes.__struct_fields__.index
        needed = self._market.price_nanos[lost] + self._market.margin_nanos
        tests = {
            "price_unknown": undecided,
            "budget_gone": left < needed,
            "slot_budget_gone": slot_left < needed,
            "no_bid": bid == 0,
            "under_floor": bid < cpm_to_nanos(self._market.auctions.floor[lost]),
        }
        return np.select(list(tests.values()), list(map(place, tests)), place("outbid"))

    def _smoothness(self, basket: Basket) -> float | None:
        """One minus the total variation distance between the shares of spend and of auctions."""
        spend, auctions = (
            np.diff(totals).sum(axis=0) for totals in (basket.spent_by(self._slices), self._slices)
        )
        if not spend.any():
            return None
        return 1 - float(np.abs(spend / spend.sum() - auctions / auctions.sum()).sum()) / 2


def poisson_interval(count: int) -> tuple[float, float]:
    """Byar's approximation of the exact 95% interval."""

    def bound(events: int, z: float) -> float:
        return events * (1 - 1 / (9 * events) + z / (3 * math.sqrt(events))) ** 3

    return bound(count, -Z_95) if count else 0.0, bound(count + 1, Z_95)


def _ratio(top: float, bottom: float) -> float | None:
    return top / bottom if bottom else None
