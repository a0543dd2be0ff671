"""ABPlanner: Duan et al. (2025). JAX is imported only by `training` and `run`."""

from bidwright.planning.abplanner.policy import AbPlanner

__all__ = ["AbPlanner"]
