"""Dual pacing: Balseiro and Gur (2019), "Learning in repeated auctions with budgets"."""

import math
from dataclasses import dataclass
from typing import final

from bidwright.arguments import require_positive
from bidwright.arrays import Floats
from bidwright.bidding.bidder import Bidder, Feedback, Progress
from bidwright.bidding.pacer import GAIN, auctions_behind, move_multiplier, pacer, period_length
from bidwright.bidding.strategy import Briefing, Strategy
from bidwright.compiled import kernel


@final
@dataclass(frozen=True)
class Dual(Strategy):
    """Moves log k by `step` / sqrt(auctions in the period) for each auction's worth of money not spent."""

    paces_itself = True

    step: float | None = None
    k: float | None = None

    def __post_init__(self) -> None:
        require_positive(step=self.step, k=self.k)

    def start(self, briefing: Briefing) -> Bidder:
        return pacer(briefing, _descend, self.k, "step", self.step, (0.03, 0.1, 0.3, 1.0, 3.0))


@kernel
def _descend(feedback: Feedback, progress: Progress, params: Floats) -> None:
    behind = auctions_behind(feedback, progress, params)
    move_multiplier(params, params[GAIN] * behind / math.sqrt(period_length(progress)))
