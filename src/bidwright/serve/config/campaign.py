"""A campaign: its money, its goal, and where it may be shown."""

import math
from datetime import date
from typing import Annotated, Any, Literal

from msgspec import Meta

from bidwright.backtest.sources import Goal
from bidwright.budget import Pacing
from bidwright.market.market import AuctionType
from bidwright.serve.config.creatives import Creative
from bidwright.serve.config.values import Amount, Cpm, Link, Name, Section, Texts
from bidwright.serve.ledger import MAX_CAP, USER_LIFETIME_S

DeviceKind = Literal["desktop", "phone", "tablet", "tv", "other"]
Country = Annotated[str, Meta(pattern=r"^[A-Za-z]{3}\Z", description="a three-letter code, such as USA")]
Category = Annotated[str, Meta(pattern=r"^IAB\d+(-\d+)?\Z", description="a category such as IAB18-5")]


class Targeting(Section, frozen=True, kw_only=True):
    """An empty list sets no condition."""

    exchanges: Texts = ()
    countries: tuple[Country, ...] = ()
    regions: Texts = ()
    cities: Texts = ()
    sites: Texts = ()
    apps: Texts = ()
    blocked_sites: Texts = ()
    blocked_apps: Texts = ()
    devices: tuple[DeviceKind, ...] = ()
    systems: Texts = ()
    dayparts: Texts = ()
    segments: Texts = ()
    assigned: bool = False


class FrequencyCap(Section, frozen=True, kw_only=True):
    impressions: Annotated[int, Meta(gt=0, le=MAX_CAP)]
    hours: Annotated[float, Meta(gt=0, le=USER_LIFETIME_S / 3600)]


class Campaign(Section, frozen=True, kw_only=True):
    landing: Link
    max_bid: Cpm
    creatives: Annotated[dict[Name, Creative], Meta(min_length=1)]
    domain: Annotated[str, Meta(pattern=r"^[\w.-]*\Z", description="a domain, such as example.com")] = ""
    categories: tuple[Category, ...] = ()
    bundle: str = ""
    paused: bool = False

    budget: Amount | None = None
    daily_budget: Amount | None = None
    start: Any = None
    end: Any = None
    timezone: str | None = None
    pacing: Pacing = "value"
    planner: str | None = None
    planner_history: str | None = None

    strategy: str = "auto"
    goal: Goal = "click"
    auction: AuctionType | None = None
    """What the strategy is tuned for. By default, what the campaign's exchanges are all set to."""
    max_cpc: Amount | None = None
    max_cpa: Amount | None = None
    model: str | None = None
    train: str | None = None
    prior_ctr: Annotated[float, Meta(gt=0, lt=1)] = 0.001
    prior_conversion_rate: Annotated[float, Meta(gt=0, le=1)] = 0.02

    targeting: Targeting = Targeting()
    frequency_caps: tuple[FrequencyCap, ...] = ()
    deals: Texts = ()
    open_auction: bool = True

    def __post_init__(self) -> None:
        if not all(isinstance(moment, date | str | None) for moment in (self.start, self.end)):
            raise ValueError("Write `start` and `end` as 2027-03-01 or 2027-03-01T09:00:00")
        if self.budget is None and self.daily_budget is None:
            raise ValueError("Give `budget`, `daily_budget` or both")
        if self.budget is not None and (self.start is None or self.end is None):
            raise ValueError("A `budget` is spread over a flight, so give `start` and `end`")
        if (self.max_cpa if self.goal == "click" else self.max_cpc) is not None:
            raise ValueError('`max_cpc` goes with goal = "click", and `max_cpa` with goal = "conversion"')
        if not (self.open_auction or self.deals):
            raise ValueError("With open_auction = false, list some `deals`")
        if self.planner_history and not self.planner:
            raise ValueError("`planner_history` needs a `planner`")

    @property
    def cost_cap(self) -> float:
        """The most that a click or conversion may cost on average."""
        return self.max_cpc or self.max_cpa or math.inf
