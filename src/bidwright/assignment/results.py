"""What `assign` returns."""

from dataclasses import dataclass

import msgspec
import polars as pl

from bidwright.assignment.campaigns import Goal
from bidwright.assignment.prices import Prices


class CampaignResult(msgspec.Struct, frozen=True):
    """Values and scores are means over users, and None where there are no users."""

    campaign: str
    goal: Goal
    budget_share: float
    quota: int
    users: int
    value: float | None
    best_value: float | None
    """Of the campaign's own best users, as many as its quota, whoever else wants them."""
    score: float | None
    """The raw score, such as the pCTR."""
    average_score: float
    """Of all the users who are eligible."""
    price: float | None
    """At the optimum, each user goes where value less price is highest."""


class MethodResult(msgspec.Struct, frozen=True):
    method: str
    value: float
    """The sum over users."""
    share_of_best: float
    """The value against giving every campaign its own best users, which their competition rules out."""
    share_of_gain: float | None
    """Of the optimum's gain over `random_value`. None if there is nothing to gain."""
    kl: float
    """The Kullback-Leibler divergence of the users' shares from the budgets' shares, in nats."""
    meets_quotas: bool
    campaign_users: tuple[int, ...]
    campaign_values: tuple[float | None, ...]


class Summary(msgspec.Struct, frozen=True):
    source: str
    method: str
    users: int
    value: float
    upper_bound: float
    """No assignment that meets the quotas has a higher value."""
    random_value: float
    """What the quotas are worth if each campaign's users are as good as its average eligible user."""
    kl: float
    campaigns: tuple[CampaignResult, ...]
    methods: tuple[MethodResult, ...]
    correlation: tuple[tuple[float | None, ...], ...]
    """Between campaigns' values. None for a campaign that values all users alike."""
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Assignment:
    frame: pl.DataFrame
    """`user` and `campaign`, in the order in which users were given."""
    summary: Summary
    prices: Prices
    """The optimum's, whatever the method."""
