"""Moving rows between shards: to sort them, or to bring equal keys together.

Each shard deals its rows into parcels, one for each bucket, and a bucket's parcels together fit in memory.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.arrays import Integers
from bidwright.logs.log import AuctionLog
from bidwright.logs.shards.sharded import ROW, ShardedLog

FAN_OUT = 128
"""The most parcels that one shard is dealt into. More buckets take further rounds."""

_BUCKET = " bucket"
_SAMPLES_A_SHARD = 64
_FULLNESS = 0.8
"""Of the mean bucket, which leaves room for chance."""

_Route = Callable[[pl.DataFrame, int], Integers]
"""Given a shard's rows and the position of the first, each one's bucket."""


def in_time_order(log: ShardedLog) -> ShardedLog:
    """Rows with the same time, or with none, keep their input order."""
    return sorted_by(log, "time") if log.has("time") else log


def sorted_by(log: ShardedLog, column: str) -> ShardedLog:
    """A stable sort by a column of numbers or times with no gaps. A sorted log is returned as it is."""
    keys, step = log.select(column), max(log.shard_rows // _SAMPLES_A_SHARD, 1)
    surveys = list(keys.map(partial(_survey, step), keys.shard_edges.tolist()))
    ends = np.concatenate([ends for _, ends, _ in surveys])
    if all(rising for rising, _, _ in surveys) and (ends[:-1] <= ends[1:]).all():
        return log
    samples = pl.concat(sample for _, _, sample in surveys).sort("key", ROW)
    count = _bucket_count(log)
    splitters = samples[np.arange(1, count) * len(samples) // count]
    route = partial(_by_range, column, splitters["key"].to_numpy(), splitters[ROW].to_numpy(), len(log))
    buckets = _scatter(log, route, count, "Sorting")
    ordered = log.derive(partial(_sort, column), shards=buckets, doing="Sorting")
    log.discard_copies(buckets)
    return ordered


def grouped_by(log: ShardedLog, column: str) -> list[ShardedLog]:
    """Shards that each hold all the rows of their values, in the log's order. Empty cells go anywhere."""
    count = _bucket_count(log)
    return _scatter(log, partial(_by_hash, column, count), count, "Grouping")


def distinct(log: ShardedLog, column: str) -> ShardedLog:
    """Each different row once, in no set order, but for those whose cell in this column is empty."""
    fewer = log.derive(partial(_unique, column))
    if len(log.shards()) == 1:
        return fewer
    once = fewer.derive(partial(_unique, column), shards=(groups := grouped_by(fewer, column)))
    once.discard_copies([fewer, *groups])
    return once


def ranked(log: ShardedLog, column: str, condition: pl.Expr) -> ShardedLog:
    """The column's values on the rows that meet the condition, from the least to the greatest."""
    chosen = log.select(column, *condition.meta.root_names()).filter(condition)
    return sorted_by(chosen.select(column), column)


def median(rising: ShardedLog) -> float:
    """Of what `ranked` returns."""
    lower, upper = rising.take(np.array([len(rising) - 1, len(rising)]) // 2).frame.to_series()
    return float(lower + upper) / 2


def _bucket_count(log: ShardedLog) -> int:
    return 1 if len(log) <= log.shard_rows else int(np.ceil(len(log) / log.shard_rows / _FULLNESS))


def _scatter(log: ShardedLog, route: _Route, count: int, doing: str) -> list[ShardedLog]:
    if count == 1:
        return [log]
    stride = -(-count // FAN_OUT)
    task = partial(_deal, route, stride)
    dealt = list(log.workspace.map(task, log.shards(), log.shard_edges.tolist(), doing=doing))
    buckets = []
    for number in sorted({number for parcels in dealt for number in parcels}):
        bucket = ShardedLog.joined([parcels[number] for parcels in dealt if number in parcels])
        if stride == 1:
            buckets.append(bucket)
        else:
            buckets += _scatter(bucket, _as_marked, stride, doing)
            log.discard_copies([bucket])
    return buckets


def _deal(route: _Route, stride: int, shard: ShardedLog, first: int) -> dict[int, ShardedLog]:
    """A parcel for each `stride` buckets. If that is several, each row is marked with its place in them."""
    frame = shard.load().frame
    numbers, places = np.divmod(route(frame, first), stride)
    frame = frame.drop(_BUCKET, strict=False)
    if stride > 1:
        frame = frame.with_columns(pl.Series(_BUCKET, places))
    order = np.argsort(numbers.astype(np.uint16), kind="stable")
    used, starts, sizes = np.unique(numbers[order], return_index=True, return_counts=True)
    frame = frame[order]
    parcels = [shard.holding(frame.slice(start, size)) for start, size in zip(starts, sizes, strict=True)]
    return {
        int(number): replace(each, outline=parcels[0].outline)
        for number, each in zip(used, parcels, strict=True)
    }


def _as_marked(frame: pl.DataFrame, first: int) -> Integers:
    return frame[_BUCKET].to_numpy()


def _by_hash(column: str, count: int, frame: pl.DataFrame, first: int) -> Integers:
    # A category's own hash differs from one process to the next.
    key = pl.col(column).cast(pl.String) if frame[column].dtype == pl.Categorical else pl.col(column)
    hashes = pl.when(key.is_null()).then(pl.int_range(pl.len(), dtype=pl.UInt64)).otherwise(key.hash())
    return frame.select(hashes % count).to_series().cast(pl.Int64).to_numpy()


def _by_range(
    column: str, keys: NDArray[Any], rows: Integers, length: int, frame: pl.DataFrame, first: int
) -> Integers:
    """How many splitters come before each row. Position breaks ties, so equal keys can span buckets."""
    own = frame[column].to_physical().to_numpy()
    below = np.searchsorted(keys, own)
    tied = keys[below.clip(max=len(keys) - 1)] == own
    splitters = np.searchsorted(keys, keys) * length + rows
    places: Integers = below * length + tied * np.arange(first, first + len(own))
    return np.searchsorted(splitters, places)


def _survey(step: int, shard: AuctionLog, first: int) -> tuple[bool, Sequence[Any], pl.DataFrame]:
    """Whether its one column rises, that column's first and last cells, and an even sample of it."""
    keys = shard.frame.to_series().to_physical()
    rows = np.arange(-first % step, len(keys), step)
    sample = pl.DataFrame({"key": keys.gather(rows), ROW: first + rows})
    return keys.is_sorted(), [*keys.head(1), *keys.tail(1)], sample


def _sort(column: str, bucket: AuctionLog) -> pl.DataFrame:
    return bucket.frame.sort(column, maintain_order=True)


def _unique(column: str, shard: AuctionLog) -> pl.DataFrame:
    return shard.frame.drop_nulls(column).unique()
