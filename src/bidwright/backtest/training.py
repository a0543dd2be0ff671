"""What strategies may learn from before a replay: past auctions, or a campaign's totals."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from bidwright.arrays import Floats
from bidwright.backtest.scored import (
    Rules,
    cost_nanos,
    has_first_price,
    hours_of_week,
    market_of,
    price_nanos,
    values,
)
from bidwright.backtest.totals import Totals
from bidwright.bidding import BatchBidder, Bidder, Training
from bidwright.budget.outlook import PastRows
from bidwright.errors import InputError
from bidwright.logs import AuctionLog
from bidwright.market.exchange import costs_nanos
from bidwright.market.market import NO_KNOWN_PRICE, Market
from bidwright.market.replay import replay
from bidwright.money import MAX_AMOUNT, NANOS_PER_CPM, Nanos, to_nanos

_REHEARSAL_ROWS = 200_000
_UNLIMITED = to_nanos(MAX_AMOUNT)
_ROWS_FROM_TOTALS = 20_000


def rehearsal_step(rows: int) -> int:
    """Tuning takes every n-th row, so that each hour of the day keeps its share."""
    return max(-(-rows // _REHEARSAL_ROWS), 1)


def _no_forecasts(bids: Floats) -> tuple[Floats, Floats]:
    raise InputError("Per-request prices need a training log, not totals. Pass a log to --train.")


@dataclass(frozen=True)
class PastAuctions:
    """The part of `Training` that is the same for every budget."""

    rehearsal: AuctionLog
    """Auctions to tune on, with `pctr` from a model that was not trained on them."""
    has_pctr: bool
    mean_value: float
    cpm_per_value: float
    prices: Floats
    price_counts: Floats
    auctions: int
    forecasts: Callable[[Floats], tuple[Floats, Floats]] = _no_forecasts

    @classmethod
    def from_log(cls, log: AuctionLog, scored: AuctionLog | None) -> "PastAuctions":
        """`scored` is the part of `log` that has a fair pCTR. Without it, all auctions get the log's CTR."""
        wins = int(log.frame["won"].sum())
        clicks = int(log.frame["click"].sum()) if log.has("click") else 0
        has_pctr = scored is not None
        if scored is None:
            scored = replace(log, frame=log.frame.with_columns(pctr=pl.lit(clicks / max(wins, 1))))
        pctr = scored.frame["pctr"].to_numpy()
        mean_value = float(values(scored).mean())
        summed_cpm = cost_nanos(log) / NANOS_PER_CPM
        if not mean_value or not summed_cpm:
            lacking = "cost" if mean_value else "clicks and no `pctr` above 0"
            raise InputError(
                f"{log.name} has no {lacking} to tune strategies on. Pass another log to --train."
            )
        value_bought = clicks * mean_value / pctr.mean() if clicks else wins * mean_value
        prices, counts = np.unique(price_nanos(log), return_counts=True)
        known = prices != NO_KNOWN_PRICE
        thinned = scored.frame.gather_every(rehearsal_step(len(scored)))
        return cls(
            rehearsal=replace(scored, frame=thinned),
            has_pctr=has_pctr,
            mean_value=mean_value,
            cpm_per_value=float(summed_cpm / value_bought),
            prices=prices[known] / NANOS_PER_CPM,
            price_counts=counts[known].astype(np.float64),
            auctions=len(log),
        )

    @classmethod
    def from_totals(cls, totals: Totals) -> "PastAuctions":
        """Rehearses on prices drawn from the histogram, each with the campaign's CTR."""
        counts = np.array(totals.price_counts, np.float64)
        prices = np.arange(len(counts), dtype=np.float64)
        drawn = np.random.default_rng(0).choice(prices, _ROWS_FROM_TOTALS, p=counts / counts.sum())
        ctr = totals.clicks / totals.impressions
        return cls(
            rehearsal=AuctionLog(pl.DataFrame({"price": drawn}).with_columns(pctr=pl.lit(ctr))),
            has_pctr=False,
            mean_value=ctr,
            cpm_per_value=totals.summed_cpm / totals.clicks,
            prices=prices,
            price_counts=counts,
            auctions=int(counts.sum()),
        )

    def training(self, rules: Rules, budget: Nanos, auctions_per_period: float) -> Training:
        """Rehearsals are cut into periods as long as the real ones, or are one shorter period."""
        rows = len(self.rehearsal)
        period = min(rows, max(round(auctions_per_period), 1))
        money = Nanos(int(min(budget * period / auctions_per_period, _UNLIMITED)))

        @functools.cache
        def market() -> Market:
            edges = np.arange(0, rows + 1, period)
            return market_of(self.rehearsal.rows(0, edges[-1]), rules, edges)

        def rehearse(bidder: Bidder | BatchBidder, /, *, budget_times: float = 1.0) -> float:
            won = replay(market(), bidder, Nanos(min(int(money * budget_times), _UNLIMITED))).won
            return float(market().auctions.value.sum(where=won))

        @functools.cache
        def whole_market() -> Market:
            return market_of(self.rehearsal, rules)

        def unlimited_costs(bidder: Bidder | BatchBidder) -> Floats:
            whole = whole_market()
            return costs_nanos(whole, replay(whole, bidder, _UNLIMITED), np.arange(rows)) / NANOS_PER_CPM

        def past_rows() -> PastRows:
            whole = whole_market()
            price = np.where(whole.price_nanos < NO_KNOWN_PRICE, whole.price_nanos / NANOS_PER_CPM, np.inf)
            value, pctr, _, _, time = whole.auctions
            return PastRows(value, pctr, price, time, hours_of_week(self.rehearsal))

        return Training(
            has_pctr=self.has_pctr,
            has_first_price=has_first_price(self.rehearsal, rules),
            mean_value=self.mean_value,
            cpm_per_value=self.cpm_per_value,
            prices=self.prices,
            price_counts=self.price_counts,
            auctions=self.auctions,
            auctions_per_period=auctions_per_period,
            rehearse=rehearse,
            unlimited_costs=unlimited_costs,
            rows=past_rows,
            forecasts=self.forecasts,
        )
