"""The past periods of a log, each of which is one example of the period to be forecast."""

from datetime import date
from typing import NamedTuple, Self

import numpy as np

from bidwright.arrays import Flags, Floats, Integers
from bidwright.clicks.sampling import row_weights
from bidwright.errors import InputError
from bidwright.logs.log import AuctionLog

PRIOR_PERIODS = 3
"""What is usual between periods counts for as much as so many of them."""
_MAX_DAYS = 28
_MAX_ROWS = 1_000_000
_DAY_US = 86_400 * 10**6
_WHOLE_DAY = 0.95
_STRAY_DAY = 0.05
"""A day with less than this share of the median day's rows holds stray rows, or an outage."""
_PARTS = 4
_NEIGHBOURS = 2
"""So many periods in a row are as alike as one, since a market drifts."""
_SATURDAY = 6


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
    likeness: Floats
    """What each period counts for in the forecast. They sum to 1."""
    weekends: Flags
    """Which periods are a Saturday or a Sunday."""
    weekend_chance: float
    """That the coming period is."""
    strays: int
    """The rows after the first one used that were left out, because their days have next to none."""

    @classmethod
    def of(cls, log: AuctionLog, auctions: int | None, day: date | None, rng: np.random.Generator) -> Self:
        """The log's latest days, or its quarters if it has no whole day. `auctions` rescales each."""
        rows, strays = _without_stray_days(log, log.time_order())
        days = _days(log, rows)
        if days is None:
            if day is not None:
                raise InputError(
                    f"--day needs whole days to learn from, and {log.name} has none. Leave it out."
                )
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
        if days is None:
            likeness = np.full(len(sizes), 1 / len(sizes)), np.zeros(len(sizes), np.bool_), 0.0
        else:
            likeness = _likeness(_weekdays(log, rows, numbers), day)
        return cls(rows, numbers, weights, days is not None, auctions, *likeness, strays)

    @property
    def name(self) -> str:
        return "a day" if self.auctions is None else f"{self.auctions:,} auction{'s' * (self.auctions > 1)}"

    @property
    def number(self) -> int:
        return int(self.numbers[-1]) + 1

    @property
    def novelty(self) -> float:
        """The variance of a new period about the weighted mean of these, over that of one period."""
        return 1 + max(float(self.likeness @ self.likeness), min(_NEIGHBOURS / self.number, 1))


def _likeness(weekdays: Integers, day: date | None) -> tuple[Floats, Flags, float]:
    """What each past day counts for, which are of a weekend, and the chance that the coming one is."""
    weights, weekends = np.full(len(weekdays), 1 / len(weekdays)), weekdays >= _SATURDAY
    if day is None:
        return weights, weekends, 2 / 7
    # All days count as one day of the same weekday, and so do all working days, or all weekend days.
    is_weekend = day.isoweekday() >= _SATURDAY
    same_kind = weekends == is_weekend
    weights += same_kind / max(same_kind.sum(), 1) + (weekdays == day.isoweekday())
    return weights / weights.sum(), weekends, float(is_weekend)


def _weekdays(log: AuctionLog, rows: Integers, numbers: Integers) -> Integers:
    """That of each period's middle row, from 1 for Monday."""
    edges = np.searchsorted(numbers, np.arange(numbers[-1] + 2))
    middles = log.frame["time"].gather(rows[(edges[:-1] + edges[1:]) // 2])
    return middles.dt.convert_time_zone(log.timezone).dt.weekday().to_numpy()


def _without_stray_days(log: AuctionLog, order: Integers) -> tuple[Integers, int]:
    if not log.has("time"):
        return order, 0
    _, day, rows = np.unique(_ages(log, order) // _DAY_US, return_inverse=True, return_counts=True)
    kept = (rows >= _STRAY_DAY * np.quantile(rows, 0.5, method="higher"))[day]
    return order[kept], int((~kept[kept.argmax() :]).sum())


def _days(log: AuctionLog, order: Integers) -> Integers | None:
    """Spans of 24 hours, counted back from the last auction. What is left over is numbered below 0."""
    if not log.has("time"):
        return None
    ages = _ages(log, order)
    whole_days = min(int(ages[0] / _DAY_US + 1 - _WHOLE_DAY), _MAX_DAYS)
    return whole_days - 1 - ages // _DAY_US if whole_days else None


def _ages(log: AuctionLog, order: Integers) -> Integers:
    """Microseconds before the last of these auctions."""
    times = log.frame["time"].dt.epoch("us").to_numpy()[order]
    return np.asarray(times[-1] - times)
