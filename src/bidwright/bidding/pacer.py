"""What the feedback controllers share: they bid k p, and move k to keep spend on its target."""

import math
from collections.abc import Sequence

import numpy as np

from bidwright.arrays import Floats
from bidwright.bidding.bidder import Bidder, Controller, Feedback, Progress, Tick
from bidwright.bidding.linear import best_multiplier, linear_bid
from bidwright.bidding.strategy import Briefing
from bidwright.compiled import kernel

K, GAIN = 0, 1
"""Where the multiplier and the controller's one setting are among the parameters. Its state follows them."""
_STATE = 3
_TICK = Tick(auctions=20)
_LARGEST_MOVE = math.log(2)
_SMALLEST_MULTIPLIER, _LARGEST_MULTIPLIER = 1e-18, 1e18


def pacer(
    briefing: Briefing,
    controller: Controller,
    k: float | None,
    name: str,
    gain: float | None,
    gains: Sequence[float],
) -> Bidder:
    """Tunes `k` and `gain` unless they are given. With no training data, it takes the middle of `gains`."""
    past = briefing.past
    first_k = k or (best_multiplier(past) if past else 0.0)

    def bidder(gain: float) -> Bidder:
        settings = {name: gain, "k": first_k} if first_k else {name: gain}
        return Bidder(
            linear_bid, np.array([first_k, gain, *[0] * _STATE], np.float64), controller, _TICK, settings
        )

    if gain is None and past is not None:
        gain = max(gains, key=lambda gain: past.rehearse(bidder(gain)))
    return bidder(gain or gains[len(gains) // 2])


@kernel
def auctions_behind(feedback: Feedback, progress: Progress, params: Floats) -> float:
    """By how many auctions' worth of the money left the tick spent too little.

    With no multiplier yet, it sets one at which even winning everything would keep to the target.
    """
    spent, auctions = feedback.paid.sum(), len(feedback.paid)
    target = (1000 * progress.budget_left + spent) / (progress.auctions_left + auctions - 1)
    if target == 0:
        return 0.0
    if params[K] == 0:
        if is_first_auction(feedback):
            return 0.0
        mean_value = feedback.auctions.value.mean()
        params[K] = target / mean_value if mean_value > 0 else 0
        return 0.0
    return float(auctions - spent / target)


@kernel
def is_first_auction(feedback: Feedback) -> bool:
    """Whether it is all that has been seen. One auction shows no rate, so the forecast may be far out."""
    return feedback.first + len(feedback.paid) == 1


@kernel
def move_multiplier(params: Floats, log_change: float) -> None:
    if params[K] > 0:
        moved = params[K] * math.exp(min(max(log_change, -_LARGEST_MOVE), _LARGEST_MOVE))
        params[K] = min(max(moved, _SMALLEST_MULTIPLIER), _LARGEST_MULTIPLIER)


@kernel
def period_length(progress: Progress) -> float:
    return progress.auctions_seen + progress.auctions_left
