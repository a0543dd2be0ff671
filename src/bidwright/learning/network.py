"""The fit loop of every network: sparse updates of an embedding table, and Adam for the layers above it."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from numpy.typing import NDArray

from bidwright.arrays import Ids, Integers
from bidwright.features.fields import PADDING
from bidwright.learning.replicas import passes_over
from bidwright.parallel import Cluster, thread_count

Tree = Any
"""Arrays with one row for each example, in any nesting of tuples."""

_BATCHES_A_CALL = 8
_BATCHES_AT_ONCE = thread_count() + 1
_AVERAGING_RATE = 0.02
_FIRST_SQUARES = 0.01
_INITIAL_DEVIATION = 0.01
# Prediction pads to one of a few sizes, since each size is compiled once.
PREDICTION_SIZES = (8, 32, 64, 128, 192, 256, 384, 512, 1024)


class Network(eqx.Module):
    """`head(embeddings, ids, extras)` maps embeddings of shape (batch, slots, width) to outputs."""

    table: Array
    head: Callable[[Array, Array, Tree], Array]


class Batch(NamedTuple):
    ids: Tree
    extras: Tree
    targets: Tree
    weights: Tree


class Optimiser(NamedTuple):
    table_rate: float
    head_rate: float
    head_decay: float
    precision: float
    """Of the normal prior on each number in the table."""


class _Lesson(NamedTuple):
    data: Batch
    shares: NDArray[np.float32]
    """For each id, the part of its prior that one use carries, so that a pass applies the whole once."""
    loss: Callable[[Array, Tree], Array]
    optimiser: Optimiser
    batch_size: int


class _State(NamedTuple):
    network: Network
    squares: Array
    """Adagrad's sum of squared gradients, one for each row of the table."""
    owners: Array
    """Scratch space, one entry for each row of the table."""
    adam: optax.OptState
    average: Any
    """A moving average of the head, which jitters less than the head itself."""


def assemble(
    head: Any, weights: Sequence[NDArray[np.float32]], ids: int, rng: np.random.Generator
) -> Network:
    """A network for so many ids with saved `weights`. What those lack is random, or is left as in `head`."""
    padding_only = np.zeros((PADDING + 1, head.width), np.float32)
    known, *layers = weights or (padding_only, *jax.tree.leaves(head))
    new = rng.normal(0, _INITIAL_DEVIATION, (ids - len(known), head.width)).astype(np.float32)
    head = jax.tree.unflatten(jax.tree.structure(head), jax.device_put(layers))
    return Network(jax.device_put(np.vstack([known, new])), head)


def weights_of(network: Network) -> tuple[NDArray[np.float32], ...]:
    """The embedding table and then the layers, as `assemble` takes them."""
    return tuple(map(np.array, jax.tree.leaves(network)))


def epochs(
    network: Network,
    data: Batch,
    loss: Callable[[Array, Tree], Array],
    optimiser: Optimiser,
    batch_size: int,
    seed: int,
    cluster: Cluster | None = None,
) -> Iterator[Network]:
    """Yield the network after each pass over `data`, without end. `loss` gives one number for each row."""
    rng, size = np.random.default_rng(seed), len(network.table)
    shares = optimiser.precision / np.bincount(data.ids.ravel(), minlength=size).clip(min=1)
    lesson = _Lesson(data, shares.astype(np.float32), loss, optimiser, batch_size)
    one_pass = passes_over(lesson, len(data.ids), _trained, _merged, cluster)
    adam = _adam(optimiser).init(network.head)
    squares, owners = jax.device_put((np.full(size, _FIRST_SQUARES, np.float32), np.zeros(size, np.int32)))
    state = _copy(_State(network, squares, owners, adam, network.head))
    while True:
        state = one_pass(state, rng.permutation(len(data.ids)))
        yield _copy(Network(state.network.table, state.average))


class Predictor:
    """Runs a network. Taking one apart costs more than a small batch does, so that is done once."""

    def __init__(self, network: Network) -> None:
        self._weights, structure = jax.tree.flatten(network)
        self._forward = _forward(structure)

    def __call__(self, ids: Ids, extras: Tree) -> NDArray[np.float32]:
        size = next((size for size in PREDICTION_SIZES if size >= len(ids)), PREDICTION_SIZES[-1])

        batch = partial(self._batch, (ids, extras), size)
        if len(ids) <= size:
            return batch(0)[: len(ids)]
        # A batch is too small for XLA to spread over the cores, so several run at once.
        with ThreadPoolExecutor(_BATCHES_AT_ONCE) as pool:
            return np.concatenate(list(pool.map(batch, range(0, len(ids), size))))[: len(ids)]

    def _batch(self, inputs: Tree, size: int, start: int) -> NDArray[np.float32]:
        return np.array(self._forward(self._weights, *_take(inputs, slice(start, start + size), size)))


def binary_loss(scores: Array, targets: tuple[Array, Array]) -> Array:
    """The log loss of labels, given with the offsets that turn scores into their logits."""
    labels, offsets = targets
    losses: Array = optax.sigmoid_binary_cross_entropy(scores + offsets, labels)
    return losses


@lru_cache(64)
def _forward(structure: Any) -> Callable[[list[Array], Tree, Tree], Array]:
    def forward(weights: list[Array], ids: Array, extras: Tree) -> Array:
        network: Network = jax.tree.unflatten(structure, weights)
        return network.head(network.table[ids], ids, extras)

    return jax.jit(forward)


def _trained(state: _State, lesson: _Lesson, order: Integers) -> _State:
    """Uses up `state`."""
    shares, size = jax.device_put(lesson.shares), lesson.batch_size
    for start in range(0, len(order), size * _BATCHES_A_CALL):
        rows = order[start : start + size * _BATCHES_A_CALL]
        batches = _take(lesson.data, rows, _BATCHES_A_CALL, size)
        state = _steps(state, batches, -(-len(rows) // size), shares, lesson.optimiser, lesson.loss)
    return state


def _merged(before: _State, replicas: Sequence[_State]) -> _State:
    """The replicas' mean, except that an id moves by the mean of only those that met it."""
    start, *ends = jax.device_get([before, *replicas])
    mean = jax.tree.map(lambda *leaves: np.mean(leaves, axis=0).astype(leaves[0].dtype), *ends)
    met = np.sum([end.squares > start.squares for end in ends], axis=0, dtype=np.float32).clip(min=1)
    table = start.network.table + sum(end.network.table - start.network.table for end in ends) / met[:, None]
    merged: _State = jax.device_put(mean._replace(network=Network(table, mean.network.head)))
    return merged


@partial(jax.jit, static_argnames="loss", donate_argnames="state")
def _steps(
    state: _State,
    batches: Batch,
    count: int,
    shares: Array,
    optimiser: Optimiser,
    loss: Callable[[Array, Tree], Array],
) -> _State:
    def step(number: Array, state: _State) -> _State:
        batch = jax.tree.map(lambda part: part[number], batches)

        def total_loss(embeddings: Array, head: Any) -> Array:
            return jnp.sum(batch.weights * loss(head(embeddings, batch.ids, batch.extras), batch.targets))

        table, head = state.network.table, state.network.head
        embeddings = table[batch.ids]
        gradients, head_gradients = jax.grad(total_loss, argnums=(0, 1))(embeddings, head)
        changes, adam = _adam(optimiser).update(head_gradients, state.adam, head)
        gradients += shares[batch.ids, None] * embeddings

        # Sum each id's gradients at one of its places in the batch. Only the rows in use are touched, so a
        # step costs the same however large the table is.
        ids = batch.ids.ravel()
        owners = state.owners.at[ids].set(jnp.arange(len(ids)))
        gradients = jax.ops.segment_sum(gradients.reshape(len(ids), -1), owners[ids], len(ids))
        squares = state.squares.at[ids].add(jnp.mean(gradients**2, axis=1))
        rates = jnp.where(ids == PADDING, 0, -optimiser.table_rate * jax.lax.rsqrt(squares[ids]))
        table = table.at[ids].add(rates[:, None] * gradients)
        head = optax.apply_updates(head, changes)
        average = optax.incremental_update(head, state.average, _AVERAGING_RATE)
        return _State(Network(table, head), squares, owners, adam, average)

    result: _State = jax.lax.fori_loop(0, count, step, state)
    return result


def _adam(optimiser: Optimiser) -> optax.GradientTransformation:
    return optax.adamw(optimiser.head_rate, weight_decay=optimiser.head_decay)


def _copy(tree: Tree) -> Tree:
    # Steps overwrite their state in place. Going through NumPy spares compiling a copy for each shape.
    return jax.device_put(jax.tree.map(np.array, tree))


def _take(tree: Tree, rows: NDArray[np.int64] | slice, *shape: int) -> Tree:
    """Those rows of each array, padded with zeros to fill `shape`."""
    return jax.tree.map(partial(_padded, rows, shape), tree)


def _padded(rows: NDArray[np.int64] | slice, shape: tuple[int, ...], array: NDArray[Any]) -> NDArray[Any]:
    part = array[rows]
    if len(part) < math.prod(shape):
        part, filled = np.zeros((math.prod(shape), *part.shape[1:]), part.dtype), part
        part[: len(filled)] = filled
    return part.reshape(shape + part.shape[1:])
