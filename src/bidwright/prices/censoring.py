"""Hiding the prices that a bidder would not have seen, for experiments on a log that has them all."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from bidwright.arrays import Floats
from bidwright.errors import InputError
from bidwright.logs.log import AuctionLog
from bidwright.market.logged_prices import sufficient_price
from bidwright.market.market import Ties, check_ties
from bidwright.prices.observations import Observations

_BID_SPREAD = 0.9
_BID_SHARE_OF_MEDIAN = 0.5


def usual_bids(rng: np.random.Generator, count: int, median_price: float, *, whole: bool) -> Floats:
    bids = _BID_SHARE_OF_MEDIAN * median_price * rng.lognormal(0, _BID_SPREAD, count)
    return bids.round(0 if whole else 6)


def censor(
    log: AuctionLog,
    bids: ArrayLike | None = None,
    *,
    ties: Ties = "lose",
    first_price: bool = False,
    seed: int = 0,
) -> AuctionLog:
    """The log that a bidder with these `bids` would have kept, one for all rows or one for each.

    By default bids are log-normal about half the median price, and whole numbers if the prices are. A bid
    is compared with the price alone, since a logged price already allows for the floor.
    """
    check_ties(ties)
    log.require("price", "censoring")
    if not Observations.of(log, ties).exact.all():
        raise InputError(f"{log.name} lacks the market price of some auctions. Censor a log that has all.")
    market = sufficient_price(log)
    prices = log.frame.select(market).to_series().to_numpy()
    if bids is None:
        rng, whole = np.random.default_rng(seed), bool(np.all(prices % 1 == 0))
        bids = usual_bids(rng, len(log), float(np.median(prices)), whole=whole)
    bids = np.broadcast_to(np.asarray(bids, np.float64), len(log))
    if not np.all(np.isfinite(bids) & (bids >= 0)):
        raise InputError("Every bid must be a CPM of 0 or more.")

    won = pl.col("won")
    frame = log.frame.with_columns(bid=bids, won=bids >= prices if ties == "win" else bids > prices)
    frame = frame.with_columns(
        *(pl.col(role) & won for role in ("click", "conversion") if log.has(role)),
        *(pl.when(won).then(role) for role in ("click_time", "conversion_time") if log.has(role)),
        price=pl.when(won).then("bid" if first_price else market),
        auction_type=pl.lit("first" if first_price else "second", pl.Enum(["first", "second"])),
    )
    return replace(log, frame=frame.drop("min_to_win", strict=False))
