"""What the experiments found. Money is in plain currency; a ratio with nothing to divide by is None."""

from datetime import date, datetime
from typing import Any

import msgspec

from bidwright.backtest.results import Causes, StrategyResult
from bidwright.clicks.metrics import Scores
from bidwright.experiment.published import Published


class Trial(msgspec.Struct, frozen=True, kw_only=True):
    """One strategy at one budget. The fields are those of a backtest's `StrategyResult`."""

    name: str
    settings: dict[str, float]
    impressions: int
    clicks: int
    clicks_interval: tuple[float, float]
    true_clicks: float | None
    conversions: int | None
    spend: float
    budget_used: float
    ctr: float | None
    cpc: float | None
    cpm: float | None
    smoothness: float | None
    value: float
    share_of_optimum: float | None
    lost_clicks: Causes

    @classmethod
    def of(cls, result: StrategyResult) -> Trial:
        return cls(**{field: getattr(result, field) for field in cls.__struct_fields__})


class Change(msgspec.Struct, frozen=True):
    """Against the baseline: 0.1 is a tenth more."""

    estimate: float
    interval: tuple[float, float]
    """95%, for the luck of the test day's clicks and conversions alone."""


class System(msgspec.Struct, frozen=True, kw_only=True):
    """A strategy with a click model, against Lin with logistic regression."""

    click_model: str
    trial: Trial
    clicks: Change | None
    ctr: Change | None
    cpc: Change | None
    cpa: Change | None
    true_clicks: float | None
    """In a simulation, the change in the sum of true click probabilities, which is free of that luck."""


class BudgetTrials(msgspec.Struct, frozen=True, kw_only=True):
    share: float
    """Of the test day's cost."""
    budget: float
    strategies: list[Trial]
    allocators: list[Trial]
    spend_curves: dict[str, list[float]]
    """Each allocator's running spend at the points of `Experiment.timeline`."""
    baseline: Trial
    systems: list[System]


class Experiment(msgspec.Struct, frozen=True, kw_only=True):
    simulated: bool
    log: str
    campaign: str | None
    test_day: date
    training_auctions: int
    training_clicks: int
    test_auctions: int
    test_clicks: int
    test_cost: float
    seed: int
    click_models: dict[str, Scores]
    """On the test day."""
    bidding_model: str
    """The click model behind the fixed bids, the strategies and the allocators."""
    fixed_bids: list[Trial]
    """At the first budget."""
    budgets: list[BudgetTrials]
    timeline: list[datetime] | list[int]
    published: Published
    warnings: list[str]
    notes: list[str]

    @property
    def best_fixed_bid(self) -> Trial:
        """By the test day's clicks, so in hindsight."""
        return max(self.fixed_bids, key=lambda trial: trial.clicks)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `--json` prints it."""
        return msgspec.to_builtins(self)  # type: ignore[no-any-return]
