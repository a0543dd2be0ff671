import jax
import jax.numpy as jnp
import numpy as np

from bidwright.prices.networks.lstm import BLOCK, Weights, unroll

HIDDEN, STEPS = 3, 3 * BLOCK


def textbook(weights, row_gates, blocks):
    """Every step for every row, differentiated by JAX, and masked afterwards."""

    def step(state, step_gates):
        gates = row_gates + step_gates + state[0] @ weights.recurrent
        admit, keep, show, candidate = jnp.split(gates, 4, axis=-1)
        cell = jax.nn.sigmoid(keep + 1) * state[1] + jax.nn.sigmoid(admit) * jnp.tanh(candidate)
        hidden = jax.nn.sigmoid(show) * jnp.tanh(cell)
        return (hidden, cell), hidden @ weights.output

    zeros = jnp.zeros((*row_gates.shape[:2], HIDDEN))
    outputs = jax.lax.scan(step, (zeros, zeros), weights.step_gates)[1].swapaxes(0, 1)
    return outputs * (jnp.arange(STEPS) < blocks[:, None] * BLOCK)[..., None]


def test_outputs_and_gradients_are_those_of_a_plain_lstm():
    rng, blocks = np.random.default_rng(0), jnp.array([3, 0, 1, 2])
    shapes = (STEPS, 4 * HIDDEN), (HIDDEN, 4 * HIDDEN), (HIDDEN,), (4, 2, 4 * HIDDEN), (4, STEPS, 2)
    *weights, row_gates, of_outputs = (rng.normal(size=shape).astype(np.float32) for shape in shapes)

    def results(lstm):
        outputs, pull_back = jax.vjp(lambda *given: lstm(*given, blocks), Weights(*weights), row_gates)
        return jax.tree.leaves((outputs, pull_back(of_outputs)))

    for ours, expected in zip(
        *(jax.jit(results, static_argnums=0)(each) for each in (unroll, textbook)), strict=True
    ):
        np.testing.assert_allclose(ours, expected, atol=1e-4)
