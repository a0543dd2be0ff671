"""The same bid in every auction."""

from dataclasses import dataclass
from typing import final

import numpy as np

from bidwright.arguments import require_positive
from bidwright.arrays import Floats
from bidwright.bidding.bidder import Auction, Bidder, Progress
from bidwright.bidding.strategy import Briefing, Strategy
from bidwright.bidding.tuning import best_setting
from bidwright.compiled import kernel


@final
@dataclass(frozen=True)
class Fixed(Strategy):
    """Bids the CPM `bid`, which is tuned unless given."""

    bid: float | None = None

    def __post_init__(self) -> None:
        require_positive(bid=self.bid)

    @property
    def needs_training(self) -> bool:
        return self.bid is None

    def start(self, briefing: Briefing) -> Bidder:
        if self.bid is not None:
            return _bidder(self.bid)
        training = briefing.training
        return _bidder(best_setting(lambda bid: training.rehearse(_bidder(bid)), training.mean_price))


def _bidder(bid: float) -> Bidder:
    return Bidder(fixed_bid, np.array([bid], np.float64), settings={"bid": bid})


@kernel
def fixed_bid(auction: Auction, progress: Progress, params: Floats) -> float:
    return float(params[0])
