"""`bayes`: the plan of highest expected value, over all the return curves that fit the history."""

from dataclasses import dataclass
from typing import NamedTuple, final, get_args

import numpy as np

from bidwright.arguments import require_choice
from bidwright.arrays import Flags, Floats
from bidwright.planning.allocation import fill_best_first
from bidwright.planning.bayes.bidders import Bidding, Kinds
from bidwright.planning.bayes.capacity import chances_of_room
from bidwright.planning.bayes.habits import Habits
from bidwright.planning.bayes.returns import Returns, infer_returns
from bidwright.planning.bayes.usual import Usual
from bidwright.planning.rounds import MEMORY, Rounds, in_proportion, mean_where

_HALF_LIFE = 14
"""In rounds."""
_OPTIMISM, _DARING = 0.5, 0.8
"""To learn, a stage's return is taken so many deviations high, and its chance of room to this power."""
_MULTIPLES = np.append(0, np.geomspace(0.01, 100, 240))
"""The curves bend at these multiples of a stage's usual share of the budget."""
_COST_OF_A_PLAN = 0.02
"""A bidder that picks its auctions loses up to about this share by having to meet a budget in every stage."""
_PICKS_BELOW = 0.6
"""The elasticity of such a bidder."""
_STEADY_BELOW: dict[Bidding, float] = {"unknown": 0.25, "value-aware": 0.9, "value-blind": 0.0}
"""A bidder with a higher chance of being erratic may gain from any plan, which at least steadies it."""
_MAX_LEVEL = 200
"""Of a log return. Only a history whose stages differ by many powers of ten leaves this much doubt."""
_DOUBT = 0.1


class Advice(NamedTuple):
    """A row for each advertiser."""

    plans: Floats
    elasticities: Floats
    """The expected percentage of value that one percent more spend in a stage brings."""
    needless: Flags
    """Whether the bidder is expected to do as well with no plan at all."""
    testing: Flags
    """Whether it is in doubt that value grows in step with spend, which following the plan will settle."""


@final
@dataclass(frozen=True)
class Bayes:
    """`bidder` says whether bids follow value. If the history cannot say, a plan is partly a test."""

    bidder: Bidding = "unknown"

    def __post_init__(self) -> None:
        require_choice("bidder", self.bidder, get_args(Bidding))

    def __call__(self, past: Rounds, budgets: Floats) -> Floats:
        advice = self.advise(past, budgets)
        return np.where(advice.needless[:, None], np.nan, advice.plans)

    def advise(self, past: Rounds, budgets: Floats) -> Advice:
        past = past.last(MEMORY)
        recency = 0.5 ** (np.arange(past.length)[::-1] / _HALF_LIFE)
        usual = Usual.of(past)
        habits = Habits.of(past, usual)
        habits = habits._replace(selective=habits.selective & (self.bidder == "unknown"))
        kinds = Kinds.of(self.bidder, habits)
        returns = infer_returns(past, usual, recency, kinds)

        efforts = (budgets / usual.spend.sum(axis=1))[:, None] * _MULTIPLES
        edges = usual.spend[..., None] * efforts[:, None]
        starts, widths = edges[..., :-1], np.diff(edges)
        slopes = _expected_slopes(efforts, returns, kinds, usual)
        room = chances_of_room(past, usual, recency, starts + widths / 2)
        plans = fill_best_first(widths, slopes * room**_DARING, budgets)

        planned, unplanned = (
            (slopes * room * (each[..., None] - starts).clip(0, widths)).sum(axis=(1, 2))
            for each in (plans, in_proportion(usual.spend, budgets))
        )
        elasticities = returns.chances @ kinds.elasticity
        steady = habits.selective | ~(habits.erratic > _STEADY_BELOW[self.bidder])
        does_well_alone = usual.left_alone & steady & (elasticities < _PICKS_BELOW)
        needless = does_well_alone & (planned < unplanned * (1 + _COST_OF_A_PLAN))
        linear = returns.chances @ (kinds.elasticity == 1)
        return Advice(plans, elasticities, needless, ~needless & (np.minimum(linear, 1 - linear) > _DOUBT))


def _expected_slopes(efforts: Floats, returns: Returns, kinds: Kinds, usual: Usual) -> Floats:
    """Value per unit of money in each stage, between these multiples of its usual spend."""
    level = returns.mean + returns.variance / 2 + _OPTIMISM * np.sqrt(returns.variance)
    # An optimising bidder has already made the last unit worth the same everywhere, whatever the means are.
    settled = (usual.left_alone[:, None] & kinds.optimises)[..., None]
    level = np.where(settled, mean_where(level, usual.spend[:, None], 2, 0.0)[..., None], level)
    growth = np.diff(efforts[:, None] ** kinds.elasticity[:, None]) / np.diff(efforts)[:, None]
    return np.asarray((returns.chances[..., None] * np.exp(level.clip(max=_MAX_LEVEL))).mT @ growth)
