"""What a backtest found. Money is in plain currency; a ratio with nothing to divide by is None."""

from datetime import datetime
from typing import Any

import msgspec

from bidwright.backtest.briefing import Renewal


class Curves(msgspec.Struct, frozen=True):
    """Running totals at each point of `Backtest.timeline`."""

    spend: list[float]
    clicks: list[int]
    value: list[float]


class Purchase(msgspec.Struct, frozen=True, kw_only=True):
    impressions: int
    clicks: int
    spend: float
    value: float
    """The sum of pCTR times worth: expected clicks, unless the log has a `value` column."""
    curves: Curves


class OptimumResult(Purchase, frozen=True, kw_only=True):
    """`value` counts the affordable fraction of the last impression, so it bounds every strategy's."""

    whole_value: float
    """Without that fraction, as the other figures are."""


class Causes(msgspec.Struct, frozen=True):
    """Why auctions were not bought."""

    budget_gone: float
    """The money left was less than the price."""
    slot_budget_gone: float
    """The flight or day had the money, but the slot or the pacing plan did not."""
    no_bid: float
    """As when the pCTR was under a slot's threshold."""
    under_floor: float
    outbid: float
    price_unknown: float
    """The log cannot say whether the bid would have won."""


class StrategyResult(Purchase, frozen=True, kw_only=True):
    name: str
    settings: dict[str, float]
    clicks_interval: tuple[float, float]
    """The 95% Poisson interval for the mean of `clicks`."""
    conversions: int | None
    true_clicks: float | None
    """The sum of `true_pctr`, in a simulated log."""
    ctr: float | None
    cpc: float | None
    cpm: float | None
    budget_used: float
    smoothness: float | None
    """1 if spend follows traffic exactly through each period, and near 0 if it all goes at once."""
    share_of_optimum: float | None
    lost_clicks: Causes
    """The log's clicks that were not bought."""
    missed_value: Causes
    """The value of the optimum's auctions that were not bought."""
    other_value: float
    """The value bought outside the optimum's auctions, which makes up for part of that."""
    estimated_impressions: int
    """Bought at a price that a model filled in."""
    undecided_auctions: int
    """Counted as lost, because the log cannot say whether the bid would have won."""


class BudgetRun(msgspec.Struct, frozen=True):
    budget: float
    """Over all periods."""
    period_budget: float
    optimum: OptimumResult
    strategies: list[StrategyResult]

    @property
    def best(self) -> StrategyResult:
        """By value, since clicks differ mostly by chance."""
        return max(self.strategies, key=lambda strategy: strategy.value)

    def __getitem__(self, name: str) -> StrategyResult:
        return {strategy.name: strategy for strategy in self.strategies}[name]


class Backtest(BudgetRun, frozen=True):
    """Its own budget, optimum and strategies are those of the first budget that was asked for."""

    log: str
    auctions: int
    clicks: int | None
    """In the replayed auctions. None if the log has no `click` column."""
    cost: float
    """What the log's own bidder paid for them."""
    auction: str
    """`first`, `second` or `mixed`."""
    ties: str
    flight: str | None
    renewal: Renewal
    periods: int
    pctr_source: str
    value_unit: str
    simulated: bool
    estimated: bool
    """Whether a price model filled in the prices that the log does not show."""
    timeline: list[datetime] | list[int]
    """Times, or counts of auctions where the log has none."""
    notes: list[str]
    other_budgets: list[BudgetRun]

    @property
    def runs(self) -> list[BudgetRun]:
        return [self, *self.other_budgets]

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `--json` prints it."""
        return msgspec.to_builtins(self)  # type: ignore[no-any-return]
