"""What each row of a log shows of its market price, for the replay and the price models alike."""

import polars as pl

from bidwright.logs.shards import AnyLog


def is_first_price(log: AnyLog) -> pl.Expr:
    return pl.col("auction_type") == "first" if log.has("auction_type") else pl.lit(False)


def market_price(log: AnyLog) -> pl.Expr:
    """As CPM, and null where it is only bounded.

    A lost row shows that the logged bid was too low. A first-price win shows only that it was high enough.
    """
    return pl.coalesce(_cpm(log, "min_to_win"), pl.when(~is_first_price(log)).then(_cpm(log, "price")))


def sufficient_price(log: AnyLog) -> pl.Expr:
    """The lowest CPM at which the log shows that the auction could be had; null if it shows none."""
    return pl.coalesce(role for role in ("min_to_win", "price") if log.has(role))


def is_uncertain(log: AnyLog) -> pl.Expr:
    return market_price(log).is_null()


def is_unpriced(log: AnyLog) -> pl.Expr:
    return sufficient_price(log).is_null()


def _cpm(log: AnyLog, role: str) -> pl.Expr:
    return pl.col(role) if log.has(role) else pl.lit(None, pl.Float64)
