"""What a policy sees and what its action does: the same code in training, Gymnasium and replay.

Every feature is a count or a ratio of like quantities, so none depends on the currency or the scale of
values. Money is in summed CPM.
"""

import math
from typing import Any

import numpy as np

from bidwright.arrays import Floats
from bidwright.bidding.bidder import Feedback, Progress
from bidwright.bidding.pacer import K, move_multiplier, period_length
from bidwright.compiled import kernel

STEP_ENDS = np.cumsum([2, 2, 4, 4, 8, 12, *[16] * 28, 10, 8, 5, 4, 3, 2]) / 512
"""As shares of a period's auctions. The short steps mend a poor first multiplier, and land the budget."""
STEPS = len(STEP_ENDS)

FEATURES = (
    *("time", "log_time_left", "budget_left", "budget_against_time", "wins_affordable", "experience"),
    *("step_spend_rate", "step_wins", "step_win_rate"),
    *("recent_spend_rate", "recent_wins", "recent_win_rate", "multiplier_against_recent"),
    *("long_spend_rate", "long_wins", "long_win_rate", "multiplier_against_long"),
    *("ctr", "cpc"),
)
LARGEST_FEATURE = 4.0

_TALLY = np.dtype(
    [
        ("auctions", "f8"),
        ("log_multiplier", "f8"),  # summed over those auctions, as are the next two
        ("pctr", "f8"),
        ("value", "f8"),
        ("losses", "f8"),
        ("wins", "f8"),  # that cost something, since a free one says nothing of what money buys
        ("paid", "f8"),  # summed over those wins, as are the next two
        ("pctr_bought", "f8"),
        ("value_bought", "f8"),
    ]
)
_TALLY_SIZE = _TALLY.itemsize // 8
_STEP, _RECENT, _LONG = range(3)
_LIFETIMES = (0.0, 1 / 8, 1.5)
"""Of each tally, in periods."""
_MANY_BIDS = 30
_MONEY, _TALLIES = K + 1, K + 2
MEMORY_SIZE = _TALLIES + len(_LIFETIMES) * _TALLY_SIZE
"""A memory is the multiplier, the money at the step's start, and the tallies. All but K start at 0."""


@kernel
def record(feedback: Feedback, progress: Progress, memory: Floats) -> None:
    """Add a tick to the current step."""
    step, pctr, value = _tallies(memory)[_STEP], feedback.auctions.pctr, feedback.auctions.value
    step.auctions += len(value)
    step.log_multiplier += len(value) * math.log(memory[K])
    step.pctr += pctr.sum()
    step.value += value.sum()
    for i, paid in enumerate(feedback.paid):
        won = paid > 0
        step.losses += not feedback.won[i] and value[i] > 0
        step.wins += won
        step.paid += paid
        step.pctr_bought += won * pctr[i]
        step.value_bought += won * value[i]


@kernel
def observe(progress: Progress, memory: Floats) -> Floats:
    """End the current step, and return `FEATURES`. `progress` is that of the step's last auction."""
    tallies, period = _tallies(memory), period_length(progress)
    _remember(memory, tallies[_STEP].auctions / period)
    long, money = tallies[_LONG], 1000 * progress.budget_left
    to_come = max(progress.auctions_left - 1, 0.5)
    time_left, budget_left = to_come / period, progress.budget_left / progress.budget
    price = _usual_price(memory)

    seen = [
        1 - 2 * time_left,
        math.log(time_left) / 2,
        2 * budget_left - 1,
        2 * math.log(budget_left / time_left),
        math.log1p(money / price) / 3 - 1,
        math.log1p(8 * long.auctions / period) - 1,
    ]
    for span, tally in enumerate(tallies):
        # One win's price on both sides pulls the ratio to 1 while the evidence is thin.
        seen.append(2 * math.log((tally.paid + price) / (tally.auctions * money / to_come + price)))
        seen.append(math.log1p(tally.wins) / 3 - 1)
        seen.append(math.log((tally.wins + 0.5) / (tally.auctions + 1)) / 2 + 1)
        if span != _STEP:
            seen.append(3 * (math.log(memory[K]) - tally.log_multiplier / tally.auctions))
    seen.append(math.log(long.pctr_bought / long.wins * long.auctions / long.pctr))
    seen.append(math.log(long.paid / long.value_bought / _usual_multiplier(memory)) + 0.5)

    memory[_MONEY] = money
    memory[_TALLIES : _TALLIES + _TALLY_SIZE] = 0
    # A ratio of nothing to nothing, as before the first win, reads 0.
    return np.array([0.0 if math.isnan(x) else min(max(x, -LARGEST_FEATURE), LARGEST_FEATURE) for x in seen])


@kernel
def act(action: float, memory: Floats) -> None:
    """An action of 1 doubles the multiplier and -1 halves it; none does more."""
    recent = _tallies(memory)[_RECENT]
    wins_everything = recent.losses < 0.001 * recent.auctions
    # Where a move would change nothing, the multiplier would run away and take many steps to come back.
    if memory[_MONEY] > 0 and not (wins_everything and action > 0):
        move_multiplier(memory, math.log(2) * action)


@kernel
def is_shut_out(progress: Progress, memory: Floats) -> bool:
    """Whether nothing has been paid for yet, in auctions whose share of the money would cover many bids."""
    long = _tallies(memory)[_LONG]
    unspent = long.auctions * memory[_MONEY] / progress.auctions_left
    return bool(long.paid == 0 and unspent > _MANY_BIDS * _usual_price(memory))


@kernel
def hold_under_cap(cpm_per_value: float, memory: Floats) -> None:
    """Lower the multiplier to what should pay this on average, taking costs to grow in proportion to it."""
    long = _tallies(memory)[_LONG]
    if long.paid > 0:
        memory[K] = min(memory[K], _usual_multiplier(memory) * cpm_per_value * long.value_bought / long.paid)


@kernel
def close_period(memory: Floats) -> None:
    """The last multiplier of a period suits only its last money, so the next starts from the usual one."""
    memory[K] = _usual_multiplier(memory)


@kernel
def _remember(memory: Floats, periods: float) -> None:
    """A step that began without the price of a win says nothing about the market, and is left out."""
    informative = memory[_MONEY] > (_usual_price(memory) if _tallies(memory)[_LONG].paid > 0 else 0)
    sums = memory[_TALLIES:MEMORY_SIZE].reshape(-1, _TALLY_SIZE)
    for span in (_RECENT, _LONG):
        sums[span] = sums[span] * math.exp(-periods / _LIFETIMES[span]) + informative * sums[_STEP]


@kernel
def _usual_price(memory: Floats) -> float:
    """Of a win; until one has been paid for, the mean bid stands in."""
    long = _tallies(memory)[_LONG]
    return float(long.paid / long.wins if long.paid > 0 else memory[K] * long.value / long.auctions)


@kernel
def _usual_multiplier(memory: Floats) -> float:
    long = _tallies(memory)[_LONG]
    return math.exp(long.log_multiplier / long.auctions) if long.auctions > 1e-9 else float(memory[K])


@kernel
def _tallies(memory: Floats) -> Any:
    return memory[_TALLIES:MEMORY_SIZE].view(_TALLY)
