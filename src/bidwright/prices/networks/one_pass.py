"""The default network: the hazards of all levels in one pass, with no assumed shape."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bidwright.arrays import Floats
from bidwright.features.layout import Layout
from bidwright.learning.layers import Dense, field_vectors
from bidwright.learning.network import Optimiser
from bidwright.prices.networks.head import Head, Levels, Request

_HIDDEN = 48
_KNOTS = 24
_FLOOR_KNOTS = 12
_ROUND_NUMBERS = (5, 10, 50)
_FLOOR_TERMS = 7
_FLOOR_GAIN = 3
"""The floor moves a logit by several units, so its terms learn faster than the rest."""
_FIRST_FLOOR_LOGIT = -2


class OnePass(Head):
    """logit h = that of Kaplan-Meier + a curve over the prices + terms for the distance from the floor.

    It has no weight for any single level: those would learn rare slots' prices by heart, where the counts
    that follow the network know how far to trust them.
    """

    width = 8
    optimiser = Optimiser(table_rate=0.05, head_rate=0.005, head_decay=0.5, precision=200.0)

    first: Dense
    second: Dense
    curve: Dense
    floor: Dense
    layout: Layout = eqx.field(static=True)
    levels: Levels = eqx.field(static=True)

    def __init__(self, layout: Layout, levels: Levels, rng: np.random.Generator) -> None:
        self.layout, self.levels = layout, levels
        self.first = Dense(layout.fields * self.width + _FLOOR_KNOTS, _HIDDEN, rng)
        self.second = Dense(_HIDDEN, _HIDDEN, rng)
        self.curve = Dense(_HIDDEN, _KNOTS + len(_ROUND_NUMBERS) + 2, rng, scale=0.1)
        self.floor = Dense(_HIDDEN, _FLOOR_TERMS, rng, scale=0.1)

    def __call__(self, embeddings: Array, ids: Array, request: Request) -> Array:
        log_prices = self.levels.log_prices
        at, has_floor = request.floor_levels.clip(min=0), (request.floor_levels >= 0)[:, None]
        floor_curve = jnp.asarray(self.levels.hats(_FLOOR_KNOTS).T)[at] * has_floor
        vectors = field_vectors(embeddings, ids, self.layout).reshape(len(ids), -1)
        hidden = jax.nn.relu(self.first(jnp.hstack([vectors, floor_curve])))
        hidden += jax.nn.relu(self.second(hidden))

        logits = self.curve(hidden) @ _shapes(self.levels) + np.array(self.levels.logits)

        terms = _FLOOR_GAIN * self.floor(hidden) * has_floor
        under, on, next_up, above, near, nearer, nearest = terms.T[:, :, None]
        steps = jnp.arange(len(log_prices)) - request.floor_levels[:, None]
        prices = np.exp(log_prices - log_prices[-1])
        ratio = jnp.minimum(jnp.asarray(prices)[at, None] * (1 / prices), 1)
        beyond = above + near * ratio + nearer * ratio**4 + nearest * ratio**16 + next_up * (steps == 1)
        # The floor's hazard has nothing to do with the level that it happens to be in.
        return jnp.where(steps == 0, on + _FIRST_FLOOR_LOGIT, logits + jnp.where(steps < 0, under, beyond))


def _shapes(levels: Levels) -> Floats:
    """What curves are made of. The constant and the slope carry a request's trend to levels with few rows."""
    edges, log_prices = np.array(levels.edges), levels.log_prices
    single = np.diff(edges, prepend=-1) == 1
    unit = 10 ** max(np.floor(np.log10(np.median(edges)) - 2), 0)
    rounds = [single & (edges % (step * unit) == 0) for step in _ROUND_NUMBERS]
    slope = (log_prices - np.median(log_prices)) / 2
    return np.vstack([levels.hats(_KNOTS), *rounds, np.ones(len(edges)), slope])
