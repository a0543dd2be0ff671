"""What each row of a log shows of its market price: the price itself, or only a bound on it."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.arrays import Flags, Floats
from bidwright.logs.log import AuctionLog
from bidwright.logs.shards import AnyLog, ShardedLog, sharded
from bidwright.market.logged_prices import is_first_price, market_price
from bidwright.market.market import Ties, check_ties
from bidwright.money import NANOS_PER_CPM, cpm_to_nanos

PRICE_ROLES = ("price", "min_to_win", "bid", "won", "auction_type", "floor", "weight")
"""The columns that observations are made from."""


class Observations(NamedTuple):
    """Each row's market price lies from `low` to `high`, both included. Amounts are nanos, held as floats."""

    low: Floats
    high: Floats
    """Infinite on a lost auction."""
    exact: Flags
    bid: Floats
    """NaN where the log does not give it."""
    floor: Floats
    weights: Floats

    @classmethod
    def of(cls, log: AuctionLog, ties: Ties, dearest: float = np.nan) -> Observations:
        """A loss with no bid is taken to have been dearer than any win, such as `dearest`, elsewhere."""
        price, bid = _nanos(log, "price"), _nanos(log, "bid")
        paid_its_bid, margin = first_price(log) & ~np.isnan(price), float(ties == "lose")
        known = _in_nanos(log.frame.with_columns(price=market_price(log))["price"])
        exact, wins = ~np.isnan(known), won(log)
        bid = np.where(paid_its_bid, price, bid)
        # To leave out a loss whose bid is not logged would make the market look cheaper than it is.
        outbid = np.where(np.isnan(bid), np.fmax.reduce(price, initial=dearest) + margin, bid)
        low = np.where(~wins & log.has("won"), np.nan_to_num(outbid + 1 - margin), 0)
        high = np.where(~wins | np.isnan(bid), np.inf, np.maximum(bid - margin, 0))
        weights = log.frame["weight"].to_numpy() if log.has("weight") else np.ones(len(log))
        floor = np.nan_to_num(_nanos(log, "floor"))
        return cls(np.where(exact, known, low), np.where(exact, known, high), exact, bid, floor, weights)

    @property
    def bounded(self) -> Flags:
        """Rows that show a price, or one that was enough."""
        return np.isfinite(self.high)

    @property
    def informative(self) -> Flags:
        return self.bounded | (self.low > 0)

    @property
    def end(self) -> float:
        """The highest CPM that any row speaks of."""
        return float(np.fmax(self.low, np.where(self.bounded, self.high, 0)).max()) / NANOS_PER_CPM

    def take(self, rows: NDArray[Any] | slice) -> Observations:
        return Observations(*(part[rows] for part in self))  # type: ignore[arg-type]


def dearest_win(log: ShardedLog) -> float:
    """In nanos; NaN if there is none."""
    if not log.has("price"):
        return np.nan
    return float(np.fmax.reduce(_nanos(AuctionLog(log.summary(price=pl.col("price").max())), "price")))


def is_informative(ties: Ties, dearest: float, shard: AuctionLog) -> Flags:
    return Observations.of(shard, ties, dearest).informative


def is_bounded(shard: AuctionLog) -> Flags:
    return Observations.of(shard, "win").bounded


def has_prices(log: AnyLog) -> bool:
    """Whether some row shows a price, or a bid that was enough."""
    could_show = any(map(log.has, ("price", "min_to_win", "bid")))
    return could_show and any(sharded(log).select(*PRICE_ROLES).map(_shows_a_price))


def tie_rule(log: AnyLog, given: Ties | None = None) -> Ties:
    """Unless `given`, ties are taken to lose if no second-price win has a price equal to its bid."""
    check_ties(given)
    if given is not None:
        return given
    return "win" if log.has("bid") and any(sharded(log).select(*PRICE_ROLES).map(_won_a_tie)) else "lose"


def won(log: AuctionLog) -> Flags:
    return log.frame["won"].to_numpy() if log.has("won") else np.zeros(len(log), np.bool_)


def first_price(log: AuctionLog) -> Flags:
    return log.where(is_first_price(log))


def _shows_a_price(shard: AuctionLog) -> bool:
    return bool(is_bounded(shard).any())


def _won_a_tie(shard: AuctionLog) -> bool:
    return bool(np.any((_nanos(shard, "price") == _nanos(shard, "bid")) & won(shard) & ~first_price(shard)))


def _nanos(log: AuctionLog, role: str) -> Floats:
    return _in_nanos(log.frame[role]) if log.has(role) else np.full(len(log), np.nan)


def _in_nanos(cpm: pl.Series) -> Floats:
    nanos = cpm_to_nanos(cpm.cast(pl.Float64).fill_null(0).to_numpy())
    return np.where(cpm.is_null().to_numpy(), np.nan, nanos)
