"""Which rows are replayed, and which come before them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
import polars as pl

from bidwright.arrays import Integers
from bidwright.backtest.scored import in_seconds
from bidwright.budget import Flight
from bidwright.budget.flight import Moment
from bidwright.errors import InputError
from bidwright.logs import AuctionLog
from bidwright.logs.shards import ShardedLog, in_time_order

if TYPE_CHECKING:
    from bidwright.learning.provenance import Trained

_TRAINING_SHARE = 2 / 3
_FAIR_SHARES = (0.3, 0.9)
"""A split at midnight is preferred if it leaves training a share of the rows in this range."""


@dataclass(frozen=True)
class Split:
    """A log in time order, of which rows `first:` are replayed. The flight is None if it has no times."""

    log: ShardedLog
    first: int
    flight: Flight | None

    @classmethod
    def by_flight(cls, log: ShardedLog, start: Moment | None, end: Moment | None) -> Self:
        if start or end:
            log.require("time", "--start or --end")
        log = in_time_order(log)
        if not log.has("time"):
            return cls(log, 0, None)
        span = _time_of(log, 0), _time_of(log, len(log) - 1), log.outline.timezone
        flight = Flight.around(*span, start, end)
        first, stop = _rows_at(log, [flight.start, flight.end])
        if first == stop:
            whole = Flight.around(*span)
            raise InputError(f"{log.name} covers {whole}, and has no auction from {flight}.")
        return cls(log.rows(0, stop), first, flight)

    @property
    def earlier(self) -> ShardedLog:
        name = f"The training part ({self.first:,} rows) of {self.log.name}"
        return self.log.rows(0, self.first).described(name=name)

    @property
    def replayed(self) -> ShardedLog:
        return self.log.rows(self.first)

    def holding_back(self) -> Self:
        """Keep about the first two thirds of the flight's rows for training."""
        count = len(self.log) - self.first
        first = self.first + round(count * _TRAINING_SHARE)
        if count < 2:
            raise InputError(
                f"{self.log.name} has one auction, which cannot be split for training. Pass --train."
            )
        if self.flight is None:
            return replace(self, first=first)
        midnights = self.flight.midnights()
        fair = [
            (abs(row - first), row, midnight)
            for row, midnight in zip(_rows_at(self.log, midnights), midnights, strict=True)
            if _FAIR_SHARES[0] <= (row - self.first) / count <= _FAIR_SHARES[1]
        ]
        # Of midnights with no auction between them, the last: the flight should not open on empty days.
        by_count = 0, first, _time_of(self.log, first)
        _, first, start = min(fair, key=lambda cut: (cut[0], -cut[2]), default=by_count)
        return replace(self, first=first, flight=replace(self.flight, start=start))

    def unseen_by(self, model: Trained) -> Self:
        """Replay none of the model's training rows. This very split, if it has none."""
        if not model.was_trained_on(self.replayed):
            return self
        later = self.after(model.trained_until.timestamp()) if model.trained_until else None
        if later is None:
            raise InputError(
                f"The model was trained on rows of {self.log.name}, so it would score them too well. "
                "Backtest other auctions, or leave out --train and --model to have the log split."
            )
        return later

    def after(self, time: float) -> Self | None:
        """Replay only the auctions after this time. None if there are none, or the log has no times."""
        if self.flight is None or _time_of(self.log, len(self.log) - 1) <= time:
            return None
        first = max(self.first, *_rows_at(self.log, [time], "right"))
        opening = _time_of(self.log, first)
        start = max([self.flight.start, time, *(day for day in self.flight.midnights() if day <= opening)])
        return replace(self, first=first, flight=replace(self.flight, start=start))


def _time_of(log: ShardedLog, row: int) -> float:
    return float(log.rows(row, row + 1).array(in_seconds(pl.col("time")))[0])


def _rows_at(log: ShardedLog, times: Sequence[float], side: Literal["left", "right"] = "left") -> list[int]:
    """Where each of these times would go among the log's."""
    rows: list[int] = np.sum(list(log.select("time").map(partial(_places, times, side))), axis=0).tolist()
    return rows


def _places(times: Sequence[float], side: Literal["left", "right"], shard: AuctionLog) -> Integers:
    return np.searchsorted(shard.frame.select(in_seconds(pl.col("time"))).to_series().to_numpy(), times, side)
