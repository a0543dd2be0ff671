"""What a competition found. Money is in plain currency; a multiplier is CPM per unit of pCTR."""

from typing import Any

import msgspec

from bidwright.arena.rules import Mechanism


class AdvertiserResult(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    strategy: str
    settings: dict[str, float]
    budget: float
    spend: float
    impressions: int
    clicks: int
    value: float
    """Expected clicks: the sum of pCTR times the slot's discount."""
    multiplier: float
    """The median of `multipliers` over the middle half of the day's auctions."""
    multipliers: list[float]
    """Bids over values, in each of `Competition.windows`. A bid above the money left counts as 0."""
    settled_after: float | None
    """The share of the day's auctions after which those kept near `multiplier`. None if they did not."""
    best_multiplier: float
    """The best constant one in hindsight, within the budget, against the others' bids as they were."""
    best_value: float
    gain: float
    """`best_value` less `value`, as a share of the larger. Below 0 if no constant multiplier does as well."""
    steady_gain: float | None
    """The same over the middle half of the day's auctions, for what it spent on them, if anything."""


class Evenness(msgspec.Struct, frozen=True):
    """Both are None if there was nothing to share."""

    gini: float | None
    """0 if all have the same, and 1 - 1/n if one of n has it all."""
    jain: float | None
    """1 if all have the same, and 1/n if one of n has it all."""


class Competition(msgspec.Struct, frozen=True, kw_only=True):
    simulated: bool = True
    auctions: int
    auction: Mechanism
    discounts: list[float]
    reserve: float
    correlation: float
    block: int
    seed: int
    revenue: float
    filled: float
    """The share of slots that were sold."""
    settled: int
    """How many advertisers' multipliers settled."""
    settled_after: float | None
    """The median among them."""
    nash_gap: float
    """The largest gain from deviating, or 0: the ε of an ε-Nash equilibrium in constant multipliers."""
    mean_gain: float
    steady_nash_gap: float
    """The same two over the middle half of the day, away from the cold start and the rush to finish."""
    steady_mean_gain: float | None
    evenness: Evenness
    """Of impressions."""
    evenness_per_budget: Evenness
    """Of impressions per unit of budget."""
    windows: list[float]
    """The share of the day's auctions at which each opens."""
    advertisers: list[AdvertiserResult]
    notes: list[str]

    def __getitem__(self, name: str) -> AdvertiserResult:
        return {advertiser.name: advertiser for advertiser in self.advertisers}[name]

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `--json` prints it."""
        return msgspec.to_builtins(self)  # type: ignore[no-any-return]
