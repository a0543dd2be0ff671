"""Dual pacing: Balseiro and Gur (2019), "Learning in repeated auctions with budgets"."""

import math
from dataclasses import dataclass
from typing import final

import numpy as np

from bidwright.bidding.bidder import Bidder, Feedback, Floats, Progress, Tick
from bidwright.bidding.linear import best_multiplier, linear_bid
from bidwright.bidding.strategy import Briefing, Strategy, require_positive
from bidwright.compiled import kernel

STEPS = (0.03, 0.1, 0.3, 1.0, 3.0)
"""The step sizes that tuning chooses from."""
_UNTUNED_STEP = 0.3
_TICK = Tick(auctions=20)
_LARGEST_MOVE = math.log(2)
_LARGEST_MULTIPLIER = 1e18


@final
@dataclass(frozen=True)
class Dual(Strategy):
    """Bids k p, and moves log k by `step` / sqrt(auctions in the period) for each auction's worth of budget
    that it is behind with. With training data, `step` and the first `k` are tuned unless given.
    """

    step: float | None = None
    k: float | None = None

    def __post_init__(self) -> None:
        require_positive(step=self.step, k=self.k)

    def start(self, briefing: Briefing) -> Bidder:
        if briefing.past is None:
            return _bidder(self.k, self.step or _UNTUNED_STEP)
        training = briefing.past
        k = self.k or best_multiplier(training)
        return _bidder(k, self.step or max(STEPS, key=lambda step: training.rehearse(_bidder(k, step))))


def _bidder(k: float | None, step: float) -> Bidder:
    settings = {"step": step, "k": k} if k else {"step": step}
    return Bidder(linear_bid, np.array([k or 0, step], np.float64), _descend, _TICK, settings)


@kernel
def _descend(feedback: Feedback, progress: Progress, params: Floats) -> None:
    k, step = params[0], params[1]
    spent = feedback.paid.sum()
    auctions = len(feedback.paid)
    # The money and the auctions that were left as the tick began give its target, in summed CPM.
    target = (1000 * progress.budget_left + spent) / (progress.auctions_left + auctions - 1)
    if target == 0:
        return
    if k == 0:  # No first multiplier was given: start where even winning everything would keep to the target.
        mean_value = feedback.auctions.value.mean()
        params[0] = target / mean_value if mean_value > 0 else 0
        return
    move = step * (auctions - spent / target) / math.sqrt(progress.auctions_seen + progress.auctions_left)
    params[0] = min(k * math.exp(min(max(move, -_LARGEST_MOVE), _LARGEST_MOVE)), _LARGEST_MULTIPLIER)
