"""Bidding by dynamic programming over auctions left and money left.

RLB is from Cai et al. (2017), "Real-time bidding by reinforcement learning in display advertising", and
SS-MDP is that paper's baseline, after Amin et al. (2012).
"""

import math
from dataclasses import dataclass
from typing import final

import numpy as np

from bidwright.arrays import Floats
from bidwright.bidding.bidder import Auction, Bidder, BidRule, Progress
from bidwright.bidding.strategy import Briefing, Strategy, Training
from bidwright.compiled import kernel

_PRICE_LEVELS = 300
_EXACT_CELLS = 40_000_000
"""The largest table that is solved for a whole period: 320 MB."""
_SCALED_CELLS = 8_000_000
_SCALED_HEADROOM = 3
"""A scaled table covers this many times the expected money per auction."""
_BLOCK = 256

# The parameters are these numbers, followed by the table row after row.
_MEAN_VALUE, _CPM_PER_LEVEL, _TOP_LEVEL, _PERIOD, _ROWS, _COLUMNS, _HEADER = range(7)


@final
@dataclass(frozen=True)
class Rlb(Strategy):
    """Bids the largest d with p + V(t - 1, b - d) - V(t - 1, b) ≥ 0, for t auctions and b money left.

    With `per_request`, V takes account of how values differ and of a price model's forecast for each,
    in place of one mean value and one histogram; and first-price bids are shaded.
    """

    paces_itself = True

    per_request: bool = False

    @property
    def needs_training(self) -> bool:
        return True

    def start(self, briefing: Briefing) -> Bidder:
        return _bidder(_rlb_bid, briefing, bool(self.per_request))


@final
@dataclass(frozen=True)
class SsMdp(Strategy):
    """RLB with every auction taken to have the mean value."""

    paces_itself = True

    @property
    def needs_training(self) -> bool:
        return True

    def start(self, briefing: Briefing) -> Bidder:
        return _bidder(_ss_mdp_bid, briefing, per_request=False)


def _bidder(rule: BidRule, briefing: Briefing, per_request: bool) -> Bidder:
    training = briefing.training
    cpm_per_level, chances = _price_distribution(training)
    top_level = len(chances) - 1
    auctions = math.ceil(training.auctions_per_period)
    # Money beyond the top price of every auction is never needed.
    money = min(1000 * briefing.budget / cpm_per_level, auctions * top_level)
    rows, columns = auctions, math.ceil(money) + 1
    if briefing.auctions is None or rows * columns > _EXACT_CELLS:
        per_auction = _SCALED_HEADROOM * money / auctions
        rows = min(auctions, 10_000, math.ceil(math.sqrt(_SCALED_CELLS / per_auction)))
        columns = math.ceil(rows * per_auction) + top_level + 1
    params = np.zeros(_HEADER + rows * columns)
    params[:_HEADER] = training.mean_value, cpm_per_level, top_level, briefing.auctions or 0, rows, columns
    values, chances = np.array([training.mean_value]), chances[None]
    if per_request:
        values, win_chances = training.forecasts(np.arange(top_level + 1, dtype=np.float64) * cpm_per_level)
        chances = np.diff(win_chances, prepend=0) / len(values)
    _solve(params[_HEADER:].reshape(rows, columns), chances, values)
    return Bidder(rule, params, settings={"per_request": 1} if per_request else {}, shades=per_request)


def _price_distribution(training: Training) -> tuple[float, Floats]:
    """The CPM between two price levels, and each level's add-one smoothed probability: m in the paper."""
    prices, counts = training.prices, training.price_counts
    if prices[-1] <= _PRICE_LEVELS and np.array_equal(prices, np.rint(prices)):
        cpm_per_level, top_level = 1.0, int(prices[-1])
    else:  # A few freak prices must not squeeze all others into the first levels.
        usual = np.quantile(prices[prices > 0], 0.999, weights=counts[prices > 0], method="inverted_cdf")
        cpm_per_level, top_level = float(usual) / _PRICE_LEVELS, _PRICE_LEVELS
    levels = np.minimum(np.ceil(prices / cpm_per_level - 1e-9), top_level + 1).astype(np.int64)
    histogram = np.bincount(levels, counts, top_level + 1)[: top_level + 1]
    return cpm_per_level, (histogram + 1) / (training.auctions + top_level + 1)


@kernel
def _solve(table: Floats, chances: Floats, values: Floats) -> None:
    """V(t, b) = V(t - 1, b) + Σ_c Σ_d m(c, d) max(0, p_c + V(t - 1, b - d) - V(t - 1, b)), from V(0, b) = 0.

    The paper has one class c of auctions, whose value is p̄.
    """
    rows, columns = table.shape
    for t in range(1, rows):
        for b in range(columns):
            table[t, b] = table[t - 1, b]
        for start in range(0, columns, _BLOCK):
            for group in range(len(values)):
                _add_gains(
                    table[t - 1], table[t], start, min(start + _BLOCK, columns), chances[group], values[group]
                )


@kernel
def _add_gains(before: Floats, now: Floats, start: int, stop: int, chances: Floats, value: float) -> None:
    """For a block of b at once, so that the sum vectorises. V rises with b, so once a price is worth paying
    nowhere in the block, neither is any higher price.
    """
    for price in range(min(len(chances), stop)):
        first = max(start, price, 1)  # With no money there is no bid, so V(t, 0) = 0.
        kept, paid, out = before[first:stop], before[first - price : stop - price], now[first:stop]
        chance = chances[price]
        worth_paying = False
        for b in range(len(out)):
            gain = value + paid[b] - kept[b]
            out[b] += chance * max(gain, 0.0)
            worth_paying |= gain > 0
        if not worth_paying:
            return


@kernel
def _rlb_bid(auction: Auction, progress: Progress, params: Floats) -> float:
    return _break_even(auction.value, progress, params)


@kernel
def _ss_mdp_bid(auction: Auction, progress: Progress, params: Floats) -> float:
    return _break_even(params[_MEAN_VALUE], progress, params)


@kernel
def _break_even(value: float, progress: Progress, params: Floats) -> float:
    """The highest price at which an impression of this value makes up for the money that it takes."""
    rows, columns = int(params[_ROWS]), int(params[_COLUMNS])
    top_level = int(params[_TOP_LEVEL])
    # As in the paper's protocol, an episode counts down from its full length even if the log ends first.
    auctions = params[_PERIOD] - progress.auctions_seen if params[_PERIOD] else progress.auctions_left
    money = 1000 * progress.budget_left / params[_CPM_PER_LEVEL] + 1e-6
    if auctions > rows:  # Beyond the table, look up the state with as much money per auction.
        money = max(money * rows / auctions, min(money, top_level))
        auctions = rows
    money = int(min(money, columns - 1))
    here = _HEADER + (int(auctions) - 1) * columns + money
    low, high = 0, min(money, top_level)
    while low < high:
        middle = (low + high + 1) // 2
        if value + params[here - middle] - params[here] >= 0:
            low = middle
        else:
            high = middle - 1
    return low * float(params[_CPM_PER_LEVEL])
