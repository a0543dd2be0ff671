"""What any amount of money could still buy in the rest of a period, for training's rewards alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bidwright.arrays import Floats, Integers
from bidwright.compiled import kernel
from bidwright.market.market import NO_KNOWN_PRICE, Market

_GRADE_ENDS = np.append(0, np.geomspace(1 / 8192, 1, 90))
"""As shares of what buying every auction would cost. The first grade holds the free auctions."""


@dataclass(frozen=True)
class Grades:
    """A market's auctions in classes of rising price per value, and a last class of those not worth a bid."""

    market: Market
    of_auction: Integers
    _cost_nanos: Floats
    _nanos_per_value: Floats

    @classmethod
    def of(cls, market: Market) -> Self:
        price, value = market.price_nanos, market.auctions.value
        rows = np.flatnonzero((price < NO_KNOWN_PRICE) & (value > 0))
        rows = rows[np.argsort(price[rows] / value[rows], kind="stable")]
        cost = price[rows].cumsum(dtype=np.float64)
        grades = np.full(len(price), len(_GRADE_ENDS))
        grades[rows] = np.searchsorted(_GRADE_ENDS, cost / cost[-1])
        return cls(market, grades, cost[cost > 0] / len(price), (price[rows] / value[rows])[cost > 0])

    @property
    def mean_cost_nanos(self) -> float:
        """Per auction, of buying them all."""
        return float(self._cost_nanos[-1])

    def nanos_per_value(self, nanos_per_auction: Floats) -> Floats:
        """The bid per unit of value that spends this much over the whole market."""
        return np.asarray(np.interp(nanos_per_auction, self._cost_nanos, self._nanos_per_value))

    def ahead(self, edges: Integers) -> Floats:
        """For each of these edges, each period and each grade: the cost and value from there to the end."""
        return _sum_backwards(self.of_auction, self.market.price_nanos, self.market.auctions.value, edges)


@kernel
def _sum_backwards(grades: Integers, price: Integers, value: Floats, edges: Integers) -> Floats:
    periods, count = edges.shape
    sums = np.zeros((count, periods, len(_GRADE_ENDS) + 1, 2))
    for period in range(periods):
        running = np.zeros(sums.shape[2:])
        for step in range(count - 2, -1, -1):
            for row in range(edges[period, step], edges[period, step + 1]):
                running[grades[row], 0] += price[row]
                running[grades[row], 1] += value[row]
            sums[step, period] = running
    return sums


@kernel
def best_value(ahead: Floats, money_nanos: Integers) -> Floats:
    """For each period, what buying the best grades first would bring. `ahead` is that of one edge."""
    bought = np.zeros(len(ahead))
    for period, grades in enumerate(ahead):
        left = float(money_nanos[period])
        for cost, value in grades[:-1]:
            if cost > left:
                bought[period] += value * left / cost
                break
            bought[period] += value
            left -= cost
    return bought
