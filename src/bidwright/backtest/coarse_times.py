"""Logs that give only the date or the hour of each auction, which would pass for a string of bursts."""

import math

import numpy as np
import polars as pl

from bidwright.arrays import Floats
from bidwright.budget.flight import HOUR_S
from bidwright.logs import AuctionLog, ShardedLog
from bidwright.paged import long_array, runs

DAY_S = 24 * HOUR_S
_FINEST_GRAIN_US = 300_000_000
"""Five minutes. Times that are rounded to less do pacing no harm."""


def grain_s(log: ShardedLog) -> int:
    """The seconds that the log's times are rounded down to, or 0 if they are fine enough as they are."""
    if not (log.has("time") and len(log)) or log.count(pl.col("time").dt.epoch("us") % _FINEST_GRAIN_US != 0):
        return 0
    distinct = pl.concat(log.select("time").map(_distinct_times)).unique()
    if len(distinct) == len(log):
        return 0
    of_day = distinct.dt.convert_time_zone(log.outline.timezone).dt.time().cast(pl.Int64) // 1_000_000_000
    return math.gcd(HOUR_S, *of_day) if of_day.max() else DAY_S


def spread_evenly(times: Floats, grain_s: int, end: float) -> Floats:
    """Lay each run of equal times over its grain, or up to the next time or the `end` if that is sooner."""
    spread = long_array(len(times))
    start = 0
    while start < len(times):
        time = times[start]
        stop = int(np.searchsorted(times, time, "right"))
        seconds = min(grain_s, (times[stop] if stop < len(times) else end) - time)
        for run in runs(start, stop):
            spread[run] = time + np.arange(run.start - start, run.stop - start) * (seconds / (stop - start))
        start = stop
    return spread


def _distinct_times(shard: AuctionLog) -> pl.Series:
    return shard.frame["time"].unique()
