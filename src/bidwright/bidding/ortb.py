"""The concave bid of Zhang, Yuan and Wang (2014), "Optimal real-time bidding for display advertising"."""

import math
from dataclasses import dataclass
from typing import final

import numpy as np

from bidwright.arguments import require_positive
from bidwright.arrays import Floats
from bidwright.bidding.bidder import Auction, Bidder, Progress
from bidwright.bidding.strategy import Briefing, Strategy, Training
from bidwright.bidding.tuning import best_setting
from bidwright.compiled import kernel

_C_PER_MEAN_PRICE = (1 / 16, 1 / 4, 1, 4, 16)


@final
@dataclass(frozen=True)
class Ortb(Strategy):
    """Bids sqrt(c p / λ + c²) - c, which is best if b wins b / (c + b) of the time. Tunes what is unset."""

    c: float | None = None
    lam: float | None = None

    def __post_init__(self) -> None:
        require_positive(c=self.c, lam=self.lam)

    @property
    def needs_training(self) -> bool:
        return self.c is None or self.lam is None

    def start(self, briefing: Briefing) -> Bidder:
        if self.c and self.lam:
            return _bidder(self.c, self.lam)
        training = briefing.training
        choices = [self.c] if self.c else [training.mean_price * factor for factor in _C_PER_MEAN_PRICE]
        return max((_bidder(c, self.lam or _best_lam(training, c)) for c in choices), key=training.rehearse)


def _best_lam(training: Training, c: float) -> float:
    """Searches around the λ at which an auction of mean value gets a bid of the mean price."""
    price = training.mean_price
    around = c * training.mean_value / (price * (price + 2 * c))
    return best_setting(lambda lam: training.rehearse(_bidder(c, lam)), around)


def _bidder(c: float, lam: float) -> Bidder:
    return Bidder(_concave_bid, np.array([c, lam], np.float64), settings={"c": c, "lam": lam})


@kernel
def _concave_bid(auction: Auction, progress: Progress, params: Floats) -> float:
    c, lam = float(params[0]), float(params[1])
    return math.sqrt(c * auction.value / lam + c * c) - c
