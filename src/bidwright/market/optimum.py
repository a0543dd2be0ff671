"""The hindsight optimum: the most value that a budget could buy, with every price known in advance."""

from typing import NamedTuple

import numpy as np

from bidwright.arrays import Flags, Floats, Integers
from bidwright.compiled import kernel
from bidwright.market.market import Market
from bidwright.money import Nanos


class Optimum(NamedTuple):
    bought: Flags
    """The auctions in falling order of value per price, until the next does not fit."""
    value: float
    """Their value plus the affordable fraction of that next one. No bidder can buy more."""


def hindsight_optimum(market: Market, budget: Nanos, total: Nanos | None = None) -> Optimum:
    """`budget` is for each period and `total` for all. The market's maximum bid and cost cap hold too."""
    value, price, edges = market.auctions.value, market.price_nanos, market.period_edges
    bought = np.zeros(len(price), np.bool_)
    dearest = min(budget, market.max_bid_nanos, budget if total is None else total)
    last, fraction = _fill_periods(value, price, edges, budget, dearest, np.inf, bought)
    if total is None and market.max_nanos_per_value == np.inf:
        return Optimum(bought, float(value.sum(where=bought) + value[last] @ fraction))

    # Limits on the whole choose among what the periods chose: for nested limits, greed is still exact.
    rows = np.append(np.flatnonzero(bought), last)
    shares = np.append(np.ones(len(rows) - len(last)), fraction)
    value, price = value[rows] * shares, (price[rows] * shares).astype(np.int64)
    whole = int(price.sum()) if total is None else total
    kept = np.zeros(len(rows), np.bool_)
    cap = market.max_nanos_per_value
    last, fraction = _fill_periods(value, price, np.array([0, len(rows)]), whole, whole, cap, kept)
    bought[rows[~kept & (shares == 1)]] = False
    return Optimum(bought, float(value.sum(where=kept) + value[last] @ fraction))


@kernel
def _fill_periods(
    value: Floats, price: Integers, edges: Integers, budget: int, dearest: int, cap: float, bought: Flags
) -> tuple[Integers, Floats]:
    """Mark what each period buys whole, and return the auction that it buys in part, and that part."""
    last, fraction = np.zeros(len(edges) - 1, np.int64), np.zeros(len(edges) - 1)
    for period in range(len(last)):
        start, stop = edges[period], edges[period + 1]
        last[period], fraction[period] = _fill(value, price, start, stop, budget, dearest, cap, bought)
    return last[fraction > 0], fraction[fraction > 0]


@kernel
def _fill(
    value: Floats, price: Integers, start: int, stop: int, left: int, dearest: int, cap: float, bought: Flags
) -> tuple[int, float]:
    """The fractional knapsack in linear time: each round settles the auctions on one side of a pivot."""
    rows, count = np.empty(stop - start, np.int64), 0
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
