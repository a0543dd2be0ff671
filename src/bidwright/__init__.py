"""Bidwright gets an advertiser the most from a budget in real-time ad auctions.

Each job has its own package, so that a program imports only what it uses:

>>> from bidwright.backtest import backtest
>>> from bidwright.logs import read_log
"""

from bidwright.errors import InputError

__all__ = ["InputError"]
