"""Win rates at each bid, learned from nothing but a bidder's own wins and losses.

Bids are rungs of a ladder of round numbers, because rivals' prices gather on those, or else the floor
itself. Auctions are grouped by floor, and within that by value. A rung's rate leans on its neighbours' until
it has bids of its own, and some auctions take it at an upper confidence bound, so that rungs get tried.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidwright.arrays import Floats
from bidwright.bidding.bidder import Feedback
from bidwright.compiled import kernel

_DECADE = np.array(
    [10, 11, 12, 13, 14, 15, 16, 18, 20, 22, 25, 28, 30, 35, 40, 45, 50, 55, 60, 65, 70, 75, 80, 90]
)
_LADDER = np.concatenate([np.round(_DECADE * 10.0**power, 6) for power in range(-5, 8)])
_RUNGS = len(_LADDER)
_DEEPEST_CUT = 48
"""In rungs: bids go down to a hundredth of the auction's worth."""
_VALUES_PER_DOUBLING, _VALUE_GROUPS = 2, 32
_POOLED = _VALUE_GROUPS
_EXPLORE_EVERY = 4
_OPTIMISM = 1.2
"""In standard deviations."""
_PRIOR_BIDS, _PRIOR_HALVED_AFTER = 20.0, 3000
"""What the rate that its neighbours suggest counts for at a rung. It counts for less as the group sees more
auctions, because trying a rung then costs little beside what a step in the win rate there would bring."""
_DOUBT = 0.3
"""In wins: keeps a few unlucky bids from ruling out a rung for good."""
_PRIOR_WINS = 3.0
"""What the pooled rates count for in a value group."""
_NEARNESS = 0.6
"""The weight of the next rung's evidence."""
_MEMORY = 5000
"""In a group's bids. Old evidence at a rung that is no longer bid would hide that prices have fallen."""
_BIDS, _WINS, _RATE, _HOPE = range(4)
_SEEN, _FRESH = range(2)


class WinRates(NamedTuple):
    """Indexed by the floor's rung and the value group."""

    tallies: NDArray[np.float32]
    counts: NDArray[np.int64]

    @classmethod
    def blank(cls, needed: bool = True) -> WinRates:
        groups = (_RUNGS * needed, _VALUE_GROUPS + 1)
        return cls(np.zeros((*groups, 4, _RUNGS), np.float32), np.zeros((*groups, 2), np.int64))


@kernel
def best_learned_bid(rates: WinRates, worth: float, value: float, floor: float, number: int) -> float:
    """`number` is the auction's. Results come a tick later, so only some auctions are risked on a hope."""
    lowest, group = _rung(floor), _value_group(value)
    belief = _HOPE if number % _EXPLORE_EVERY == 0 else _RATE
    if rates.counts[lowest, group, _SEEN] == 0:
        group = _POOLED
    highest = _rung(worth)
    best, most = max(_LADDER[_rung(worth / 2)], floor), 0.0
    for rung in range(max(lowest, highest - _DEEPEST_CUT), highest + 1):
        bid = max(_LADDER[rung], floor)
        surplus = (worth - bid) * rates.tallies[lowest, group, belief, rung]
        if surplus > most:
            best, most = bid, surplus
    return best if best <= worth else 0.0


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
            if counts[lowest, group, _FRESH] >= min(2 + counts[lowest, group, _SEEN] // 16, 256):
                _refresh(rates, lowest, group)


@kernel
def _refresh(rates: WinRates, lowest: int, group: int) -> None:
    """Near each rung, scale a base curve to the wins there: the pooled rates, or for those the bid itself."""
    tally, count = rates.tallies[lowest, group], rates.counts[lowest, group]
    decay = math.exp(-count[_FRESH] / _MEMORY)
    count[_SEEN] += count[_FRESH]
    count[_FRESH] = 0
    base, wins, expected = np.zeros(_RUNGS), np.zeros(_RUNGS), np.zeros(_RUNGS)
    for rung in range(lowest, _RUNGS):
        tally[_BIDS, rung] *= decay
        tally[_WINS, rung] *= decay
        base[rung] = _LADDER[rung] if group == _POOLED else rates.tallies[lowest, _POOLED, _RATE, rung]
        wins[rung], expected[rung] = tally[_WINS, rung], tally[_BIDS, rung] * base[rung]
    prior_wins = prior_expected = _PRIOR_WINS
    if group == _POOLED:
        prior_wins, prior_expected = (wins.sum() + 0.5) / (wins.sum() + 1), expected.sum() / (wins.sum() + 1)
    wins, expected = _spread(wins), _spread(expected)

    prior_bids = max(_PRIOR_BIDS / (1 + count[_SEEN] / _PRIOR_HALVED_AFTER), 1.0)
    rate, bids = np.zeros(_RUNGS), np.zeros(_RUNGS)
    for rung in range(lowest, _RUNGS):
        suggested = min(base[rung] * (wins[rung] + prior_wins) / (expected[rung] + prior_expected), 1.0)
        bids[rung] = tally[_BIDS, rung] + prior_bids
        rate[rung] = (tally[_WINS, rung] + prior_bids * suggested) / bids[rung]
    _make_rising(rate[lowest:], bids[lowest:])

    hope = 1.0
    for rung in range(_RUNGS - 1, lowest - 1, -1):
        deviation = math.sqrt(max(rate[rung] * (1 - rate[rung]), 0.0) / bids[rung])
        hope = min(hope, rate[rung] + _OPTIMISM * deviation + _DOUBT / bids[rung])
        tally[_RATE, rung], tally[_HOPE, rung] = rate[rung], hope


@kernel
def _make_rising(rates: Floats, weights: Floats) -> None:
    """Isotonic regression, in place, by pooling adjacent violators: a higher bid cannot win less often."""
    starts, totals, means = np.zeros(len(rates) + 1, np.int64), np.zeros(len(rates)), np.zeros(len(rates))
    pools = 0
    for rung in range(len(rates)):
        total, mean = weights[rung], rates[rung]
        while pools and means[pools - 1] > mean:
            pools -= 1
            mean = (mean * total + means[pools] * totals[pools]) / (total + totals[pools])
            total += totals[pools]
        totals[pools], means[pools], starts[pools + 1] = total, mean, rung + 1
        pools += 1
    for pool in range(pools):
        for rung in range(starts[pool], starts[pool + 1]):
            rates[rung] = means[pool]


@kernel
def _spread(amounts: Floats) -> Floats:
    """Each rung's amount plus its neighbours', weighted by nearness."""
    spread = amounts.copy()
    below = above = 0.0
    for up in range(len(amounts)):
        down = len(amounts) - 1 - up
        spread[up] += below
        spread[down] += above
        below, above = _NEARNESS * (below + amounts[up]), _NEARNESS * (above + amounts[down])
    return spread


@kernel
def _rung(cpm: float) -> int:
    """The highest rung that is not above this CPM."""
    return max(int(np.searchsorted(_LADDER, cpm, "right")) - 1, 0)


@kernel
def _value_group(value: float) -> int:
    """Groups wrap around, so that they suit any scale of value."""
    return math.floor(math.log2(max(value, 1e-300)) * _VALUES_PER_DOUBLING) % _VALUE_GROUPS
