"""What an auction costs on average at each multiplier k, learned from a bidder's own wins and losses.

A bid of k times value wins exactly when price / value ≤ k. So a win shows the ratio price / value, and a
loss shows that no ratio up to k came up. With ratios in narrow bins, the spend that a bin adds is

    (money paid for wins in the bin) / (auctions bid on with a multiplier that reached the bin),

which censoring does not bias, and the curve is the running sum of that. A *position* is a multiplier
measured in bins. Money is in summed CPM.
"""

import math
from typing import Any

import numpy as np

from bidwright.arrays import Floats
from bidwright.compiled import kernel

BINS_PER_DOUBLING = 8
_LOWEST_DOUBLING, _BINS = -28, 80 * BINS_PER_DOUBLING
_MULTIPLIERS = 2.0 ** (_LOWEST_DOUBLING + np.arange(_BINS + 1) / BINS_PER_DOUBLING)
_TOP = _BINS - 1.0

_PRIOR_AUCTIONS = 5.0
_PRIOR_GROWTH = 2 ** (1 / BINS_PER_DOUBLING) - 1
"""Where it has seen little, the curve is taken to grow in proportion to the multiplier."""

SPEND_CURVE = np.dtype(
    [
        ("paid", "f8", _BINS),
        ("reached", "f8", _BINS),
        ("pending", "f8", _BINS + 1),  # bids since the last refresh, by the bin that they ended in
        ("spend", "f8", _BINS + 1),  # the curve, at each bin's lower edge
        ("value", "f8"),  # bought
        ("value_by_bins", "f8"),  # the same, if every win's price / value were its bin's
        ("lowest", "i8"),  # no bin below this one holds a bid or a win
        ("highest", "i8"),  # bids go no further than this edge
        ("recent", "i8"),  # the bin of the last bid, where searches begin
    ]
)
SpendCurve = Any
"""A record of type `SPEND_CURVE`."""


def fill_from_past(curve: SpendCurve, prices: Floats, values: Floats, auctions: int, worth: float) -> None:
    """Start from past auctions with known prices, letting all `auctions` count as `worth` new ones."""
    edges = np.searchsorted(_MULTIPLIERS, prices / values, "right").clip(1, _BINS) - 1
    curve["paid"] = np.bincount(edges, prices, _BINS) * worth / auctions
    curve["lowest"], curve["recent"], curve["highest"] = edges.min(), edges.min(), edges.max() + 1
    curve["reached"][edges.min() : edges.max() + 1] = worth
    curve["spend"][1:] = curve["paid"].cumsum() / worth


@kernel
def position_of(multiplier: float) -> float:
    position = (math.log(multiplier) * (1 / math.log(2)) - _LOWEST_DOUBLING) * BINS_PER_DOUBLING
    return min(max(position, 0.0), _TOP)


@kernel
def open_at(curve: SpendCurve, position: float) -> None:
    """Start an empty curve, whose first bids will be made near this position."""
    curve.lowest = curve.recent = int(position)
    curve.highest = int(position) + 1


@kernel
def multiplier_for(curve: SpendCurve, spend: float) -> float:
    """The multiplier that spends this much per auction, or the highest that the curve reaches."""
    edge = curve.recent
    while edge < curve.highest and curve.spend[edge + 1] <= spend:
        edge += 1
    if edge >= curve.highest:
        return float(_MULTIPLIERS[curve.highest])
    while curve.spend[edge] > spend:
        edge -= 1
    within = (spend - curve.spend[edge]) / (curve.spend[edge + 1] - curve.spend[edge])
    return float(_MULTIPLIERS[edge] * (1 + within * _PRIOR_GROWTH))


@kernel
def multiplier_within(curve: SpendCurve, cap: float, spare: float) -> float:
    """The highest multiplier whose spend per auction is at most `cap` times its value, plus `spare`."""
    break_even = cap * curve.value / curve.value_by_bins if curve.value else cap
    for edge in range(curve.lowest, curve.highest):
        excess = (curve.spend[edge + 1] - curve.spend[edge]) * (1 - break_even / _MULTIPLIERS[edge])
        if _MULTIPLIERS[edge] > break_even and excess > spare:
            return float(_MULTIPLIERS[edge] * (1 + _PRIOR_GROWTH * (spare / excess if spare > 0 else 0)))
        spare -= excess
    return math.inf


@kernel
def record_bid(curve: SpendCurve, position: float) -> float:
    """Count a bid, and return what the curve expected it to cost."""
    position = min(position, curve.highest)
    edge = min(int(position), curve.highest - 1)
    within = position - edge
    curve.pending[edge] += 1 - within
    curve.pending[edge + 1] += within
    curve.recent = edge
    curve.lowest = min(curve.lowest, edge)
    return float(curve.spend[edge] + within * (curve.spend[edge + 1] - curve.spend[edge]))


@kernel
def record_win(curve: SpendCurve, position: float, paid: float, value: float) -> None:
    """Count a win that any multiplier from this position up would have had."""
    edge = min(max(int(position), 0), curve.highest - 1)
    curve.paid[edge] += paid
    curve.value += value
    curve.value_by_bins += paid / _MULTIPLIERS[edge]
    curve.lowest = min(curve.lowest, edge)


@kernel
def reach_further(curve: SpendCurve, losing: float, bid: float, target: float) -> None:
    """Let bids go up to twice the multiplier at which a tick was `losing`, with bids of this size.

    That keeps a guess from being trusted far beyond the evidence, and stops bids from rising once they win
    everything. Where the budget pays for a win only now and then, a drought is no evidence: wait until the
    `target` spend per auction would have paid for one.
    """
    if curve.spend[curve.highest] > target or curve.reached[curve.highest - 1] * target > bid:
        curve.highest = max(curve.highest, min(int(losing) + BINS_PER_DOUBLING, _BINS))


@kernel
def refresh(curve: SpendCurve, weight: float, decay: float) -> None:
    """Redraw the curve, counting each new bid as `weight` auctions and all evidence `decay` times."""
    above = 0.0
    for edge in range(curve.highest - 1, curve.lowest - 1, -1):
        above += curve.pending[edge + 1]
        curve.pending[edge + 1] = 0
        curve.reached[edge] = (curve.reached[edge] + weight * above) * decay
        curve.paid[edge] *= decay
    curve.pending[curve.lowest] = 0
    curve.value *= decay
    curve.value_by_bins *= decay
    total = 0.0
    for edge in range(curve.lowest, curve.highest):
        share = 1 / (curve.reached[edge] + _PRIOR_AUCTIONS)
        total = total * (1 + share * _PRIOR_AUCTIONS * _PRIOR_GROWTH) + share * curve.paid[edge]
        curve.spend[edge + 1] = total
