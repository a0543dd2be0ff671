"""What is legal in a log but worth a second look."""

import shlex
from collections.abc import Iterator

import polars as pl

from bidwright.logs.leaks import find_leaks
from bidwright.logs.shards import ShardedLog, distinct

OUTLIER_FACTOR = 10
"""A price is an outlier above this many times the 99th percentile."""


def find_oddities(log: ShardedLog, prices: ShardedLog | None) -> list[str]:
    """`prices` are the log's, from the least to the greatest."""
    return [*_repeats(log), *(_odd_prices(log, prices) if prices else ()), *_odd_events(log), *_leaks(log)]


def _repeats(log: ShardedLog) -> Iterator[str]:
    if log.has("auction_id"):
        keys = log.select("auction_id", "campaign")
        if repeats := keys.count(pl.col("auction_id").is_not_null()) - len(distinct(keys, "auction_id")):
            yield f"Rows that repeat an earlier auction id, and count as auctions too: {repeats:,}."


def _odd_prices(log: ShardedLog, prices: ShardedLog) -> Iterator[str]:
    price = pl.col("price")
    zeros = prices.count(price == 0)
    rank = min(zeros + int(0.99 * (len(prices) - zeros - 1)), len(prices) - 1)
    typical = prices.rows(rank, rank + 1).load().frame.item()
    conditions = {
        "Prices of zero, which any bid buys for nothing": price == 0,
        "Prices under the floor": price < pl.col("floor"),
        "Prices above the logged bid": price > pl.col("bid"),
        f"Outlying prices, over {OUTLIER_FACTOR} times the 99th percentile": price > OUTLIER_FACTOR * typical,
    }
    for words, condition in conditions.items():
        if count := log.count(condition):
            yield f"{words}: {count:,} ({count / len(prices):.2%})."


def _odd_events(log: ShardedLog) -> Iterator[str]:
    if log.has("click") and not log.count(pl.col("click")):
        yield "No auction was clicked, so no click model can learn from this log."
    for event in ("click", "conversion"):
        if count := log.count(pl.col(f"{event}_time") < pl.col("time")):
            yield f"{event.capitalize()}s timed before their auction: {count:,}."


def _leaks(log: ShardedLog) -> Iterator[str]:
    if not (log.has("click") and log.outline.features):
        return
    for leak in find_leaks(log):
        where = "" if leak.campaign is None else f" in campaign {leak.campaign}"
        yield (
            f"`{leak.feature}` all but gives away the click{where}: {leak.evidence}. Unless it is known "
            f"before the auction, pass --ignore {shlex.quote(leak.feature)}."
        )
