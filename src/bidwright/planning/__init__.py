"""Splitting a round's budget over its stages, from a few rounds of history."""

from bidwright.planning.bayes import Bayes
from bidwright.planning.catalog import PLANNERS, find_planner
from bidwright.planning.history import History, read_history
from bidwright.planning.rounds import Planner, Rounds
from bidwright.planning.run import Plan, Stage, plan

__all__ = [
    "PLANNERS",
    "Bayes",
    "History",
    "Plan",
    "Planner",
    "Rounds",
    "Stage",
    "find_planner",
    "plan",
    "read_history",
]
