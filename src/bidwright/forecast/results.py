"""What a forecast says. Money is in plain currency, and every figure is for one period."""

import msgspec


class Estimate(msgspec.Struct, frozen=True):
    """A mean, and the range that the period's own figure should fall in."""

    mean: float
    low: float
    high: float


class Outlook(msgspec.Struct, frozen=True):
    """What one budget buys."""

    budget: float
    spend: float
    """Less than the budget if the market has no more to sell."""
    impressions: Estimate
    expected_clicks: Estimate
    """The sum of pCTR over those impressions."""
    clicks: Estimate
    """These also vary with the click rate of the day, and by chance."""
    cpc: Estimate
    """Spend over the clicks that the day's click rate would give, before chance."""
    modelled_share: float
    """The share of the spend whose prices come from the price model, because the log does not show them."""


class CpcLimit(msgspec.Struct, frozen=True):
    cpc: float
    budget: Estimate
    """Past this, the cost per click is higher than `cpc`. It is 0 if no budget holds it."""
    holds_at_any_budget: bool
    """If so, `budget` is all that the market can take."""


class Forecast(msgspec.Struct, frozen=True, kw_only=True):
    log: str
    period: str
    """Such as `a day`."""
    auctions: float
    """In the mean period."""
    auction: str
    """`first`, `second` or `mixed`."""
    confidence: float
    budgets: list[Outlook]
    """Those that were asked for, or else a range."""
    cpc_limit: CpcLimit | None
    max_spend: float
    """What every auction together would cost."""
    curve: list[Outlook]
    """Closely spaced, for plots."""
    pctr_source: str
    simulated: bool
    notes: list[str]
