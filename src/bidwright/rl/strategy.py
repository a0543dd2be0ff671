"""`rl` and `hybrid`: bid k times value, and let a learned policy move k."""

import math
from dataclasses import dataclass
from os import PathLike
from typing import final

import numpy as np

from bidwright.arrays import Floats
from bidwright.bidding.bidder import BatchBidder, Bidder, Feedback, Progress, Tick
from bidwright.bidding.linear import best_multiplier, linear_bid
from bidwright.bidding.pacer import K, auctions_behind, period_length
from bidwright.bidding.slotted import Slotted
from bidwright.bidding.strategy import Briefing, Strategy
from bidwright.compiled import kernel
from bidwright.rl.course import ITERATIONS, Course
from bidwright.rl.observation import (
    MEMORY_SIZE,
    STEP_ENDS,
    act,
    close_period,
    hold_under_cap,
    is_shut_out,
    observe,
    record,
)
from bidwright.rl.policy import Policy, forward

_STEP, _SEEN, _BUDGET, _CAP, _WEIGHTS = range(MEMORY_SIZE, MEMORY_SIZE + 5)
"""After the policy's memory come where the last tick stood, the cost cap, and the network's weights."""
_LONGEST_TICK = 16
_LAST_AUCTIONS = 5
"""A forecast cannot tell which auction is a period's last, so the period is closed with this many to go."""
_CAP_MARGIN = 0.97
"""The market cuts any bid that could break a cost cap, so a bidder right at the cap loses its dear wins."""

_forward = kernel(forward)


@dataclass(frozen=True)
class _WithPolicy(Strategy):
    paces_itself = True

    policy: Policy | str | PathLike[str] | None = None
    iterations: int = ITERATIONS
    seed: int | None = None
    """Of training. None takes the briefing's."""

    def __post_init__(self) -> None:
        # Refuses bad settings before any log is read.
        Course(self.iterations, 0 if self.seed is None else self.seed)
        if not isinstance(self.policy, Policy | None):
            object.__setattr__(self, "policy", Policy.load(str(self.policy)))


@final
@dataclass(frozen=True)
class Rl(_WithPolicy):
    """Uses the `policy` given or saved in that folder, or else trains one on the training data."""

    @property
    def needs_training(self) -> bool:
        return self.policy is None

    def start(self, briefing: Briefing) -> Bidder:
        policy = self.policy
        if not isinstance(policy, Policy):
            from bidwright.rl.training import learn_once

            seed = briefing.seed if self.seed is None else self.seed
            policy = learn_once(briefing.training.rows(), Course(self.iterations, seed))
        params = np.concatenate([np.zeros(_WEIGHTS), policy.weights])
        params[K] = k = best_multiplier(briefing.past) if briefing.past else 0.0
        params[_CAP] = 1000 * briefing.cost_cap
        tick = Tick(min(math.ceil((briefing.auctions or 2**62) * STEP_ENDS[0]), _LONGEST_TICK))
        return Bidder(linear_bid, params, _control, tick, {"k": k} if k else {}, shades=True)


@final
@dataclass(frozen=True)
class Hybrid(_WithPolicy):
    """OAA gives each hour a budget, and the policy spends it."""

    @property
    def needs_training(self) -> bool:
        return True

    def start(self, briefing: Briefing) -> Bidder | BatchBidder:
        return Slotted("oaa", Rl(self.policy, self.iterations, self.seed)).start(briefing)


@kernel
def _control(feedback: Feedback, progress: Progress, params: Floats) -> None:
    if not feedback.auctions.value.any():  # No multiplier would have bought any of these.
        return
    if params[K] == 0:
        auctions_behind(feedback, progress, params)  # Sets a first multiplier.
        return
    record(feedback, progress, params)
    step = np.searchsorted(STEP_ENDS, (progress.auctions_seen + 1) / period_length(progress), "right")
    is_new_period = progress.auctions_seen <= params[_SEEN] or progress.budget != params[_BUDGET]
    if is_new_period or step > params[_STEP]:
        action = _forward(params[_WEIGHTS:], observe(progress, params))[0]
        # A first multiplier can be further below the market than any in training was.
        act(1.0 if is_shut_out(progress, params) else action, params)
        hold_under_cap(_CAP_MARGIN * params[_CAP], params)
    params[_STEP], params[_SEEN], params[_BUDGET] = step, progress.auctions_seen, progress.budget
    if progress.auctions_left < min(_LAST_AUCTIONS, 1 + progress.auctions_seen / 8):
        close_period(params)
