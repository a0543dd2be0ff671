"""Pacing by a PID controller on the gap between planned and actual spend."""

from dataclasses import dataclass
from typing import final

from bidwright.arguments import require_positive
from bidwright.arrays import Floats
from bidwright.bidding.bidder import Bidder, Feedback, Progress
from bidwright.bidding.pacer import GAIN, auctions_behind, move_multiplier, pacer, period_length
from bidwright.bidding.strategy import Briefing, Strategy
from bidwright.compiled import kernel

_GAP, _SLOPE = 2, 3
_INTEGRAL_TIME, _DERIVATIVE_TIME = 0.25, 0.02
"""As shares of the period."""


@final
@dataclass(frozen=True)
class Pid(Strategy):
    """log k = log k0 + `gain` (e + ∫e / Ti + Td e'), where e is the share of the budget by which spend is
    behind a plan that follows traffic, and time is the share of the period's auctions.
    """

    paces_itself = True

    gain: float | None = None
    k: float | None = None

    def __post_init__(self) -> None:
        require_positive(gain=self.gain, k=self.k)

    def start(self, briefing: Briefing) -> Bidder:
        return pacer(briefing, _correct, self.k, "gain", self.gain, (1.0, 3.0, 10.0, 30.0, 100.0))


@kernel
def _correct(feedback: Feedback, progress: Progress, params: Floats) -> None:
    """In velocity form, so that k carries over from one period to the next."""
    auctions_behind(feedback, progress, params)
    if progress.budget == 0:
        return
    length, auctions = period_length(progress), len(feedback.paid)
    if progress.auctions_seen < auctions:
        params[_GAP] = params[_SLOPE] = 0
    gap = (progress.auctions_seen + 1) / length - (1 - progress.budget_left / progress.budget)
    elapsed, change = auctions / length, gap - params[_GAP]
    # The derivative is smoothed over its own time, since a tick's spend is mostly noise.
    slope = (params[_SLOPE] * _DERIVATIVE_TIME + change) / (_DERIVATIVE_TIME + elapsed)
    move = change + gap * elapsed / _INTEGRAL_TIME + _DERIVATIVE_TIME * (slope - params[_SLOPE])
    params[_GAP], params[_SLOPE] = gap, slope
    move_multiplier(params, params[GAIN] * move)
