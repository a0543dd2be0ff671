"""A log in the terms of the market: arrays in time order, and what is and is not known of each price."""

import math
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from bidwright.arguments import require_choice, require_positive
from bidwright.arrays import Floats, Integers
from bidwright.logs import ROLES, AuctionLog
from bidwright.logs.shards import AnyLog, ShardedLog, sharded
from bidwright.market.logged_prices import is_first_price, is_uncertain, is_unpriced, sufficient_price
from bidwright.market.market import NO_KNOWN_PRICE, AuctionType, Market, Ties, check_ties
from bidwright.money import MAX_AMOUNT, cpm_to_nanos

MARKET_ROLES = frozenset(ROLES) - {"auction_id", "user", "campaign", "conversion_time"}
"""The columns that a replay reads."""
ESTIMATED = " estimated"
"""Marks the rows whose `min_to_win` a model drew. No feature's name starts with a space."""
REPLAYED = (*MARKET_ROLES, ESTIMATED)
_PRICES = ("price", "min_to_win", "floor")


@dataclass(frozen=True)
class Rules:
    """How auctions are settled, and what the market holds every bid to."""

    auction: AuctionType | None = None
    """None takes each row's `auction_type`, or second price if there is no such column."""
    ties: Ties = "win"
    notice_delay: float = 0.0
    """In seconds."""
    max_bid: float | None = None
    cost_cap: float = math.inf
    """Currency per unit of value."""

    def __post_init__(self) -> None:
        require_choice("auction", self.auction, (None, *get_args(AuctionType)))
        check_ties(self.ties)
        require_positive(max_bid=self.max_bid, notice_delay=self.notice_delay or None)


def for_replay(log: AuctionLog) -> AuctionLog:
    kept = (column for column in log.frame.columns if column in REPLAYED)
    return replace(log, frame=log.frame.select(kept), features=())


def values(log: AuctionLog) -> Floats:
    pctr = log.frame["pctr"].to_numpy()
    return pctr * log.frame["value"].to_numpy() if log.has("value") else pctr


def market_of(log: AnyLog, rules: Rules, period_edges: ArrayLike | None = None) -> Market:
    """The log must be in time order and have `pctr`."""
    columns = dict(sharded(log).select(*MARKET_ROLES - {"true_pctr"}).arrays(_market_columns))
    if rules.auction:
        columns["first_price"] = np.asarray(rules.auction == "first")
    return Market.of(
        **columns,
        ties=rules.ties,
        period_edges=period_edges,
        notice_delay_s=rules.notice_delay if log.has("time") else 0,
        max_bid=rules.max_bid,
        cost_cap=rules.cost_cap,
    )


def _market_columns(log: AuctionLog) -> dict[str, NDArray[Any]]:
    """The arguments of `Market.of` that the log has."""
    columns = {
        "pctr": log.frame["pctr"].to_numpy(),
        "value": values(log) if log.has("value") else None,
        "price_nanos": price_nanos(log),
        "floor_nanos": cpm_to_nanos(log.frame["floor"].to_numpy()) if log.has("floor") else None,
        "first_price": _column(log, is_first_price(log)) if log.has("auction_type") else None,
        "time": seconds(log, "time"),
        "click": log.frame["click"].to_numpy() if log.has("click") else None,
        "click_time": seconds(log, "click_time") if log.has("time") else None,
    }
    return {name: column for name, column in columns.items() if column is not None}


def price_nanos(log: AuctionLog) -> Integers:
    price = _column(log, sufficient_price(log))
    unknown = np.isnan(price)
    nanos = cpm_to_nanos(np.where(unknown, 0, price) if unknown.any() else price)
    nanos[unknown] = NO_KNOWN_PRICE
    return nanos


def known_to_lose(log: AuctionLog) -> Integers:
    """On each uncertain row, the highest bid that is known to lose. On any other, more than any bid."""
    lost_with = pl.when(pl.col("price").is_null()).then(pl.col("bid") if log.has("bid") else 0).fill_null(0)
    return np.where(_column(log, is_uncertain(log)), cpm_to_nanos(_column(log, lost_with)), NO_KNOWN_PRICE)


def cost_nanos(log: AnyLog) -> int:
    """What the log's own bidder paid."""
    return sum(sharded(log).select("price", "won").map(_cost_nanos))


def in_seconds(time: pl.Expr) -> pl.Expr:
    return time.dt.epoch("us") / 1e6


def seconds(log: AuctionLog, role: str) -> Floats | None:
    return _column(log, in_seconds(pl.col(role))) if log.has(role) else None


def hours_of_week(log: AuctionLog) -> Integers:
    """From Monday's first, in the log's time zone; 0 if it has no times."""
    if not log.has("time"):
        return np.zeros(len(log), np.int64)
    local = log.frame["time"].dt.convert_time_zone(log.timezone).dt
    return (24 * (local.weekday().cast(pl.Int64) - 1) + local.hour()).to_numpy()


def has_first_price(log: AnyLog, rules: Rules) -> bool:
    if rules.auction:
        return rules.auction == "first"
    return log.has("auction_type") and sharded(log).count(is_first_price(log)) > 0


def refusal_to_replay(log: AnyLog) -> str | None:
    """Why this log's auctions cannot be replayed, if they cannot."""
    if not log.has("price"):
        return f"{log.name} has no `price` column. If it goes by another name, pass --column price=NAME."
    log = sharded(log)
    cpm = pl.sum_horizontal(pl.col(role).sum() for role in _PRICES if log.has(role))
    priced, summed_cpm = log.summary(priced=(~is_unpriced(log)).any(), cpm=cpm).sum().row(0)
    if not priced:
        return f"{log.name} has no auction with a known price, so no bid can be shown to win."
    if summed_cpm / 1000 > MAX_AMOUNT:
        return f"The prices in {log.name} add up to more than {MAX_AMOUNT:,.0f}. They should be CPM."
    if log.count(pl.col("weight") != 1):
        return (
            f"The rows of {log.name} are weighted. Each stands for auctions whose order and prices are not "
            "in the log, and a budget would run out in the middle of one. Use the log as it was before "
            "down-sampling; a weighted log can still train the click model, through --train."
        )
    if log.has("value") and log.has("click") and _value_gives_away_clicks(log):
        return (
            f"In {log.name}, `value` is set only on clicked rows, so it would tell bidders which will be "
            "clicked. Give every row the worth that was known before its auction, or pass --ignore value."
        )
    return None


def _value_gives_away_clicks(log: ShardedLog) -> bool:
    value = pl.col("value")
    unclicked = value.filter(~pl.col("click"))
    shards = log.summary(count=unclicked.len().cast(pl.Int64), low=unclicked.min(), high=unclicked.max())
    low, high = shards["low"].min(), shards["high"].max()
    return shards["count"].sum() >= 100 and low == high and log.count(value != low) > 0


def _cost_nanos(log: AuctionLog) -> int:
    return int(cpm_to_nanos(log.frame["price"].filter(log.frame["won"]).drop_nulls().to_numpy()).sum())


def _column(log: AuctionLog, expression: pl.Expr) -> Floats:
    return log.frame.select(expression).to_series().to_numpy()
