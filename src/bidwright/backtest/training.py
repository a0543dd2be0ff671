"""What strategies may learn from before a replay: past auctions, or a campaign's totals."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from bidwright.arrays import Floats, Integers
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
from bidwright.logs.shards import AnyLog, sharded
from bidwright.market.exchange import costs_nanos
from bidwright.market.market import NO_KNOWN_PRICE, Market
from bidwright.market.replay import replay
from bidwright.money import MAX_AMOUNT, NANOS_PER_CPM, Nanos, to_nanos

_REHEARSAL_ROWS = 200_000
_UNLIMITED = to_nanos(MAX_AMOUNT)
_ROWS_FROM_TOTALS = 20_000
_ROWS_WITH_EXACT_PRICES, _PRICE_DIGITS = 1_000_000, 5
"""A longer log's prices are counted to so many significant digits, which bounds how many differ."""


def rehearsal_step(rows: int) -> int:
    """Tuning takes every n-th row, so that each hour of the day keeps its share."""
    return max(-(-rows // _REHEARSAL_ROWS), 1)


def _no_forecasts(bids: Floats) -> tuple[Floats, Floats]:
    raise InputError("Per-request prices need a training log, not totals. Pass a log to --train.")


def _summed_pctr_and_value(ctr: Mapping[str, pl.Expr], shard: AuctionLog) -> tuple[float, float]:
    shard = replace(shard, frame=shard.frame.with_columns(**ctr))
    return shard.frame["pctr"].to_numpy().sum(), values(shard).sum()


def _price_counts(rounded: bool, shard: AuctionLog) -> tuple[Integers, Integers]:
    nanos, counts = np.unique(price_nanos(shard), return_counts=True)
    nanos, counts = nanos[nanos != NO_KNOWN_PRICE], counts[nanos != NO_KNOWN_PRICE]
    return _added((pl.Series(nanos).round_sig_figs(_PRICE_DIGITS).to_numpy() if rounded else nanos, counts))


def _added(*tallies: tuple[Integers, Integers]) -> tuple[Integers, Integers]:
    nanos, counts = map(np.concatenate, zip(*tallies, strict=True))
    distinct, places = np.unique(nanos, return_inverse=True)
    return distinct, np.bincount(places, counts).astype(np.int64)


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
    def from_log(cls, log: AnyLog, scored: AnyLog | None) -> PastAuctions:
        """`scored` is the part of `log` that has a fair pCTR. Without it, all auctions get the log's CTR."""
        log = sharded(log)
        wins, clicks = log.count(pl.col("won")), log.count(pl.col("click"))
        has_pctr, scored = scored is not None, log if scored is None else sharded(scored)
        ctr = {} if has_pctr else {"pctr": pl.lit(clicks / max(wins, 1))}
        sums = scored.select("pctr", "value", "won").map(functools.partial(_summed_pctr_and_value, ctr))
        mean_pctr, mean_value = (np.sum(list(sums), axis=0) / len(scored)).tolist()
        summed_cpm = cost_nanos(log) / NANOS_PER_CPM
        if not mean_value or not summed_cpm:
            lacking = "cost" if mean_value else "clicks and no `pctr` above 0"
            raise InputError(
                f"{log.name} has no {lacking} to tune strategies on. Pass another log to --train."
            )
        value_bought = clicks * mean_value / mean_pctr if clicks else wins * mean_value
        tally = functools.partial(_price_counts, len(log) > _ROWS_WITH_EXACT_PRICES)
        prices, counts = functools.reduce(_added, log.select("price", "min_to_win").map(tally))
        thinned = scored.take(np.arange(0, len(scored), rehearsal_step(len(scored))))
        return cls(
            rehearsal=replace(thinned, frame=thinned.frame.with_columns(**ctr)),
            has_pctr=has_pctr,
            mean_value=mean_value,
            cpm_per_value=float(summed_cpm / value_bought),
            prices=prices / NANOS_PER_CPM,
            price_counts=counts.astype(np.float64),
            auctions=len(log),
        )

    @classmethod
    def from_totals(cls, totals: Totals) -> PastAuctions:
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
