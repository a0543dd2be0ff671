"""The hindsight optimum: the most value that a budget could buy, with every price known in advance."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bidwright.arrays import Flags, Floats, Integers
from bidwright.compiled import kernel
from bidwright.market.market import Market
from bidwright.money import Nanos
from bidwright.paged import long_array, runs


class Optimum(NamedTuple):
    bought: Flags
    """The auctions in falling order of value per price, until the next does not fit."""
    value: float
    """Their value plus the affordable fraction of that next one. No bidder can buy more."""


def hindsight_optimum(market: Market, budget: Nanos, total: Nanos | None = None) -> Optimum:
    """`budget` is for each period and `total` for all. The market's maximum bid and cost cap hold too."""
    value, price, edges = market.auctions.value, market.price_nanos, market.period_edges
    bought, rows = long_array(len(price), np.bool_), long_array(int(np.diff(edges).max(initial=0)), np.int64)
    dearest = min(budget, market.max_bid_nanos, budget if total is None else total)
    last, fraction = _fill_periods(value, price, edges, budget, dearest, np.inf, bought, rows)
    if total is None and market.max_nanos_per_value == np.inf:
        return Optimum(bought, float(value.sum(where=bought) + value[last] @ fraction))

    # Limits on the whole choose among what the periods chose: for nested limits, greed is still exact.
    counts = [np.count_nonzero(bought[run]) for run in runs(0, len(price))]
    places = [slice(*ends) for ends in pairwise(np.cumsum([0, *counts]))]
    count = int(sum(counts)) + len(last)
    values, prices, kept, rows = (long_array(count, kind) for kind in (float, np.int64, bool, np.int64))
    for run, place in zip(runs(0, len(price)), places, strict=True):
        values[place], prices[place] = value[run][bought[run]], price[run][bought[run]]
    values[count - len(last) :], prices[count - len(last) :] = value[last] * fraction, price[last] * fraction
    whole, cap = int(prices.sum()) if total is None else total, market.max_nanos_per_value
    last, fraction = _fill_periods(values, prices, np.array([0, count]), whole, whole, cap, kept, rows)
    for run, place in zip(runs(0, len(price)), places, strict=True):
        bought[run][np.flatnonzero(bought[run])] = kept[place]
    return Optimum(bought, float(values.sum(where=kept) + values[last] @ fraction))


@kernel
def _fill_periods(
    value: Floats,
    price: Integers,
    edges: Integers,
    budget: int,
    dearest: int,
    cap: float,
    bought: Flags,
    rows: Integers,
) -> tuple[Integers, Floats]:
    """Mark what each period buys whole, and return the auction that it buys in part, and that part.

    `rows` is room to work in, as long as the longest period.
    """
    last, fraction = np.zeros(len(edges) - 1, np.int64), np.zeros(len(edges) - 1)
    for period in range(len(last)):
        start, stop = edges[period], edges[period + 1]
        last[period], fraction[period] = _fill(value, price, start, stop, budget, dearest, cap, bought, rows)
    return last[fraction > 0], fraction[fraction > 0]


@kernel
def _fill(
    value: Floats,
    price: Integers,
    start: int,
    stop: int,
    left: int,
    dearest: int,
    cap: float,
    bought: Flags,
    rows: Integers,
) -> tuple[int, float]:
    """The fractional knapsack in linear time: each round settles the auctions on one side of a pivot."""
    count = 0
    for row in range(start, stop):
        rows[count] = row
        count += (price[row] <= dearest) & (value[row] > 0)
    slack = 0.0  # What the cost cap would allow on top of what has been bought.
    while count:
        pivot = price[rows[count // 2]] / value[rows[count // 2]]
        cost, gain = 0, 0.0
        for row in rows[:count]:
            cheaper = price[row] / value[row] < pivot
            cost += cheaper * price[row]
            gain += cheaper * value[row]
        fits = gain == 0 or (cost <= left and cost <= slack + cap * gain)
        if fits and gain > 0:
            left, slack = left - cost, slack + cap * gain - cost
        undecided = 0
        for row in rows[:count]:
            ratio = price[row] / value[row]
            if fits and ratio == pivot:
                if price[row] > min(left, slack + cap * value[row]):
                    by_cap = slack / (price[row] - cap * value[row]) if price[row] > cap * value[row] else 1.0
                    _mark_cheaper(value, price, rows[:count], pivot, bought)
                    return row, min(left / price[row], by_cap)
                left, slack = left - price[row], slack + cap * value[row] - price[row]
            bought[row] = fits and ratio <= pivot
            rows[undecided] = row
            undecided += ratio > pivot if fits else ratio < pivot
        count = undecided
    return start, 0.0


@kernel
def _mark_cheaper(value: Floats, price: Integers, rows: Integers, pivot: float, bought: Flags) -> None:
    for row in rows:
        bought[row] |= price[row] / value[row] < pivot
