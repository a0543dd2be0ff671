"""Win rates at each bid, learned from nothing but a bidder's own wins and losses.

Bids are rungs of a ladder of round numbers, because rivals' prices gather on those, or else the floor
itself. Auctions are grouped by floor, and within that by value. Each rate is an upper confidence bound, so
that untried rungs get tried; a rung cannot win more often than a higher one, which settles most of them early.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidwright.bidding.bidder import Feedback
from bidwright.compiled import kernel

_DECADE = np.array(
    [10, 11, 12, 13, 14, 15, 16, 18, 20, 22, 25, 28, 30, 35, 40, 45, 50, 55, 60, 65, 70, 75, 80, 90]
)
_LADDER = np.concatenate([np.round(_DECADE * 10.0**power, 6) for power in range(-5, 8)])
_RUNGS = len(_LADDER)
_DEEPEST_CUT = 36
"""In rungs: bids go down to a thirtieth of the auction's worth."""
_VALUES_PER_DOUBLING, _VALUE_GROUPS = 2, 32
_POOLED = _VALUE_GROUPS
_OPTIMISM = 0.5
"""In standard deviations."""
_PRIOR_BIDS = 30.0
"""What a floor's pooled rate counts for in each of its value groups."""
_MEMORY = 20_000
"""In a group's bids."""
_BIDS, _WINS, _LOSS_RATE = range(3)
_SEEN, _FRESH = range(2)


class WinRates(NamedTuple):
    """Indexed by the floor's rung and the value group. Zeros mean that every bid is hoped to win."""

    tallies: NDArray[np.float32]
    counts: NDArray[np.int64]

    @classmethod
    def blank(cls, needed: bool = True) -> "WinRates":
        groups = (_RUNGS * needed, _VALUE_GROUPS + 1)
        return cls(np.zeros((*groups, 3, _RUNGS), np.float32), np.zeros((*groups, 2), np.int64))


@kernel
def best_learned_bid(rates: WinRates, worth: float, value: float, floor: float) -> float:
    lowest, group = _rung(floor), _value_group(value)
    if rates.counts[lowest, group, _SEEN] == 0:
        group = _POOLED
    highest = _rung(worth)
    best, most = 0.0, 0.0
    for rung in range(max(lowest, highest - _DEEPEST_CUT), highest + 1):
        bid = max(_LADDER[rung], floor)
        surplus = (worth - bid) * (1 - rates.tallies[lowest, group, _LOSS_RATE, rung])
        if surplus > most:
            best, most = bid, surplus
    return best if most > 0 else min(worth, max(_LADDER[highest], floor))


@kernel
def learn_win_rates(rates: WinRates, feedback: Feedback) -> None:
    value, floor, first_price = (
        feedback.auctions.value,
        feedback.auctions.floor,
        feedback.auctions.first_price,
    )
    tallies, counts = rates
    for i in range(len(value)):
        if not first_price[i] or feedback.bid[i] <= 0 or feedback.bid[i] < floor[i]:
            continue
        lowest, rung = _rung(floor[i]), _rung(feedback.bid[i])
        for group in (_POOLED, _value_group(value[i])):
            tallies[lowest, group, _BIDS, rung] += 1
            tallies[lowest, group, _WINS, rung] += feedback.won[i]
            counts[lowest, group, _FRESH] += 1
            if counts[lowest, group, _FRESH] >= min(4 + counts[lowest, group, _SEEN] // 8, 256):
                _refresh(rates, lowest, group)


@kernel
def _refresh(rates: WinRates, lowest: int, group: int) -> None:
    tally, count = rates.tallies[lowest, group], rates.counts[lowest, group]
    decay = math.exp(-count[_FRESH] / _MEMORY)
    count[_SEEN] += count[_FRESH]
    count[_FRESH] = 0
    prior_bids = 1.0 if group == _POOLED else _PRIOR_BIDS
    bound = 1.0
    for rung in range(_RUNGS - 1, lowest - 1, -1):
        hoped = 1.0 if group == _POOLED else 1.0 - rates.tallies[lowest, _POOLED, _LOSS_RATE, rung]
        if tally[_BIDS, rung] > 0:
            tally[_BIDS, rung] *= decay
            tally[_WINS, rung] *= decay
            bids = tally[_BIDS, rung] + prior_bids
            rate = (tally[_WINS, rung] + prior_bids * min(hoped, bound)) / bids
            hoped = rate + _OPTIMISM * math.sqrt(max(rate * (1 - rate), 0.0) / bids)
        bound = min(bound, hoped)
        tally[_LOSS_RATE, rung] = 1 - bound


@kernel
def _rung(cpm: float) -> int:
    """The highest rung that is not above this CPM."""
    return max(int(np.searchsorted(_LADDER, cpm, "right")) - 1, 0)


@kernel
def _value_group(value: float) -> int:
    """Groups wrap around, so that they suit any scale of value."""
    return math.floor(math.log2(max(value, 1e-300)) * _VALUES_PER_DOUBLING) % _VALUE_GROUPS
