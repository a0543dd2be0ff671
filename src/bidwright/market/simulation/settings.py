"""What a simulation can be asked for, and the limits on it."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from bidwright.arguments import MAX_SEED, require_between, require_choice, require_seed, require_whole
from bidwright.errors import InputError

FIRST_DAY = date(2025, 1, 6)
"""A Monday."""

MAX_PRICE = 300
MAX_DAYS = 3660
MAX_AUCTIONS_A_DAY = 10**9


@dataclass(frozen=True)
class MarketSettings:
    """The market, and the bidder that logs it. A run's seed draws only the traffic that passes through."""

    world: int = 0
    """Seeds what is hidden: sites, slots, users' traits, campaigns, their effects and their drift."""
    ctr: float = 0.0008
    """The long-run mean of `true_pctr`. Single days drift around it."""
    conversion_rate: float = 0.05
    """The long-run share of clicks that convert, sooner or later."""
    campaigns: int = 5
    frequency: float = 2.0
    """Auctions a day for the average user, which sets how many users a log has."""
    history: float = 1.0
    """Scales what a user's earlier impressions, clicks and visits do to a click's log-odds."""
    drift: float = 1.0
    """Scales how far click rates and prices wander over the days."""
    value: bool = False
    """Whether to write each user's lifetime value."""
    logging_bid: float | None = None
    """The logging bidder's median bid, as CPM. Without one, every auction is won and shows its price."""
    bid_spread: float = 0.5
    """The standard deviation of the logging bid's logarithm; 0 always bids the same."""
    auction: Literal["first", "second"] = "second"

    def __post_init__(self) -> None:
        require_whole("world", self.world, 0, MAX_SEED)
        require_whole("campaigns", self.campaigns, 1, 1000)
        require_between("ctr", self.ctr, 1e-6, 0.5)
        require_between("conversion_rate", self.conversion_rate, 1e-6, 0.9)
        require_between("frequency", self.frequency, 0.01, 100)
        require_between("history", self.history, 0, 5)
        require_between("drift", self.drift, 0, 5)
        require_between("bid_spread", self.bid_spread, 0, 3)
        if self.logging_bid is not None:
            require_between("logging_bid", self.logging_bid, 1, 10_000)
        require_choice("auction", self.auction, ("first", "second"))
        if self.auction == "first" and self.logging_bid is None:
            raise InputError(
                "A first-price log shows what its bidder paid, so it needs a bidder: add --logging-bid 70, "
                "say. To replay first-price rules against known prices, simulate the default log and pass "
                "--auction first to `backtest`."
            )


@dataclass(frozen=True)
class Run:
    """One stretch of traffic through a market."""

    auctions: int
    days: int
    seed: int
    start: date
    settings: MarketSettings

    def __post_init__(self) -> None:
        require_whole("days", self.days, 1, MAX_DAYS)
        require_whole("auctions", self.auctions, 1, MAX_AUCTIONS_A_DAY * int(self.days))
        require_seed(self.seed)
        # Exactly a date: a datetime is one too, and its hour would be ignored.
        if type(self.start) is not date or not 1970 <= self.start.year <= 2200:
            raise InputError(f"`start` is {self.start}: it must be a date in the years 1970 to 2200.")
