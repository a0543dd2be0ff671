"""Deep Landscape Forecasting (Ren et al. 2019): an LSTM that runs over the price levels."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bidwright.features.layout import Layout
from bidwright.learning.layers import Dense, batched_product, field_vectors
from bidwright.learning.network import Optimiser
from bidwright.prices.networks.head import Head, Levels, Request, Target, summed_rates, surprise

_SUMMARY, _HIDDEN = 30, 128
_ALPHA = 0.25
_GROUP_ROWS, _BLOCK_LEVELS = 16, 8
_LEVEL_SCALE = 30.0

_State = tuple[Array, Array]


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
        groups = jax.tree.map(
            lambda part: part[order].reshape(-1, min(rows, _GROUP_ROWS), *part.shape[1:]),
            (self.from_summary(summary), request.needed),
        )
        logits = jax.lax.map(lambda group: self._unroll(*group), groups).reshape(rows, -1)
        in_order: Array = logits[jnp.argsort(order), : len(self.levels.edges)] + np.mean(self.levels.logits)
        return in_order

    def _unroll(self, request_gates: Array, needed: Array) -> Array:
        def step(state: _State, level_gates: Array) -> tuple[_State, Array]:
            hidden, cell = state
            gates = request_gates + level_gates + batched_product(hidden, self.recurrent.weight)
            admit, keep, show, candidate = jnp.split(gates, 4, axis=1)
            cell = _sigmoid(keep + 1) * cell + _sigmoid(admit) * jnp.tanh(candidate)
            hidden = _sigmoid(show) * jnp.tanh(cell)
            return (hidden, cell), hidden

        def run(state: _State, levels: Array) -> tuple[_State, Array]:
            level_gates = self.from_level(levels[:, None] / _LEVEL_SCALE) + self.recurrent.bias
            state, hidden = jax.lax.scan(step, state, level_gates)
            return state, self.output(hidden)[..., 0]

        # Recomputed for the gradient, or else each skipped block would still fill its share of memory.
        @jax.checkpoint
        def block(state: _State, levels: Array) -> tuple[_State, Array]:
            outputs: tuple[_State, Array] = jax.lax.cond(
                levels[0] < needed.max(),
                lambda: run(state, levels),
                lambda: (state, jnp.zeros((_BLOCK_LEVELS, len(needed)))),
            )
            return outputs

        blocks = -(-len(self.levels.edges) // _BLOCK_LEVELS)
        levels = jnp.arange(blocks * _BLOCK_LEVELS, dtype=jnp.float32).reshape(blocks, -1)
        zeros = jnp.zeros((len(needed), _HIDDEN))
        logits: Array = jax.lax.scan(block, (zeros, zeros), levels)[1].reshape(-1, len(needed)).T
        return logits

    @staticmethod
    def loss(logits: Array, target: Target) -> Array:
        """alpha L1 + (1 - alpha)(L_win + L_lose), which are -ln p(price), -ln W(bid) and -ln S(bid)."""
        likelihood = Head.loss(logits, target)
        winning = surprise(summed_rates(jax.nn.softplus(logits), 0 * target.bid, target.bid))
        return jnp.where(
            target.bounded, _ALPHA * likelihood + (1 - _ALPHA) * winning, (1 - _ALPHA) * likelihood
        )


def _sigmoid(x: Array) -> Array:
    # XLA's tanh is a short polynomial, and quicker than its exponential and division.
    return 0.5 * jnp.tanh(0.5 * x) + 0.5
