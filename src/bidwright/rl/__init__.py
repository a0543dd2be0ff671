"""Bidding by reinforcement learning. JAX is imported only when a policy is trained."""

from bidwright.rl.course import ITERATIONS
from bidwright.rl.from_logs import train_policy
from bidwright.rl.policy import Policy
from bidwright.rl.strategy import Hybrid, Rl

__all__ = ["ITERATIONS", "Hybrid", "Policy", "Rl", "train_policy"]
