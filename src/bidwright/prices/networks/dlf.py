"""Deep Landscape Forecasting (Ren et al. 2019): an LSTM that runs over the price levels."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bidwright.features.layout import Layout
from bidwright.learning.layers import Dense, field_vectors
from bidwright.learning.network import Optimiser
from bidwright.prices.networks.head import Head, Levels, Request, Target, summed_rates, surprise
from bidwright.prices.networks.lstm import BLOCK, Weights, unroll

_SUMMARY, _HIDDEN = 30, 128
_ALPHA = 0.25
_GROUP_ROWS = 16
_LEVEL_SCALE = 30.0


class DLF(Head):
    """A batch is sorted by the levels that its rows need, and each group of rows stops after its longest."""

    width = 32
    optimiser = Optimiser(table_rate=0.1, head_rate=0.01, head_decay=0.0, precision=10.0)
    reads_bids = True

    summary: Dense
    from_summary: Dense
    from_level: Dense
    recurrent: Dense
    output: Dense
    layout: Layout = eqx.field(static=True)
    levels: Levels = eqx.field(static=True)

    def __init__(self, layout: Layout, levels: Levels, rng: np.random.Generator) -> None:
        self.layout, self.levels = layout, levels
        self.summary = Dense(layout.fields * self.width, _SUMMARY, rng)
        self.from_summary = Dense(_SUMMARY, 4 * _HIDDEN, rng)
        self.from_level = Dense(1, 4 * _HIDDEN, rng)
        self.recurrent = Dense(_HIDDEN, 4 * _HIDDEN, rng)
        self.output = Dense(_HIDDEN, 1, rng)

    def __call__(self, embeddings: Array, ids: Array, request: Request) -> Array:
        rows, order = len(ids), jnp.argsort(request.needed)
        summary = jax.nn.relu(self.summary(field_vectors(embeddings, ids, self.layout).reshape(rows, -1)))
        row_gates, needed = (
            part[order].reshape(-1, min(rows, _GROUP_ROWS), *part.shape[1:])
            for part in (self.from_summary(summary), request.needed)
        )
        count = len(self.levels.edges)
        levels = jnp.arange(-(-count // BLOCK) * BLOCK, dtype=jnp.float32)[:, None] / _LEVEL_SCALE
        level_gates = self.from_level(levels) + self.recurrent.bias
        weights = Weights(level_gates, self.recurrent.weight, self.output.weight[:, 0])
        blocks = -(-needed.max(axis=1).clip(max=count) // BLOCK)
        logits = unroll(weights, row_gates, blocks).mT.reshape(rows, -1) + self.output.bias
        in_order: Array = logits[jnp.argsort(order), :count] + np.mean(self.levels.logits)
        return in_order

    @staticmethod
    def loss(logits: Array, target: Target) -> Array:
        """alpha L1 + (1 - alpha)(L_win + L_lose), which are -ln p(price), -ln W(bid) and -ln S(bid)."""
        likelihood = Head.loss(logits, target)
        winning = surprise(summed_rates(jax.nn.softplus(logits), 0 * target.bid, target.bid))
        return jnp.where(
            target.bounded, _ALPHA * likelihood + (1 - _ALPHA) * winning, (1 - _ALPHA) * likelihood
        )
