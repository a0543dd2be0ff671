"""Field-aware factorisation machine (Juan, Zhuang, Chin and Lin 2016)."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from bidwright.errors import InputError
from bidwright.features.layout import Layout
from bidwright.learning.layers import field_vectors

MAX_FIELDS = 100


class FFM(eqx.Module):
    """Each id has a vector for every field that it may meet, so each vector is half the usual size."""

    layout: Layout = eqx.field(static=True)
    width: int = eqx.field(static=True)

    def __init__(self, layout: Layout, embedding_size: int, rng: np.random.Generator) -> None:
        if layout.fields > MAX_FIELDS:
            raise InputError(
                f"ffm takes up to {MAX_FIELDS} fields, and this log has {layout.fields}. "
                "Choose fm, or drop columns with --ignore."
            )
        self.layout, self.width = layout, layout.fields * max(embedding_size // 2, 1)

    def __call__(self, embeddings: Array, ids: Array, history: None) -> Array:
        fields = self.layout.fields
        vectors = field_vectors(embeddings, ids, self.layout).reshape(len(ids), fields, fields, -1)
        each_pair_once = np.triu(np.ones((fields, fields), np.float32), 1)[:, :, None]
        return jnp.sum(vectors * vectors.swapaxes(1, 2) * each_pair_once, axis=(1, 2, 3))
