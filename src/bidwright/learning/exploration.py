"""How a bidder uses what it has learned since its model was trained."""

from typing import Literal

Learning = Literal["track", "thompson", "ucb"]
"""Bid by the Bayesian layer's mean, by a draw from it, or by its upper bound."""
