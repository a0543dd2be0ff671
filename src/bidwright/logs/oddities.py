"""What is legal in a log but worth a second look."""

import shlex
from collections.abc import Iterator

import polars as pl

from bidwright.logs.leaks import find_leaks
from bidwright.logs.log import AuctionLog

OUTLIER_FACTOR = 10
"""A price is an outlier above this many times the 99th percentile."""


def find_oddities(log: AuctionLog) -> list[str]:
    return [*_repeats(log), *_odd_prices(log), *_odd_events(log), *_leaks(log)]


def _count(log: AuctionLog, condition: pl.Expr) -> int:
    """How many rows meet the condition; none if the log lacks a column in it."""
    if not all(map(log.has, condition.meta.root_names())):
        return 0
    return int(log.frame.select(condition.sum()).item())


def _repeats(log: AuctionLog) -> Iterator[str]:
    if log.has("auction_id"):
        keys = log.frame.select(role for role in ("auction_id", "campaign") if log.has(role))
        keys = keys.drop_nulls("auction_id")
        if repeats := keys.height - keys.n_unique():
            yield f"Rows that repeat an earlier auction id, and count as auctions too: {repeats:,}."


def _odd_prices(log: AuctionLog) -> Iterator[str]:
    price = pl.col("price")
    typical = price.filter(price > 0).quantile(0.99, "lower")
    conditions = {
        "Prices of zero, which any bid buys for nothing": price == 0,
        "Prices under the floor": price < pl.col("floor"),
        "Prices above the logged bid": price > pl.col("bid"),
        f"Outlying prices, over {OUTLIER_FACTOR} times the 99th percentile": price > OUTLIER_FACTOR * typical,
    }
    for words, condition in conditions.items():
        if count := _count(log, condition):
            yield f"{words}: {count:,} ({count / log.frame['price'].count():.2%})."


def _odd_events(log: AuctionLog) -> Iterator[str]:
    if log.has("click") and not log.frame["click"].any():
        yield "No auction was clicked, so no click model can learn from this log."
    for event in ("click", "conversion"):
        if count := _count(log, pl.col(f"{event}_time") < pl.col("time")):
            yield f"{event.capitalize()}s timed before their auction: {count:,}."


def _leaks(log: AuctionLog) -> Iterator[str]:
    if not (log.has("click") and log.features):
        return
    impressions = log.frame.filter("won") if log.has("won") else log.frame
    for leak in find_leaks(impressions, log.features):
        where = "" if leak.campaign is None else f" in campaign {leak.campaign}"
        yield (
            f"`{leak.feature}` all but gives away the click{where}: {leak.evidence}. Unless it is known "
            f"before the auction, pass --ignore {shlex.quote(leak.feature)}."
        )
