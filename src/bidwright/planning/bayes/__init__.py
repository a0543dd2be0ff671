"""The default planner, which needs no training."""

from bidwright.planning.bayes.planner import Bayes

__all__ = ["Bayes"]
