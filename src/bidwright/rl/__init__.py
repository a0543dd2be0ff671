"""Bidding by reinforcement learning. JAX is imported only when a policy is trained."""

from bidwright.rl.policy import Policy
from bidwright.rl.strategy import Hybrid, Rl

__all__ = ["Hybrid", "Policy", "Rl"]
