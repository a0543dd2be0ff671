"""A censored log-normal regression."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import log_ndtr

from bidwright.features.layout import Layout
from bidwright.learning.network import Optimiser
from bidwright.prices.networks.head import Head, Levels, Request, to_logits


class LogNormal(Head):
    """The mean of the log price, and the log of its deviation, are each a sum of the ids' weights."""

    width = 2
    optimiser = Optimiser(table_rate=0.1, head_rate=0.0, head_decay=0.0, precision=10.0)

    levels: Levels = eqx.field(static=True)

    def __init__(self, layout: Layout, levels: Levels, rng: np.random.Generator) -> None:
        self.levels = levels

    def __call__(self, embeddings: Array, ids: Array, request: Request) -> Array:
        median = np.argmin(np.abs(np.logaddexp(0, self.levels.logits).cumsum() - np.log(2)))
        shift, log_deviation = embeddings.sum(axis=1).T
        distances = np.array(self.levels.log_bounds[1:]) - self.levels.log_prices[median] - shift[:, None]
        log_survival = log_ndtr(-distances * jnp.exp(-log_deviation.clip(-3, 3))[:, None])
        return to_logits(-jnp.diff(log_survival, prepend=0.0).clip(max=0))
