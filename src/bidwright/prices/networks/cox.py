"""Proportional hazards (Cox 1972), in the form for grouped data (Prentice, Gloeckler 1978)."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bidwright.features.layout import Layout
from bidwright.learning.network import Optimiser
from bidwright.prices.networks.head import Head, Levels, Request, to_logits


class Cox(Head):
    """A request multiplies the rate of every level by one factor, exp of the sum of its ids' weights."""

    width = 1
    optimiser = Optimiser(table_rate=0.2, head_rate=0.003, head_decay=0.0, precision=3.0)

    log_baseline: Array

    def __init__(self, layout: Layout, levels: Levels, rng: np.random.Generator) -> None:
        self.log_baseline = jax.device_put(np.log(np.logaddexp(0, levels.logits), dtype=np.float32))

    def __call__(self, embeddings: Array, ids: Array, request: Request) -> Array:
        return to_logits(jnp.exp(self.log_baseline + embeddings.sum(axis=1)))
