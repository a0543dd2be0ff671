"""A semi-simulated market of 24 hourly stages, put together from real auctions and real daily curves."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from bidwright.arrays import Floats, Integers
from bidwright.money import NANOS_PER_CPM
from bidwright.practice.cohort import Draw

_LEAST_SHARE, _MOST_SHARE = 1 / 16, 1 / 4
"""Budgets, as shares of what all of a day's auctions cost."""


@final
@dataclass(frozen=True, eq=False)
class Hourly:
    """Each advertiser gets one of the `weeks` from a random weekday, and one pair of daily levels moved by a
    random number of hours. An hour's auctions are drawn from the real ones, and scaled by its levels.
    """

    price: Floats
    """Of each real auction, as CPM."""
    value: Floats
    weeks: Floats
    """Traffic curves of 168 hours, one to a row."""
    price_levels: Floats
    """Curves of 24 hours around 1, one to a row."""
    value_levels: Floats
    """The curve that goes with each of those."""
    auctions: int = 6000
    """On a mean day. The published PID is tuned for this many, and is unstable over twice as many."""

    stages = 24

    @cached_property
    def value_at_price(self) -> Floats:
        """For each real auction, the mean value of those that have its price."""
        _, group, sizes = np.unique(self.price, return_inverse=True, return_counts=True)
        return np.asarray((np.bincount(group, self.value) / sizes)[group])

    def cohort(self, size: int, rng: np.random.Generator) -> _Cohort:
        weeks = rng.choice(self.weeks, size)
        weeks = (7 * self.auctions * weeks / weeks.sum(axis=1, keepdims=True)).reshape(size, 7, 24)
        days = weeks[np.arange(size)[:, None], (np.arange(7) + rng.integers(7, size=(size, 1))) % 7]
        pair = rng.integers(len(self.price_levels), size=(size, 1))
        hours = (np.arange(24) + rng.integers(24, size=(size, 1))) % 24
        price_level, value_level = self.price_levels[pair, hours], self.value_levels[pair, hours]
        cost = (days.mean(axis=1) * price_level).sum(axis=1) * self.price.mean() / 1000
        budgets = cost * np.exp(rng.uniform(np.log(_LEAST_SHARE), np.log(_MOST_SHARE), size))
        return _Cohort(budgets, self, days, price_level.ravel(), value_level.ravel())


@final
@dataclass(frozen=True)
class _Cohort:
    budgets: Floats
    _market: Hourly
    _days: Floats
    _price_level: Floats
    _value_level: Floats

    def traffic(self, round_number: int) -> Floats:
        return self._days[:, round_number % 7]

    def draw(self, round_number: int, rng: np.random.Generator) -> Draw:
        market = self._market
        counts: Integers = rng.poisson(self.traffic(round_number))
        rows = rng.integers(len(market.price), size=counts.sum())
        price = market.price[rows] * np.repeat(NANOS_PER_CPM * self._price_level, counts.ravel())
        level = np.repeat(self._value_level, counts.ravel())
        return Draw(
            price.astype(np.int64), market.value[rows] * level, market.value_at_price[rows] * level, counts
        )
