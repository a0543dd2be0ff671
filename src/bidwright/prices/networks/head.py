"""What the price networks have in common: their inputs, and the censored likelihood."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import logit

from bidwright.arrays import Floats
from bidwright.features.layout import Layout
from bidwright.learning.network import Optimiser
from bidwright.prices.grid import Grid


class Levels(NamedTuple):
    """Facts of the closed levels. They are tuples so as to be constants of a network, and not its weights."""

    edges: tuple[float, ...]
    log_bounds: tuple[float, ...]
    logits: tuple[float, ...]
    """Of the Kaplan-Meier hazards."""

    @classmethod
    def of(cls, grid: Grid, hazards: Floats) -> Self:
        return cls(*(tuple(part.tolist()) for part in (grid.edges, grid.log_bounds, logit(hazards))))

    @property
    def log_prices(self) -> Floats:
        return np.convolve(self.log_bounds, [0.5, 0.5], "valid")

    def hats(self, count: int) -> Floats:
        """Triangular bumps that sum to 1, spaced half by price ratio and half by level."""
        prices = self.log_prices
        place = (prices - prices[0]) / np.ptp(prices) + np.linspace(0, 1, len(prices))
        bumps: Floats = (1 - np.abs(place / 2 * (count - 1) - np.arange(count)[:, None])).clip(min=0)
        return bumps


class Request(NamedTuple):
    floor_levels: Array
    needed: Array
    """How many levels, from the lowest, will be read. A network may leave the others out."""


class Target(NamedTuple):
    """As in `Outcomes`."""

    start: Array
    stop: Array
    bounded: Array
    bid: Array


class Head(eqx.Module):
    width: ClassVar[int]
    """Of an embedding."""
    optimiser: ClassVar[Optimiser]
    reads_bids: ClassVar[bool] = False
    """Whether the loss needs the levels up to a winning bid, and not only those up to its price."""

    @abstractmethod
    def __init__(self, layout: Layout, levels: Levels, rng: np.random.Generator) -> None: ...

    @abstractmethod
    def __call__(self, embeddings: Array, ids: Array, request: Request) -> Array: ...

    @staticmethod
    def loss(logits: Array, target: Target) -> Array:
        """-ln P(what the row showed): S(start) - S(stop) on a win, and S(start) on a loss."""
        rates = jax.nn.softplus(logits)
        within = summed_rates(rates, target.start, target.stop)
        return summed_rates(rates, 0 * target.start, target.start) + target.bounded * surprise(within)


def summed_rates(rates: Array, start: Array, stop: Array) -> Array:
    """ln S(start) - ln S(stop), given each level's rate -ln(1 - h)."""
    levels = jnp.arange(rates.shape[1])
    shares = (stop[:, None] - levels).clip(0, 1) - (start[:, None] - levels).clip(0, 1)
    return jnp.sum(shares * rates, axis=1)


def surprise(rate: Array) -> Array:
    """-ln of the chance that the price lies in a range with this summed rate, if it is not under it."""
    return -jnp.log(-jnp.expm1(-rate) + 1e-12)


def to_logits(rates: Array) -> Array:
    """The inverse of softplus."""
    return rates - surprise(rates)
