"""Splitting a period's budget over slots of time: the contract, and the simple allocators.

The names come from the budget framework that `docs/pacing.md` cites. It does not define them, so these
definitions are reconstructions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bidwright.arrays import Floats, Integers


class SlotsAhead(NamedTuple):
    """The slots that are left in the flight or day, from the one that is about to open."""

    budget: float
    """Currency, for all slots of the period, past ones included."""
    left: float
    last_budget: float | None
    """What the slot before these was given."""
    time_shares: Floats
    """Each slot's share of the period's time. Hours outside the dayparts do not count."""
    auctions: Floats
    """Forecast."""
    hours: Integers
    """The hour of the week in which each begins; 0 is Monday's first."""


Allocator = Callable[[SlotsAhead], Floats]
"""A budget for each slot, adding up to no more than is left. It is asked again before every slot."""


@dataclass(frozen=True)
class SlotPlan:
    allocator: Allocator
    seconds: float = 3600.0
    threshold: Callable[[float, SlotsAhead], float] | None = None
    """The pCTR below which not to bid, given the budget of the slot that is about to open."""


def no_allocation(slots: SlotsAhead) -> Floats:
    """NBA: whatever slot is open may spend all that is left."""
    plan = np.zeros(len(slots.hours))
    plan[0] = slots.left
    return plan


def uniform(slots: SlotsAhead) -> Floats:
    """UA: B / T for each slot. What a slot leaves is never spent."""
    planned = np.cumulative_sum(slots.budget * slots.time_shares, include_initial=True)
    return np.diff(np.minimum(planned, slots.left))


def uniform_adaptive(slots: SlotsAhead) -> Floats:
    """UAA: what is left, over the time left."""
    return _in_proportion(slots.left, slots.time_shares)


def by_traffic(slots: SlotsAhead) -> Floats:
    """TAA: what is left, in proportion to forecast traffic."""
    return _in_proportion(slots.left, slots.auctions)


def _in_proportion(money: float, weights: Floats) -> Floats:
    return money * (weights / weights.sum()) if weights.any() else np.zeros(len(weights))
