"""Drift-plus-penalty pacing, after Neely's Lyapunov optimisation.

A virtual queue follows overspend, Q ← max(0, Q + spend - plan), and each auction minimises
Q x spend - V x value. That means buying when price ≤ (V / Q) value, so the multiplier is V / Q.
"""

import math
from dataclasses import dataclass
from typing import final

from bidwright.arguments import require_positive
from bidwright.arrays import Floats
from bidwright.bidding.bidder import Bidder, Feedback, Progress
from bidwright.bidding.pacer import GAIN, auctions_behind, move_multiplier, pacer, period_length
from bidwright.bidding.strategy import Briefing, Strategy
from bidwright.compiled import kernel

_QUEUE = 2
_SHORTEST = 1e-3
"""Of the first queue: an empty one would make the multiplier infinite."""


@final
@dataclass(frozen=True)
class Lyapunov(Strategy):
    """`queue` is the first Q as a share of the budget, which sets V = k Q: the larger, the calmer."""

    paces_itself = True

    queue: float | None = None
    k: float | None = None

    def __post_init__(self) -> None:
        require_positive(queue=self.queue, k=self.k)

    def start(self, briefing: Briefing) -> Bidder:
        return pacer(briefing, _serve_queue, self.k, "queue", self.queue, (0.01, 0.03, 0.1, 0.3, 1.0))


@kernel
def _serve_queue(feedback: Feedback, progress: Progress, params: Floats) -> None:
    queue = params[_QUEUE] or params[GAIN]
    underspend = auctions_behind(feedback, progress, params) / period_length(progress)
    params[_QUEUE] = min(max(queue - underspend, queue / 2, _SHORTEST * params[GAIN]), 2 * queue)
    move_multiplier(params, math.log(queue / params[_QUEUE]))
