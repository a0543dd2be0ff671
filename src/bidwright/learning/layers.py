"""Layers that work on whole batches."""

from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bidwright.features.fields import PADDING
from bidwright.features.layout import Layout

_barrier: Callable[[Array], Array] = jax.lax.optimization_barrier


class Dense(eqx.Module):
    """An affine map of the last axis."""

    weight: Array
    bias: Array

    def __init__(self, inputs: int, outputs: int, rng: np.random.Generator, scale: float = 1.0) -> None:
        # NumPy draws them because JAX would compile a kernel for each shape.
        self.weight = jax.device_put(rng.normal(0, scale / inputs**0.5, (inputs, outputs)).astype(np.float32))
        self.bias = jax.device_put(np.zeros(outputs, np.float32))

    def __call__(self, x: Array) -> Array:
        flat = x.reshape(-1, x.shape[-1]) @ self.weight + self.bias
        return flat.reshape(*x.shape[:-1], -1)


def transposed_product(left: Array, right: Array) -> Array:
    """`left.mT @ right`, transposing in a step of its own.

    Left to itself, XLA folds that into the product, and for that form it has no fast kernel on a CPU.
    """
    return _barrier(_barrier(left.mT) @ right)


@jax.custom_vjp
def batched_product(left: Array, right: Array) -> Array:
    """`left @ right` for batches of small matrices, with a quicker gradient."""
    return left @ right


def _product_gradients(operands: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    left, right = operands
    return gradient @ right.mT, transposed_product(left, gradient)


batched_product.defvjp(lambda left, right: (left @ right, (left, right)), _product_gradients)


def field_vectors(embeddings: Array, ids: Array, layout: Layout) -> Array:
    """(batch, slots, width) to (batch, fields, width). A set gets its sum over the root of its size."""
    vectors, start = [embeddings[:, : layout.single_slots]], layout.single_slots
    for width in layout.multiple_widths:
        slots = slice(start, start := start + width)
        sizes = jnp.sum(ids[:, slots] != PADDING, axis=1).clip(min=1)
        vectors.append((embeddings[:, slots].sum(axis=1) / jnp.sqrt(sizes)[:, None])[:, None])
    return jnp.concatenate(vectors, axis=1)
