"""What auctions cost and bring at each hour of the week, forecast from past ones."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bidwright.arrays import Floats, Integers
from bidwright.budget.optimal_slots import optimal_budgets
from bidwright.budget.slots import SlotsAhead

_PRIOR_AUCTIONS = 500
_RETURN_STEPS = np.geomspace(1 / 512, 1, 36)
"""Return curves bend at these shares of what buying every auction would cost."""
_THRESHOLD_STEPS = 100


class PastRows(NamedTuple):
    """Past auctions, with `pctr` and `value` from a model that was not trained on them."""

    value: Floats
    pctr: Floats
    price: Floats
    """CPM; infinite where it is unknown."""
    time: Floats
    """Seconds since 1970; 0 if the log has no times."""
    hour: Integers
    """Of the week; 0 if the log has no times."""

    def best_first(self) -> Integers:
        """The rows that have a price and a value above 0, in falling order of value per price."""
        rows = np.flatnonzero(np.isfinite(self.price) & (self.price > 0) & (self.value > 0))
        return rows[np.argsort(self.price[rows] / self.value[rows], kind="stable")]


@dataclass(frozen=True)
class ReturnCurves:
    """Value against spend, when auctions are bought in falling order of value per price."""

    spend: Floats
    """For each hour of the week and each stretch of the curve, currency per auction."""
    value_per_spend: Floats
    """In each stretch."""

    @classmethod
    def of(cls, past: PastRows) -> Self:
        rows = past.best_first()
        cost, value = past.price[rows] / 1000, past.value[rows]
        _, stretch = np.unique(
            np.searchsorted(_RETURN_STEPS, cost.cumsum() / cost.sum()), return_inverse=True
        )
        return cls(
            _by_hour(past.hour, rows, stretch, cost), np.bincount(stretch, value) / np.bincount(stretch, cost)
        )

    def optimal(self, slots: SlotsAhead, cost_weight: float, smoothness: float) -> Floats:
        """OAA. A slot may differ from the one before by `smoothness` times the mean slot's budget."""
        widths = self.spend[slots.hours] * slots.auctions[:, None]
        slopes = np.broadcast_to(self.value_per_spend, widths.shape)
        change = smoothness * slots.budget * slots.time_shares.max()
        return optimal_budgets(widths, slopes, slots.left, cost_weight, change, slots.last_budget)


@dataclass(frozen=True)
class Thresholds:
    """Piecewise bidding: what a bid rule spends when it passes over auctions below each pCTR."""

    pctr: Floats
    spend: Floats
    """For each hour of the week and each threshold, currency per auction."""

    @classmethod
    def of(cls, past: PastRows, paid_cpm: Floats) -> Self:
        """`paid_cpm` is what the rule pays for each past auction when money is no object."""
        shares = 1 - np.linspace(1, 0, _THRESHOLD_STEPS, endpoint=False) ** 2  # Finest among the highest.
        pctr = np.unique(np.append(0, np.quantile(past.pctr, shares)))
        step = np.searchsorted(pctr, past.pctr, "right") - 1
        spend = _by_hour(past.hour, np.arange(len(step)), step, paid_cpm / 1000)
        return cls(pctr, spend[:, ::-1].cumsum(axis=1)[:, ::-1])

    def fitting(self, budget: float, slots: SlotsAhead) -> float:
        """The lowest threshold whose forecast spend fits the next slot's budget, or else the highest."""
        too_dear = int((self.spend[slots.hours[0]] * slots.auctions[0] > budget).sum())
        return float(self.pctr[min(too_dear, len(self.pctr) - 1)])


def _by_hour(hour: Integers, rows: Integers, step: Integers, amount: Floats) -> Floats:
    """The amount per auction, for each hour of the week and step.

    An hour of the week leans on its hour of the day where it has few auctions, and that on the whole log.
    """
    steps = int(step.max()) + 1
    sums = np.bincount(hour[rows] * steps + step, amount, 168 * steps).reshape(7, 24, steps)
    auctions = np.bincount(hour, minlength=168).reshape(7, 24, 1)
    overall = sums.sum(axis=(0, 1)) / len(hour)
    daily = (sums.sum(axis=0) + _PRIOR_AUCTIONS * overall) / (auctions.sum(axis=0) + _PRIOR_AUCTIONS)
    return np.asarray((sums + _PRIOR_AUCTIONS * daily) / (auctions + _PRIOR_AUCTIONS)).reshape(168, steps)
