"""The hindsight optimum: the most value that a budget could buy, with every price known in advance."""

from typing import NamedTuple

import numpy as np

from bidwright.bidding.bidder import Flags, Floats, Integers
from bidwright.compiled import kernel
from bidwright.market.market import Market
from bidwright.money import Nanos

_SORT_UP_TO = 64


class Optimum(NamedTuple):
    bought: Flags
    """In each period, the auctions in falling order of value per price, until the next does not fit."""
    value: float
    """Their value plus the affordable fraction of that next one. No bidder can buy more."""


def hindsight_optimum(market: Market, budget: Nanos) -> Optimum:
    bought = np.zeros(len(market.price_nanos), np.bool_)
    value = _fill_periods(market.auctions.value, market.price_nanos, market.period_edges, budget, bought)
    return Optimum(bought, value)


@kernel
def _fill_periods(value: Floats, price: Integers, edges: Integers, budget: int, bought: Flags) -> float:
    total = 0.0
    for period in range(len(edges) - 1):
        start, stop = edges[period], edges[period + 1]
        total += _fill(value[start:stop], price[start:stop], budget, bought[start:stop])
    return total


@kernel
def _fill(value: Floats, price: Integers, budget: int, bought: Flags) -> float:
    """The fractional knapsack in linear time: each round settles the auctions on one side of a pivot."""
    undecided = np.flatnonzero((price <= budget) & (value > 0))
    total, left = 0.0, budget
    while len(undecided) > _SORT_UP_TO:
        sample = undecided[:: len(undecided) // 31]
        pivot = np.median(price[sample] / value[sample])
        cheaper = price[undecided] / value[undecided] < pivot
        if not cheaper.any():
            cheaper = price[undecided] / value[undecided] == pivot
            if cheaper.all():
                break
        better = undecided[cheaper]
        cost = price[better].sum()
        if cost > left:
            undecided = better
        else:
            bought[better] = True
            total += value[better].sum()
            left -= cost
            undecided = undecided[~cheaper]
    for row in undecided[np.argsort(price[undecided] / value[undecided], kind="mergesort")]:
        if price[row] > left:
            return float(total + value[row] * left / price[row])
        bought[row] = True
        total += value[row]
        left -= price[row]
    return total
