"""The past periods of a log, each of which is one example of the period to be forecast."""

from datetime import date
from typing import NamedTuple, Self

import numpy as np

from bidwright.arrays import Floats, Integers
from bidwright.clicks.sampling import row_weights
from bidwright.errors import InputError
from bidwright.learning.provenance import time_order
from bidwright.logs.log import AuctionLog

MAX_DAYS = 28
_MAX_ROWS = 1_000_000
_DAY_US = 86_400 * 10**6
_WHOLE_DAY = 0.9
_PARTS = 4


class Periods(NamedTuple):
    rows: Integers
    """Positions in the log, from the earliest to the latest."""
    numbers: Integers
    """Each row's period, counted from 0."""
    weights: Floats
    """How many auctions of the coming period each row stands for."""
    daily: bool
    auctions: int | None
    """How many the coming period has, unless it is a day."""

    @classmethod
    def of(cls, log: AuctionLog, auctions: int | None, rng: np.random.Generator) -> Self:
        """The log's latest days, or its quarters if it has no whole day. `auctions` rescales each."""
        rows = time_order(log)
        days = _days(log, rows)
        if days is None:
            numbers = np.arange(len(rows)) * min(_PARTS, len(rows)) // len(rows)
        else:
            rows, numbers = rows[days >= 0], np.unique(days[days >= 0], return_inverse=True)[1]
        weights = row_weights(log, rows)
        sizes = np.bincount(numbers, weights)
        if auctions is None and days is None:
            auctions = max(round(sizes.sum()), 1)
        if auctions is not None:
            sizes[:] = auctions

        if len(rows) > _MAX_ROWS:
            kept = rng.random(len(rows)) < _MAX_ROWS / len(rows)
            kept[np.searchsorted(numbers, np.arange(len(sizes)))] = True
            rows, numbers, weights = rows[kept], numbers[kept], weights[kept]
        weights = weights * (sizes / np.bincount(numbers, weights))[numbers]
        return cls(rows, numbers, weights, days is not None, auctions)

    def likeness(self, log: AuctionLog, day: date | None) -> Floats:
        """What each period counts for in a forecast of that day. All together count as one of its weekday."""
        even = np.full(self.number, 1 / self.number)
        if day is None:
            return even
        if not self.daily:
            raise InputError(f"--day needs whole days to learn from, and {log.name} has none. Leave it out.")
        edges = np.searchsorted(self.numbers, np.arange(self.number + 1))
        middles = log.frame["time"].gather(self.rows[(edges[:-1] + edges[1:]) // 2])
        alike = (middles.dt.convert_time_zone(log.timezone).dt.weekday() == day.isoweekday()).to_numpy()
        return np.asarray((even + alike) / (1 + alike.sum()))

    @property
    def name(self) -> str:
        return "a day" if self.auctions is None else f"{self.auctions:,} auctions"

    @property
    def number(self) -> int:
        return int(self.numbers[-1]) + 1


def _days(log: AuctionLog, order: Integers) -> Integers | None:
    """Spans of 24 hours, counted back from the last auction. What is left over is numbered below 0."""
    if not log.has("time"):
        return None
    times = log.frame["time"].dt.epoch("us").to_numpy()[order]
    whole_days = min(int((times[-1] - times[0]) / _DAY_US + 1 - _WHOLE_DAY), MAX_DAYS)
    days: Integers = whole_days - 1 - (times[-1] - times) // _DAY_US
    return days if whole_days else None
