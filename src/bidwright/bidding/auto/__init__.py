"""The default strategy, which needs no tuning and no training log."""

from bidwright.bidding.auto.strategy import Auto

__all__ = ["Auto"]
