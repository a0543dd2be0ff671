"""An advertiser's past rounds, from a table of them or from an auction log."""

from bidwright.planning.history.past import History
from bidwright.planning.history.read import read_history

__all__ = ["History", "read_history"]
