"""Factorisation machine (Rendle 2010)."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from bidwright.features.layout import Layout
from bidwright.learning.layers import field_vectors


def pairwise(vectors: Array) -> Array:
    """Σ over pairs of fields of ⟨v_i, v_j⟩, in linear time as (‖Σ v‖² - Σ ‖v‖²) / 2."""
    return jnp.sum(vectors.sum(axis=1) ** 2 - jnp.sum(vectors**2, axis=1), axis=1) / 2


class FM(eqx.Module):
    layout: Layout = eqx.field(static=True)
    width: int = eqx.field(static=True)

    def __init__(self, layout: Layout, embedding_size: int, rng: np.random.Generator) -> None:
        self.layout, self.width = layout, embedding_size

    def __call__(self, embeddings: Array, ids: Array, history: None) -> Array:
        return pairwise(field_vectors(embeddings, ids, self.layout))
