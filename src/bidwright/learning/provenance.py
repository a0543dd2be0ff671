"""Recognising the rows that a model was trained on, so that they are never scored unawares."""

import zlib
from datetime import UTC, datetime
from functools import partial
from itertools import pairwise
from typing import Self

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.arrays import Flags
from bidwright.errors import InputError
from bidwright.features.values import as_items, as_text, factorize
from bidwright.logs.log import AuctionLog
from bidwright.logs.shards import ROW, AnyLog, ShardedLog, in_time_order, sharded

Hashes = NDArray[np.uint64]

_RUNS = 256
_RUN_LENGTH = 64
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Provenance(msgspec.Struct, frozen=True):
    """Hashes of a sample of one training log: the whole of a small log, and 256 runs of a large one.

    Two logs can share a row by chance, but not a varied run of 64. Single rows count as well where they
    have times and seldom repeat, which recognises a filtered copy of the log.
    """

    columns: tuple[str, ...]
    period: tuple[datetime, datetime] | None
    run_length: int
    runs: Hashes
    rows: Hashes
    row_times: Hashes

    @classmethod
    def of(cls, log: AnyLog, columns: tuple[str, ...]) -> Self:
        columns = tuple(column for column in columns if column != "time") or ("click",)
        length = min(_RUN_LENGTH, len(log))
        starts = np.linspace(0, len(log) - length, min(_RUNS, len(log) // length)).astype(np.int64)
        log = sharded(log)
        order = in_time_order(log.select("time").numbered())
        places = order.take((starts[:, None] + np.arange(length)).ravel()).frame[ROW].to_numpy()
        sample = log.select(*columns, "time").take(places).frame
        features, times = _feature_hashes(sample, columns), _times(sample)
        rows = _mix(features, times)
        changes = np.count_nonzero(np.diff(features.reshape(-1, length)), axis=1)
        every_run = _run_hashes(rows, length)
        runs = every_run[::length][changes >= length * 3 / 8]
        # A run that repeats, as in a log whose features cycle, could just as well come up in another log.
        distinct, counts = np.unique(every_run, return_counts=True)
        runs = runs[np.isin(runs, distinct[counts == 1])]
        telling = len(rows) if log.has("time") and len(np.unique(features)) > len(rows) / 2 else 0
        period = None
        if log.has("time"):
            first, last = order.take(np.array([0, len(log) - 1])).frame["time"]
            period = (first.astimezone(UTC), last.astimezone(UTC))
        return cls(columns, period, length, runs, rows[:telling], times[:telling])

    def overlaps(self, log: AnyLog) -> bool:
        log = sharded(log).select(*self.columns, "time")
        if not all(map(log.has, self.columns)):
            return False
        if self.period and log.has("time") and not log.count(pl.col("time").is_between(*self.period)):
            return False
        hashed = in_time_order(log.derive(partial(_hashed, self), doing="Comparing with the training log"))
        # Each shard starts with the end of the one before, so that every run lies whole in one.
        edges = pairwise(hashed.shard_edges.tolist())
        shards = [hashed.rows(max(start - self.run_length + 1, 0), stop) for start, stop in edges]
        times, rows = np.zeros((2, len(self.rows)), np.bool_)
        for run, own_times, own_rows in log.workspace.map(
            partial(_sightings, self), shards, doing="Scanning"
        ):
            if run:
                return True
            times, rows = times | own_times, rows | own_rows
        # Most of the sampled moments that this log has too must hold the very same row.
        return bool(rows.sum() > max(2, times.sum() / 2))


class Trained:
    """A model that recognises its own training rows."""

    __slots__ = ()

    provenance: tuple[Provenance, ...]

    @property
    def trained_until(self) -> datetime | None:
        """The time of the latest training row, if the training logs had times."""
        return max((source.period[1] for source in self.provenance if source.period), default=None)

    def was_trained_on(self, log: AnyLog) -> bool:
        """Whether `log` is recognised as holding rows of a training log."""
        return any(source.overlaps(log) for source in self.provenance)

    def check_new(self, log: AnyLog) -> None:
        if self.was_trained_on(log):
            raise InputError(
                f"The model has already been trained on rows of {log.name}. Give it new rows only."
            )


def _hashed(source: Provenance, shard: AuctionLog) -> pl.DataFrame:
    frame = shard.frame
    if source.period and shard.has("time"):
        frame = frame.filter(pl.col("time").is_between(*source.period))
    times = _times(frame if source.period else frame.drop("time", strict=False))
    hashes = pl.DataFrame({"moment": times, "hash": _mix(_feature_hashes(frame, source.columns), times)})
    return hashes.hstack([frame["time"]]) if shard.has("time") else hashes


def _sightings(source: Provenance, shard: ShardedLog) -> tuple[bool, Flags, Flags]:
    """Whether the hashed rows hold one of the source's runs, and which of its moments and rows."""
    frame = shard.load().frame
    times, rows = frame["moment"].to_numpy(), frame["hash"].to_numpy()
    run = np.isin(source.runs, _run_hashes(rows, source.run_length)).any()
    return bool(run), np.isin(source.row_times, times), np.isin(source.rows, rows)


def _times(frame: pl.DataFrame) -> Hashes:
    if "time" not in frame.columns:
        return np.zeros(frame.height, dtype=np.uint64)
    return frame["time"].dt.epoch("us").to_numpy().astype(np.uint64)


def _feature_hashes(frame: pl.DataFrame, columns: tuple[str, ...]) -> Hashes:
    # Polars' own hashes may change from one release to the next.
    hashes = np.zeros(frame.height, dtype=np.uint64)
    for column in columns:
        values, positions = factorize(frame[column])
        texts = (",".join(map(str, as_items(as_text(value)))) for value in values)
        hashes = _mix(hashes, np.array([zlib.crc32(text.encode()) for text in texts], np.uint64)[positions])
    return hashes


def _run_hashes(rows: Hashes, length: int) -> Hashes:
    """A hash of each `length` consecutive rows."""
    count = max(len(rows) - length + 1, 0)
    hashes = np.zeros(count, dtype=np.uint64)
    for step in range(length):
        hashes *= _ODD
        hashes += rows[step : step + count]
    return hashes


def _mix(hashes: Hashes, values: Hashes) -> Hashes:
    mixed: Hashes = (hashes ^ values) * _ODD
    mixed ^= mixed >> np.uint64(32)
    return mixed
