"""Counting and finding the rows that meet a condition, with no list of them all."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from bidwright.arrays import Flags, Integers
from bidwright.logs.log import AuctionLog
from bidwright.logs.shards.sharded import ROW, ShardedLog

type Condition = pl.Expr | Callable[[AuctionLog], Flags]


class Matches:
    """The rows that meet a condition, which may use `ROW`. Their ranks count from 0."""

    def __init__(self, log: ShardedLog, condition: Condition) -> None:
        log = log.select(*condition.meta.root_names()) if isinstance(condition, pl.Expr) else log
        self._log, self._condition = log.numbered(), condition
        counts = list(self._log.map(partial(_count, condition)))
        self._ranks = np.cumulative_sum(counts, include_initial=True)

    def __len__(self) -> int:
        return int(self._ranks[-1])

    def at(self, ranks: Integers) -> Integers:
        """The positions in the log of the matches that have these ranks."""
        order, rows = np.argsort(ranks, kind="stable"), np.empty(len(ranks), np.int64)
        shards, own = self._log.sharing(ranks[order], self._ranks)
        found = self._log.workspace.map(partial(_find, self._condition), shards, own, doing="Sampling")
        rows[order] = np.concatenate([rows[:0], *found])
        return rows

    def before(self, row: int) -> int:
        """How many matches come before this position."""
        edges = self._log.shard_edges
        shard = np.searchsorted(edges, row, "right") - 1
        return int(self._ranks[shard]) + _count(self._condition, self._log.rows(edges[shard], row).load())


def _flags(condition: Condition, shard: AuctionLog) -> Flags:
    return shard.where(condition) if isinstance(condition, pl.Expr) else condition(shard)


def _count(condition: Condition, shard: AuctionLog) -> int:
    return int(np.count_nonzero(_flags(condition, shard)))


def _find(condition: Condition, shard: ShardedLog, ranks: Integers) -> Integers:
    log = shard.load()
    rows: Integers = log.frame[ROW][0] + np.flatnonzero(_flags(condition, log))[ranks]
    return rows
