"""ABPlanner: Duan et al. (2025). Planning needs no JAX: `bidwright.practice` does the training."""

from bidwright.planning.abplanner.policy import AbPlanner

__all__ = ["AbPlanner"]
