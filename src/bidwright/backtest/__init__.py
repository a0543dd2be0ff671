"""Runs strategies over a log and measures them."""

from bidwright.backtest.results import Backtest, BudgetRun, StrategyResult
from bidwright.backtest.run import backtest

__all__ = ["Backtest", "BudgetRun", "StrategyResult", "backtest"]
