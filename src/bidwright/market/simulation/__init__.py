"""A seeded market that looks like iPinYou's and knows every auction's true click probability.

>>> log = simulate(10_000, days=7, seed=1, settings=MarketSettings(ctr=0.01))
>>> log.height
10000
"""

from bidwright.market.simulation.generate import simulate
from bidwright.market.simulation.settings import FIRST_DAY, MarketSettings
from bidwright.market.simulation.write import SimulationSummary, write_simulation

__all__ = ["FIRST_DAY", "MarketSettings", "SimulationSummary", "simulate", "write_simulation"]
