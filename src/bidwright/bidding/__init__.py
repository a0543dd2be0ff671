"""Bid rules, their controllers, and the strategies built from them."""

from bidwright.bidding.auto import Auto
from bidwright.bidding.batch import BatchStrategy
from bidwright.bidding.bidder import Auction, Auctions, BatchBidder, Bidder, Feedback, Progress, Tick
from bidwright.bidding.catalog import STRATEGIES, StrategyLike
from bidwright.bidding.dual import Dual
from bidwright.bidding.fixed import Fixed
from bidwright.bidding.linear import Linear, MaxCpc
from bidwright.bidding.lyapunov import Lyapunov
from bidwright.bidding.ortb import Ortb
from bidwright.bidding.pid import Pid
from bidwright.bidding.rlb import Rlb, SsMdp
from bidwright.bidding.slotted import Slotted
from bidwright.bidding.strategy import Briefing, Strategy, Training

__all__ = [
    "STRATEGIES",
    "Auction",
    "Auctions",
    "Auto",
    "BatchBidder",
    "BatchStrategy",
    "Bidder",
    "Briefing",
    "Dual",
    "Feedback",
    "Fixed",
    "Linear",
    "Lyapunov",
    "MaxCpc",
    "Ortb",
    "Pid",
    "Progress",
    "Rlb",
    "Slotted",
    "SsMdp",
    "Strategy",
    "StrategyLike",
    "Tick",
    "Training",
]
