"""An LSTM whose groups of rows each stop after their own number of steps.

JAX cannot differentiate a loop of unknown length, so the backward pass is written out. It runs each group
forward again, so that only one group's steps are ever held.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.lax import dynamic_slice_in_dim, dynamic_update_index_in_dim, dynamic_update_slice_in_dim, fori_loop

from bidwright.learning.layers import transposed_product

BLOCK = 4
"""Steps come in multiples of this, and so many share one product for the weights' gradient."""


class Weights(NamedTuple):
    step_gates: Array
    """What each step adds to the gates: (steps, 4 * hidden)."""
    recurrent: Array
    """(hidden, 4 * hidden)."""
    output: Array
    """(hidden,)."""


class _Tape(NamedTuple):
    """For each step of one group: the states before it, its gates, and the hidden state after it."""

    hidden: Array
    cell: Array
    gates: Array
    shown: Array


_Inputs = tuple[Weights, Array, Array]


@jax.custom_vjp
def unroll(weights: Weights, row_gates: Array, blocks: Array) -> Array:
    """Outputs of shape (groups, steps, rows), which are 0 past a group's number of `blocks`.

    `row_gates`, of shape (groups, rows, 4 * hidden), is what each row adds to the gates at every step.
    """
    zeros = jnp.zeros((len(weights.step_gates), row_gates.shape[1]))

    def outputs_of(group: tuple[Array, Array]) -> Array:
        return _run(weights, *group, zeros, lambda step: step.shown @ weights.output)

    outputs: Array = jax.lax.map(outputs_of, (row_gates, blocks))
    return outputs


def _run[T](weights: Weights, row_gates: Array, blocks: Array, record: T, entry: Callable[[_Tape], T]) -> T:
    """Run one group, writing each step's `entry` into `record`."""

    def step(at: Array, state: tuple[Array, Array, T]) -> tuple[Array, Array, T]:
        hidden, cell, record = state
        gates = row_gates + weights.step_gates[at] + hidden @ weights.recurrent
        shown, kept = _cell(gates, cell)
        return shown, kept, jax.tree.map(partial(_put, at), record, entry(_Tape(hidden, cell, gates, shown)))

    zeros = jnp.zeros((len(row_gates), len(weights.output)))
    written: T = fori_loop(0, blocks * BLOCK, step, (zeros, zeros, record))[2]
    return written


def _backward(inputs: _Inputs, of_outputs: Array) -> tuple[Weights, Array, None]:
    """A name that starts with `of_` is the loss's gradient with respect to that."""
    weights, row_gates, blocks = inputs
    transposed, zeros = weights.recurrent.T, jnp.zeros((row_gates.shape[1], len(weights.output)))

    def through_group(carried: tuple[Weights, _Tape], group: tuple[Array, ...]) -> tuple[Any, Array]:
        (totals, tape), (gates, count, of_output) = carried, group
        tape = _run(weights, gates, count, tape, lambda step: step)

        def step(of_state: tuple[Array, Array], at: Array) -> tuple[tuple[Array, Array], Array]:
            of_hidden, of_cell = of_state
            _, pull_back = jax.vjp(_cell, tape.gates[at], tape.cell[at])
            of_gates, of_cell = pull_back((of_hidden + of_output[at, :, None] * weights.output, of_cell))
            return (of_gates @ transposed, of_cell), of_gates

        def block(done: Array, state: tuple[Any, Array, Weights]) -> tuple[Any, Array, Weights]:
            (of_state, of_rows, totals), at = state, (count - 1 - done) * BLOCK
            of_state, of_gates = jax.lax.scan(step, of_state, at + jnp.arange(BLOCK), reverse=True)
            hidden, shown, of_block, of_steps = (
                dynamic_slice_in_dim(part, at, BLOCK)
                for part in (tape.hidden, tape.shown, of_output, totals.step_gates)
            )
            totals = Weights(
                dynamic_update_slice_in_dim(totals.step_gates, of_steps + of_gates.sum(axis=1), at, 0),
                totals.recurrent + transposed_product(jnp.concatenate(hidden), jnp.concatenate(of_gates)),
                totals.output + jnp.tensordot(of_block, shown),
            )
            return of_state, of_rows + of_gates.sum(axis=0), totals

        _, of_rows, totals = fori_loop(0, count, block, ((zeros, zeros), jnp.zeros_like(gates), totals))
        return (totals, tape), of_rows

    blank = (
        jnp.zeros((len(weights.step_gates), *part.shape)) for part in (zeros, zeros, row_gates[0], zeros)
    )
    start = jax.tree.map(jnp.zeros_like, weights), _Tape(*blank)
    (totals, _), of_rows = jax.lax.scan(through_group, start, (row_gates, blocks, of_outputs))
    return totals, of_rows, None


unroll.defvjp(lambda *inputs: (unroll(*inputs), inputs), _backward)


def _put(at: Array, steps: Array, step: Array) -> Array:
    # `.at[].set` would also read the old value, in case `at` is out of bounds.
    written: Array = dynamic_update_index_in_dim(steps, step, at, 0)
    return written


def _cell(gates: Array, cell: Array) -> tuple[Array, Array]:
    admit, keep, show, candidate = jnp.split(gates, 4, axis=1)
    cell = _sigmoid(keep + 1) * cell + _sigmoid(admit) * jnp.tanh(candidate)
    return _sigmoid(show) * jnp.tanh(cell), cell


def _sigmoid(x: Array) -> Array:
    # XLA's tanh is a short polynomial, and quicker than its exponential and division.
    return 0.5 * jnp.tanh(0.5 * x) + 0.5
