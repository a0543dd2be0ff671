"""Bids in proportion to value, with a multiplier that never changes (Lin and Mcpc in Zhang et al. 2014)."""

from dataclasses import dataclass
from typing import final

import numpy as np

from bidwright.arguments import require_positive
from bidwright.arrays import Floats
from bidwright.bidding.bidder import Auction, Bidder, Progress
from bidwright.bidding.strategy import Briefing, Strategy, Training
from bidwright.bidding.tuning import best_setting
from bidwright.compiled import kernel


@final
@dataclass(frozen=True)
class Linear(Strategy):
    """Bids b0 p / p̄. The base bid `b0` is tuned, and p̄ is the training mean, unless they are given."""

    b0: float | None = None
    mean_value: float | None = None

    def __post_init__(self) -> None:
        require_positive(b0=self.b0, mean_value=self.mean_value)

    @property
    def needs_training(self) -> bool:
        return self.b0 is None or self.mean_value is None

    def start(self, briefing: Briefing) -> Bidder:
        mean_value = self.mean_value or briefing.training.mean_value
        b0 = self.b0 or best_multiplier(briefing.training) * mean_value
        return _bidder(b0 / mean_value, b0=b0, mean_value=mean_value)


@final
@dataclass(frozen=True)
class MaxCpc(Strategy):
    """Bids p times a cost per click: `cpc`, in currency, or else what a click cost in training."""

    cpc: float | None = None

    def __post_init__(self) -> None:
        require_positive(cpc=self.cpc)

    @property
    def needs_training(self) -> bool:
        return self.cpc is None

    def start(self, briefing: Briefing) -> Bidder:
        multiplier = 1000 * self.cpc if self.cpc else briefing.training.cpm_per_value
        return _bidder(multiplier, cpc=multiplier / 1000)


def best_multiplier(training: Training) -> float:
    """The constant CPM per unit of value that buys the most in training."""
    return best_setting(lambda k: training.rehearse(_bidder(k)), training.mean_price / training.mean_value)


def _bidder(multiplier: float, **settings: float) -> Bidder:
    return Bidder(linear_bid, np.array([multiplier], np.float64), settings=settings)


@kernel
def linear_bid(auction: Auction, progress: Progress, params: Floats) -> float:
    """The first parameter is the multiplier."""
    return float(params[0]) * auction.value
