"""Runs strategies over a log and measures them."""

from bidwright.backtest.results import Backtest, BudgetRun, StrategyResult
from bidwright.backtest.run import backtest
from bidwright.backtest.sweeps import Sweep, sweep

__all__ = ["Backtest", "BudgetRun", "StrategyResult", "Sweep", "backtest", "sweep"]
