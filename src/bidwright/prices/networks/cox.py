"""Proportional hazards (Cox 1972), in the form for grouped data (Prentice, Gloeckler 1978)."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bidwright.features.layout import Layout
from bidwright.learning.network import Optimiser
from bidwright.prices.networks.head import Head, Levels, Request, to_logits

_KNOTS = 8


class Cox(Head):
    """A request multiplies the rate of every level by one factor, exp of the sum of its ids' weights.

    The baseline is Kaplan-Meier's times a learned curve, and so is as smooth as that is.
    """

    width = 1
    optimiser = Optimiser(table_rate=0.1, head_rate=0.02, head_decay=0.0, precision=10.0)

    curve: Array
    levels: Levels = eqx.field(static=True)

    def __init__(self, layout: Layout, levels: Levels, rng: np.random.Generator) -> None:
        self.curve, self.levels = jax.device_put(np.zeros(_KNOTS, np.float32)), levels

    def __call__(self, embeddings: Array, ids: Array, request: Request) -> Array:
        log_baseline = self.curve @ self.levels.hats(_KNOTS) + np.log(np.logaddexp(0, self.levels.logits))
        return to_logits(jnp.exp(log_baseline + embeddings.sum(axis=1)))
