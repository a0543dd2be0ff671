"""What a planner is shown, and what it must answer."""

from collections.abc import Callable
from typing import Literal, NamedTuple, Self

import numpy as np

from bidwright.arrays import Flags, Floats

HOURS = 24
MIN_STAGES, MAX_STAGES = 2, 96
MEMORY = 56
"""No planner reads older rounds."""

Following = Literal["cap", "reference"]
"""A cap is a stage's own budget, which the bidder cannot pass. A reference only sets its pace."""


class Rounds(NamedTuple):
    """Past rounds, oldest first. Each array is (advertisers, rounds, stages), with NaN for the unknown."""

    budget: Floats
    """Currency; NaN where the stage had none of its own, and the bidder spent as it saw fit."""
    cost: Floats
    """NaN for a stage that is missing, as is `value`."""
    value: Floats
    auctions: Floats

    @classmethod
    def blank(cls, rounds: int, stages: int, advertisers: int = 1) -> Self:
        return cls(*np.full((4, advertisers, rounds, stages), np.nan))

    @property
    def length(self) -> int:
        return int(self.cost.shape[1])

    @property
    def stages(self) -> int:
        return int(self.cost.shape[2])

    @property
    def closed(self) -> Flags:
        """(advertisers, stages): whether it has been watched, and never had an auction or a cost."""
        ever = ((self.auctions > 0) | (self.cost > 0)).any(axis=1)
        return np.asarray((self.auctions == 0).any(axis=1) & ~ever)

    def then(self, later: Rounds) -> Rounds:
        return Rounds._make(np.concatenate(pair, axis=1) for pair in zip(self, later, strict=True))

    def last(self, rounds: int) -> Rounds:
        return Rounds._make(array[:, -rounds:] for array in self)


Planner = Callable[[Rounds, Floats], Floats]
"""From the history and each advertiser's next budget to its plan: (advertisers, stages), in currency.

A row of NaN advises against any plan: the bidder is best left to itself.
The history has some spend in it, and the budgets are above 0. `plans_for` sees to both.
"""


def plans_for(planner: Planner, past: Rounds, budgets: Floats) -> Floats:
    """The planner's answer, or one that follows traffic where nothing has been spent to learn from."""
    plans = by_traffic(past, budgets)
    known = (past.cost > 0).any(axis=(1, 2)) & (budgets > 0)
    if known.any():
        plans[known] = planner(Rounds._make(array[known] for array in past), budgets[known])
    return plans


def by_traffic(past: Rounds, budgets: Floats) -> Floats:
    """In proportion to each stage's auctions, or even if those are unknown."""
    counted = np.isfinite(past.auctions)
    overall = mean_where(past.auctions, counted, (1, 2), 1.0)
    return in_proportion(mean_where(past.auctions, counted, 1, overall[:, None]), budgets)


def equal_split(past: Rounds, budgets: Floats) -> Floats:
    return in_proportion(np.ones((len(budgets), past.stages)), budgets)


def in_proportion(weights: Floats, budgets: Floats) -> Floats:
    """A row of weights that are all 0 gets an even split."""
    weights = np.where(weights.any(axis=1, keepdims=True), weights, 1.0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True) * budgets[:, None])


def mean_where(
    values: Floats, weights: np.typing.ArrayLike, axis: int | tuple[int, ...], otherwise: Floats | float
) -> Floats:
    """A weighted mean that never reads a value of weight 0, and is `otherwise` where all have that."""
    weights = np.broadcast_to(weights, values.shape)
    total = weights.sum(axis=axis)
    sums = (np.where(weights > 0, values, 0) * weights).sum(axis=axis)
    return np.where(total > 0, sums / np.where(total > 0, total, 1), otherwise)
