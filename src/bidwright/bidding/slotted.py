"""Any bid rule, given its budget a slot at a time."""

import math
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, final, get_args

from bidwright.arguments import require_choice, require_positive
from bidwright.bidding.bidder import BatchBidder, Bidder
from bidwright.bidding.linear import Linear
from bidwright.bidding.strategy import Briefing, Strategy
from bidwright.budget import slots
from bidwright.budget.outlook import ReturnCurves, Thresholds
from bidwright.budget.slots import Allocator, SlotPlan
from bidwright.errors import InputError

AllocatorName = Literal["nba", "ua", "uaa", "taa", "oaa"]

_SIMPLE: dict[str, Allocator] = {
    "nba": slots.no_allocation,
    "ua": slots.uniform,
    "uaa": slots.uniform_adaptive,
    "taa": slots.by_traffic,
}


@final
@dataclass(frozen=True)
class Slotted(Strategy):
    """A rule that does not pace itself also gets a pCTR threshold in each slot: piecewise bidding."""

    allocator: AllocatorName | Allocator
    rule: Strategy = field(default_factory=Linear)
    minutes: float = 60
    headroom: float = 1.3
    """Such a rule is tuned for this multiple of the budget, since a threshold can only lower its spend."""
    cost_weight: float = 0
    """OAA's λ: money is not spent where a unit of it brings less value than this."""
    smoothness: float = 0.5
    """OAA's bound on the change between slots, as a share of the mean slot's budget."""

    def __post_init__(self) -> None:
        require_positive(minutes=self.minutes, headroom=self.headroom, smoothness=self.smoothness)
        if not (isinstance(self.cost_weight, int | float) and 0 <= self.cost_weight < math.inf):
            raise InputError(f"`cost_weight` must be a number from 0 up, not {self.cost_weight!r}.")
        if isinstance(self.allocator, str):
            require_choice("allocator", self.allocator, get_args(AllocatorName))

    @property
    def needs_training(self) -> bool:
        return self.allocator == "oaa" or self.rule.needs_training

    def start(self, briefing: Briefing) -> Bidder | BatchBidder:
        briefing = replace(briefing, auctions=None)
        past = briefing.past
        if self.allocator == "nba" or self.rule.paces_itself or past is None:
            bidder, threshold = self.rule.start(briefing), None
        else:
            generous = replace(past, rehearse=partial(past.rehearse, budget_times=self.headroom))
            bidder = self.rule.start(replace(briefing, past=generous))
            threshold = Thresholds.of(past.rows(), past.unlimited_costs(bidder)).fitting
        return replace(bidder, slots=SlotPlan(self._allocator(briefing), 60 * self.minutes, threshold))

    def _allocator(self, briefing: Briefing) -> Allocator:
        if self.allocator == "oaa":
            curves = ReturnCurves.of(briefing.training.rows())
            return partial(curves.optimal, cost_weight=self.cost_weight, smoothness=self.smoothness)
        return _SIMPLE[self.allocator] if isinstance(self.allocator, str) else self.allocator
