"""A strategy turns what is known before a flight into a bidder."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Protocol

from bidwright.arrays import Floats
from bidwright.bidding.bidder import BatchBidder, Bidder
from bidwright.budget.outlook import PastRows
from bidwright.errors import InputError


class Rehearse(Protocol):
    def __call__(self, bidder: Bidder | BatchBidder, /, *, budget_times: float = 1.0) -> float:
        """The value that a bidder buys among past auctions, with the flight's money per auction."""


@dataclass(frozen=True)
class Training:
    """What past auctions offer a strategy. Nothing in it comes from the auctions that will be replayed."""

    has_pctr: bool
    """If not, every past auction has been given the same."""
    has_first_price: bool
    mean_value: float
    """The mean of `Auction.value`: p̄ in the papers."""
    cpm_per_value: float
    """What a unit of value cost, in the units of a bid: 1,000 times the cost per click."""
    prices: Floats
    """The distinct market prices as CPM, in rising order."""
    price_counts: Floats
    auctions: float
    """More than the sum of `price_counts` where prices are unknown."""
    auctions_per_period: float
    """How many auctions a budget is expected to cover."""
    rehearse: Rehearse
    unlimited_costs: Callable[[Bidder | BatchBidder], Floats]
    """The CPM that a bidder pays for each of `rows` when money is no object."""
    rows: Callable[[], PastRows]
    forecasts: Callable[[Floats], tuple[Floats, Floats]]
    """Sorts past auctions into equal classes by value. For these bids, gives each class's mean value and a
    price model's chance of winning."""

    @property
    def mean_price(self) -> float:
        return float(self.prices @ self.price_counts / self.price_counts.sum())


@dataclass(frozen=True)
class Briefing:
    """All that a strategy is told before its first auction."""

    budget: float
    """Currency, for each budget period."""
    auctions: int | None = None
    """The length of a period, told only with episodes or when the log has no times."""
    past: Training | None = None
    cost_cap: float = math.inf
    """The most that a unit of value may cost on average. The market enforces it."""
    seed: int = 0
    """For whatever the strategy draws at random."""
    shares_auctions: bool = False
    """Whether the bidder's other campaigns may take auctions that `past` shows as there for the winning."""

    @property
    def training(self) -> Training:
        if self.past is None:
            raise InputError(
                "This strategy is tuned on past auctions. Pass --train (in a bidder's config, `train`), or "
                "set its `needs_training` to True to have the log split."
            )
        return self.past


class Strategy(ABC):
    """A way of bidding. It holds settings only, so one object can start any number of bidders."""

    paces_itself: ClassVar[bool] = False
    """Whether its bids follow the money left. If not, a slot allocator gives it a pCTR threshold."""

    @property
    def needs_training(self) -> bool:
        """Whether `start` reads `Briefing.training`."""
        return False

    @abstractmethod
    def start(self, briefing: Briefing) -> Bidder | BatchBidder: ...
